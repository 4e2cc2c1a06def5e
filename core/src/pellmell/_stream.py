"""One episode at a time, on a learner that other streams may share."""

import copy
import functools
import logging
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from pellmell._errors import PellmellError
from pellmell._learner import Learner
from pellmell._records import Choices, Lessons, Step, View
from pellmell._schema import Action, Array, Scene

_NO_REWARDS = np.zeros(0)


class Trace(NamedTuple):
    """The latest step from the inside, for tools that score or draw an agent."""

    step: Step
    lessons: Lessons | None  # None if the agent is frozen
    before_rows: Array  # the caller's row for each given object of `step.before`
    after_rows: Array


@attrs.define(eq=False)
class Moment:
    """Where an episode stands: its latest scene, and what has been decided there."""

    view: View
    rows: Array  # the caller's row for each given object
    first: bool
    ended: bool
    revision: int  # of the encoding that `view` has
    action: Action | None = None
    greedy: bool = True
    choices: Choices | None = None
    choices_at: int = -1  # the learner's steps when `choices` were worked out


class Stream:
    """Call `begin`, and then `act` and `observe` in turn.

    Any thread may call any stream: the calls on one agent run one at a time.
    """

    def __init__(self, learner: Learner) -> None:
        self.trace: Trace | None = None
        self._learner = learner
        self._now: Moment | None = None
        self._parked: dict[str, dict[str, Any]] = {}  # its episode state while another's is in use

    def begin(self, scene: Scene) -> None:
        """Start an episode."""
        learner = self._learner
        with learner.lock:
            given, (scene, rows, clipped) = scene, learner.border.scene(scene)
            if scene.mask is not None and not scene.mask.any():
                raise PellmellError("the mask allows no action at the start of an episode")
            frame = learner.border.frame(given.frame) if learner.parts.sensor else None
            self._take_turn()
            self._now = None  # if a part fails, the last episode is not left half begun again
            for part in learner.parts:
                part.begin()
            if frame is not None:
                scene, rows = learner.sense(frame, scene)
            self._now = Moment(learner.first_view(scene), rows, True, False, learner.revisions)
            learner.clipped += clipped

    def act(self) -> Action:
        """The action to take now. It stays the same until the next `observe`."""
        learner = self._learner
        with learner.lock:
            now = self._playing()
            if (action := now.action) is None:
                choices, explorer = self._choices(now), learner.parts.explorer
                if learner.learning:
                    action = explorer.choose(choices, learner.belief, now.first)
                else:
                    action = explorer.exploit(choices, learner.belief)
                now.action = action = learner.guard.action(action, now.view.scene.mask)
                now.greedy = choices.is_best(action)
            return action if isinstance(action, int) else action.copy()

    def observe(
        self,
        scene: Scene,
        reward: ArrayLike | None = None,
        terminated: bool = False,
        truncated: bool = False,
        *,
        action: ArrayLike | None = None,
    ) -> None:
        """Take in what followed the action; `action` says what was done, if not `act`'s answer.

        The reward is a number, or a vector in any order. A frozen policy needs none.
        """
        learner = self._learner
        with learner.lock:
            now = self._playing()
            taken, greedy, clipped_action = now.action, now.greedy, 0
            if action is not None:
                taken, clipped_action = learner.border.action(action, now.view.scene.mask)
                greedy = self._is_greedy(now, taken)
            if taken is None:
                raise PellmellError("call act() before observe(), or pass action=")
            given, (scene, rows, clipped) = scene, learner.border.scene(scene)
            total, rewards = self._reward(reward)
            terminated, truncated = bool(terminated), bool(truncated)
            if scene.time is not None:
                _check_later(now.view.scene.time, scene.time)
            if scene.mask is not None and not scene.mask.any():
                if not (terminated or truncated):
                    raise PellmellError("the mask allows no action, but the episode has not ended")
                scene, terminated = scene._replace(mask=None), True  # nothing to bootstrap on
            if learner.parts.sensor:
                scene, rows = learner.sense(learner.border.frame(given.frame), scene)

            successor, after = learner.see(now.view.scene, taken, scene)
            step = Step(
                now.view,
                taken,
                after,
                successor,
                total,
                rewards,
                terminated or bool(given.lost_life),
                truncated,
                now.first,
                greedy,
                reward is not None,
            )
            self.trace = Trace(step, learner.take(step), now.rows, rows)
            self._now = Moment(after, rows, False, terminated or truncated, now.revision)
            learner.clipped += clipped + clipped_action

    def actions(self) -> Array:
        """The actions that `values`, `explain` and `spread` speak of."""
        with self._learner.lock:
            choices, count = self._choices(self._moment()), self._action_count()
            return np.arange(count) if count else choices.actions.copy()

    def view(self) -> View:
        """The current scene as the parts see it, for tools that question them."""
        with self._learner.lock:
            return self._moment().view

    def values(self) -> Array:
        """The value of each action in the current scene. One that is ruled out is worth -inf."""
        with self._learner.lock:
            choices = self._choices(self._moment())
            return self._unmasked(choices, self._true_gaps(choices, choices.values), -np.inf)

    def explain(self) -> Array:
        """(n + 1, actions): each object's part, in your order, then the rest of `values`."""
        with self._learner.lock:
            now = self._moment()
            choices = self._choices(now)
            given = self._true_gaps(choices, self._learner.belief.shares(choices)[: len(now.rows)])
            shares = np.empty((len(given) + 1, len(self.actions())))
            shares[now.rows] = self._unmasked(choices, given, 0.0)
            shares[-1] = self.values() - shares[:-1].sum(axis=0)
            return shares

    def spread(self, calibrated: bool = True) -> Array:
        """The standard error of each action's value, or NaN if the filter does not measure one.

        With `calibrated=False`, such a filter gives the standard deviation that it believes in.
        """
        with self._learner.lock:
            filter, name = self._learner.parts.filter, self._learner.guard.names["filter"]
            if "spread" not in filter.traits:
                raise PellmellError(f"filter {name!r} keeps no spread")
            choices = self._choices(self._moment())
            spread = filter.spread(choices.view, choices.actions)
            if calibrated and "uncalibrated" in filter.traits:
                _explain_missing_spread(name)
                spread = np.full_like(spread, np.nan)
            return self._unmasked(choices, spread, 0.0)

    def _action_count(self) -> int:
        return self._learner.parts.parameterization.schema.action_count

    def _true_gaps(self, choices: Choices, values: Array) -> Array:
        """Values, or shares of them, without the widening that the filter has learned."""
        best = values[..., [choices.values.argmax()]]
        return np.asarray(values + self._learner.parts.filter.gap * (best - values))

    def _unmasked(self, choices: Choices, values: Array, fill: float) -> Array:
        """A copy of numbers about the choices, with `fill` for any other discrete action."""
        if not (count := self._action_count()):
            return values.copy()
        full = np.full((*values.shape[:-1], count), fill)
        full[..., choices.actions] = values
        return full

    def _reward(self, reward: ArrayLike | None) -> tuple[float, Array]:
        if reward is not None:
            return self._learner.border.reward(reward)
        if self._learner.learning:
            raise PellmellError("observe() needs a reward while the agent learns; see frozen()")
        return 0.0, _NO_REWARDS

    def _is_greedy(self, now: Moment, action: Action) -> bool:
        if now.action is not None and np.array_equal(action, now.action):
            return now.greedy
        # Only a filter that learns has a use for the answer.
        learner = self._learner
        wanted = learner.learning and "does-nothing" not in learner.parts.filter.offers
        return wanted and self._choices(now).is_best(action)

    def _choices(self, now: Moment) -> Choices:
        if now.choices is None or now.choices_at != self._learner.steps:
            now.choices = self._learner.belief.choices(now.view)
            now.choices_at = self._learner.steps
        return now.choices

    def _playing(self) -> Moment:
        now = self._moment()
        if now.ended:
            raise PellmellError("the episode has ended: call begin() with the next one's scene")
        return now

    def _moment(self) -> Moment:
        if self._now is None:
            raise PellmellError("call begin() with the first scene")
        if self._learner.current is not self:
            self._take_turn()
        if self._now.revision != self._learner.revisions:
            self._now.view = self._learner.view(self._now.view.scene)
            self._now.revision = self._learner.revisions
        return self._now

    def _take_turn(self) -> None:
        """Put this stream's episode state into the parts, and park that of the stream before."""
        learner, other = self._learner, self._learner.current
        if other is not None and other is not self:
            for part in learner.episodic:
                held = other._parked[part.kind] = {n: getattr(part, n) for n in part.per_episode}
                # A new stream starts from a copy, since `begin` may clear an array in place.
                for name, value in (
                    self._parked.pop(part.kind, None) or copy.deepcopy(held)
                ).items():
                    setattr(part, name, value)
        learner.current = self


@functools.cache
def _explain_missing_spread(filter: str) -> None:
    logging.getLogger("pellmell").warning(
        f"spread() is NaN, since filter {filter!r} does not measure how wrong its values are. "
        "The learner `bayes` does. spread(calibrated=False) gives the filter's own belief."
    )


def _check_later(before: float | None, time: float) -> None:
    if before is not None and time <= before:
        raise PellmellError(f"time must increase within an episode, but {time} follows {before}")
