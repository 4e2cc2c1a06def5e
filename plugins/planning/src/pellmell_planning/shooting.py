"""Model-predictive control by sampling: draw plans, keep the best, and draw more like it."""

from typing import NamedTuple, Self

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.proposals import DICE, Menu, propose

_CELLS, _FINEST = 300, 33  # at most: in the grid over a continuous action, and along one axis
_MOST_FIELDS = 6
_EDGE = 3  # how many times likelier a cell at the end of a range is
_HABITS = 512  # the latest actions taken. Half of all draws come from them.
_ROLLS = 4_099
_MOST_STREAMS = 64


class _Found(NamedTuple):
    view: pm.View
    plans: pm.Array  # of cells
    values: pm.Array


class Shooting(pm.Planner):
    """Try plans of a few constant pieces, and changes to the best plan so far.

    The best plan carries over from step to step, so the search goes on as the robot moves. A
    frozen agent plans only with actions that it has taken, since its model knows no others.
    """

    @pm.options
    class Options:
        budget: int = pm.option(
            1_000, "Steps simulated for a decision.", at_least=1, at_most=100_000, examples=(1,)
        )
        horizon: int | None = pm.option(
            None,
            "Steps in a plan; unset, the model's choice.",
            at_least=1,
            at_most=200,
            examples=(1,),
        )

    options: Options
    usual_model = "contact"
    offers = ("keeps-to-data",)
    remembers = ("actions", "taken", "habits", "steps", "cautious")
    per_episode = ("plan", "age")

    def setup(self) -> None:
        fields = self.schema.action_fields
        if len(fields) > _MOST_FIELDS:
            raise pm.MisfitError(f"it takes at most {_MOST_FIELDS} action fields")
        self._levels = (
            min(_FINEST, max(3, int(_CELLS ** (1 / len(fields))) - 1 | 1)) if fields else 0
        )
        self._low, self._high = pm.bounds(fields)
        self._grid = self.schema.action_grid(self._levels)
        if fields:
            self._grid = np.where(
                [field.integer for field in fields], self._grid.round(), self._grid
            )
        self._rolls = self.rng.random((_ROLLS, DICE))  # drawn once, since a search changes nothing
        self.actions = self._grid.copy()  # per cell, the action taken nearest to its centre
        self.taken, self.cautious = np.zeros(len(self._grid), bool), False
        self.habits, self.steps = np.arange(_HABITS) % len(self._grid), 0
        self._lay_menu()

    def _lay_menu(self) -> None:
        allowed = self.taken if self.cautious and self.taken.any() else np.ones_like(self.taken)
        self._offered = self.actions if self.cautious else self._grid
        copies = allowed.astype(np.int64)
        if self._levels:
            copies[((self._grid == self._low) | (self._grid == self._high)).any(axis=1)] *= _EDGE
        deck = np.repeat(np.arange(len(allowed)), copies)
        self._menu = Menu(deck, self.habits, allowed.copy(), self._levels, len(self._low))
        self._found: dict[int, _Found] = {}  # by the id of a view that awaits its action

    def begin(self) -> None:
        self.plan, self.age = np.zeros(0, np.int64), 0

    def search(self, view: pm.View) -> tuple[pm.Array, pm.Array]:
        found = self._search(view)
        return self._offered[found.plans], found.values.copy()

    def _search(self, view: pm.View) -> _Found:
        if (found := self._found.get(id(view))) and found.view is view:
            return found
        steps = self.options.horizon or self.model.horizon
        count = max(self.options.budget // steps, 2)
        last = self.plan if len(self.plan) else self._menu.deck[:1]
        dice = self._rolls.take((self.age * count + np.arange(count)) % _ROLLS, axis=0)
        plans = propose(self._menu, last.take(np.arange(steps), mode="clip"), dice)
        if not self._levels:
            plans = self._covering(plans, view.scene.mask)
        values = self._values(self.model.predict(view, self._offered[plans]), plans.shape)
        kept = _best_for_each_start(plans, values, len(self._grid))
        if len(self._found) >= _MOST_STREAMS:
            self._found.clear()
        found = self._found[id(view)] = _Found(view, plans[kept], values[kept])
        return found

    def _covering(self, plans: pm.Array, mask: pm.Array | None) -> pm.Array:
        """Discrete plans that start with every legal action, and with no other."""
        legal = self._menu.allowed
        if mask is not None:
            legal = legal & mask if (legal & mask).any() else mask
            barred = ~legal[plans[:, 0]]
            plans[barred, 0] = np.resize(np.flatnonzero(legal), np.count_nonzero(barred))
        if not len(self.plan):  # with nothing to build on, try holding each action
            return np.concatenate([plans, np.tile(np.flatnonzero(legal)[:, None], plans.shape[1])])
        missing = np.flatnonzero(legal & (np.bincount(plans[:, 0], minlength=len(legal)) == 0))
        more = np.tile(plans[0], (len(missing), 1))
        more[:, 0] = missing
        return np.concatenate([plans, more])

    def _values(self, forecast: pm.Forecast, shape: tuple[int, ...]) -> pm.Array:
        parts = forecast.rewards, forecast.hazards, forecast.outlook
        rewards, hazards, outlook = (np.ascontiguousarray(part.T, float) for part in parts)
        if (
            not rewards.shape == hazards.shape == (len(outlook), *shape[::-1])
            or outlook.shape[1:] != shape[:1]
        ):
            raise pm.PellmellError("a model's forecast must cover each plan, step and row")
        return _returns(rewards, hazards, outlook, float(self.model.step_discount))

    def _cell(self, action: pm.Action) -> int:
        if not self._levels:
            return int(action)
        levels = np.rint((action - self._low) / (self._high - self._low) * (self._levels - 1))
        return int(levels @ self._levels ** np.arange(len(levels))[::-1])

    def follow(self, step: pm.Step) -> None:
        plan = np.zeros(0, np.int64)
        if step.greedy:
            plans = self._search(step.before).plans
            plan = plans[plans[:, 0] == self._cell(step.action), 1:].ravel()
        self._found.pop(id(step.before), None)
        self.plan, self.age = plan, self.age + 1

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        cell = self._cell(step.action)
        new, old = (
            np.abs(one - self._grid[cell]).sum() for one in (step.action, self.actions[cell])
        )
        if new < old or not self.taken[cell]:
            self.actions[cell], self.taken[cell] = step.action, True
        self.habits[self.steps % _HABITS], self.steps = cell, self.steps + 1
        self._found.clear()  # the model may have changed

    def for_acting(self) -> Self:
        policy = super().for_acting()
        policy.cautious = True
        policy._lay_menu()
        policy.plan = self.plan if policy._menu.allowed[self.plan].all() else self.plan[:0]
        return policy

    def check(self) -> None:
        for name in ("plan", "habits"):
            self.require(np.isin(getattr(self, name), np.arange(len(self._grid))).all(), name)
        for name in ("age", "steps"):
            self.require(
                type(getattr(self, name)) is int and 0 <= getattr(self, name) < 2**40, name
            )
        low, high = (self._low, self._high) if self._levels else (self._grid, self._grid)
        self.require(((self.actions >= low) & (self.actions <= high)).all(), "actions")
        self._lay_menu()


@jit.entry
def _returns(
    rewards: jit.Floats3, hazards: jit.Floats3, outlook: jit.Floats2, discount: float
) -> pm.Array:
    """Each plan's expected discounted return, from a forecast with its axes reversed."""
    rows, steps, plans = rewards.shape
    values, weights, going_on = np.zeros(plans), np.ones(plans), np.ones(plans)
    for step in range(steps):
        for row in range(rows):
            for plan in range(plans):
                values[plan] += weights[plan] * rewards[row, step, plan]
                going_on[plan] *= 1 - hazards[row, step, plan]
        for plan in range(plans):
            weights[plan] = going_on[plan] = discount * going_on[plan]
    for row in range(rows):
        for plan in range(plans):
            values[plan] += weights[plan] * outlook[row, plan]
    return values


@jit.entry
def _best_for_each_start(plans: jit.Ints2, values: jit.Floats, cells: int) -> pm.Array:
    best = np.full(cells, -1)
    for plan, value in enumerate(values):
        first = plans[plan, 0]
        if best[first] < 0 or value > values[best[first]]:
            best[first] = plan
    starts: pm.Array = best[best >= 0]
    return starts
