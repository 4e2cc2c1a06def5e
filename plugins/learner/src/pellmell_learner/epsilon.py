"""Epsilon-greedy, with random actions that may be held (Dabney, Ostrovski and Barreto, 2021)."""

from typing import Any

import numpy as np

import pellmell as pm
from pellmell_learner import circles
from pellmell_learner.td.filter import TemporalDifference

_PATIENCE = 20  # times the usual decay, while the learner is stalling
_BRIEF = 3  # the longest hold once rewards are plentiful


class Epsilon(pm.Explorer):
    """With chance max(epsilon, decay / (decay + steps)) take a random action, else the best.

    A random action is held for min(Zipf(2), hold) steps, which reaches places that single
    random steps do not. Once `td` has met plenty of rewards, a long hold would mostly cut an
    episode short, so the longest is 3. While it has met penalties but few rewards and is running
    out the clock, the chance falls twenty times more slowly.
    """

    @pm.options
    class Options:
        epsilon: float = pm.option(0.1, "The final chance to explore.", at_least=0, at_most=1)
        decay: int = pm.option(
            0, "Steps until the chance has fallen from 1 to a half.", at_least=0, examples=(5,)
        )
        hold: int = pm.option(1, "The longest a random action is held.", at_least=1, examples=(20,))
        unstick: bool = pm.option(
            False,
            "When frozen, leave a loop that does not pay what its values promise. It needs `td`.",
        )

    options: Options
    remembers = ("steps",)
    per_episode = ("held", "remaining", "keys", "corrections", "scenes", "last", "reward")

    @property
    def offers(self) -> tuple[str, ...]:
        return ("epsilon", "tries-everything") if self.options.epsilon > 0 else ("epsilon",)

    def setup(self) -> None:
        self.steps = 0

    def begin(self) -> None:
        self.held: pm.Action | None = None
        self.remaining = 0
        self.keys, self.corrections = np.zeros(0, np.int64), np.zeros((0, 0))
        self.scenes = 0  # how many different ones the frozen policy has met
        self.last: list[Any] = []  # its last scene's row, the action's value, and its columns
        self.reward: float | None = None

    def check(self) -> None:
        self.require(self.steps >= 0, "steps")
        self.require(0 <= self.remaining < self.options.hold, "remaining")
        self.require(type(self.scenes) is int and self.scenes >= 0, "scenes")
        self.require(self.reward is None or np.isfinite(self.reward + 0.0), "reward")
        if self.last:
            self.require(
                np.isfinite(self.corrections[self.last[0], self.last[2:]] + self.last[1]).all(),
                "last",
            )
        if self.remaining:
            pm.Border(self.schema).action(self.held)

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        options, rng, mask = self.options, self.rng, choices.view.scene.mask
        if (
            self.held is None
            or not self.remaining
            or (mask is not None and not mask[int(self.held)])
        ):
            self.remaining = 0
            decay, hold = self._schedule(belief.filter)
            chance = max(options.epsilon, decay / (decay + self.steps or 1))
            if rng.random() >= chance:
                return choices.best(rng)
            self.held = self.schema.random_action(rng, mask)
            self.remaining = min(int(rng.zipf(2)), hold) if hold > 1 else 1
        self.remaining -= 1
        return self.held

    def _schedule(self, filter: pm.Filter) -> tuple[int, int]:
        """The decay and the longest hold, in view of what has been earned."""
        decay, hold = self.options.decay, self.options.hold
        if not isinstance(filter, TemporalDifference):
            return decay, hold
        if filter.rewarded:
            return decay, min(hold, _BRIEF)
        return decay * (_PATIENCE if filter.stalling else 1), hold

    def exploit(self, choices: pm.Choices, belief: pm.Belief) -> pm.Action:
        if not (self.options.unstick and isinstance(belief.filter, TemporalDifference)):
            return choices.best(self.rng)
        discrete = choices.actions.ndim == 1
        columns = choices.actions if discrete else np.arange(len(choices.actions))
        row = self._row_of(circles.key_of(choices.view), self.schema.action_count or len(columns))
        discount, usual, expected = belief.filter.expectations(choices.view)
        if self.last and (reward := expected if self.reward is None else self.reward) is not None:
            last_row, value, *taken = self.last
            after = (choices.values + self.corrections[row, columns]).max()
            self.corrections[last_row, taken] = circles.correction(
                value, reward, after, usual, discount
            )
        corrected = choices._replace(values=choices.values + self.corrections[row, columns])
        action = corrected.best(self.rng)
        same = (choices.actions == action).reshape(len(columns), -1).all(axis=1)
        self.last = [row, float(choices.values[same][0]), *columns[same].tolist()]
        return action

    def _row_of(self, key: int, width: int) -> int:
        """A scene's row of corrections. A new scene takes the place of the oldest."""
        if self.corrections.shape != (circles.SCENES, width) or len(self.keys) != circles.SCENES:
            self.keys = np.full(circles.SCENES, -1)
            self.corrections = np.zeros((circles.SCENES, width))
        if self.keys[row := int((self.keys == key).argmax())] != key:
            row, self.scenes = self.scenes % circles.SCENES, self.scenes + 1
            self.keys[row], self.corrections[row] = key, 0
        return row

    def follow(self, step: pm.Step) -> None:
        self.reward = step.reward if step.rewarded else None
        if step.terminated:
            self.last = []

    def learn(self, step: pm.Step) -> None:
        self.steps += 1
