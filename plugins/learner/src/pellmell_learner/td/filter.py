"""Temporal differences: from Laurent and Piat's equation 22 up to lambda-returns and replay."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

import pellmell as pm
from pellmell.jit import plain
from pellmell_learner.td import network, update
from pellmell_learner.td.replay import BEST, Replay, Taken

_NEARLY_GREEDY = 0.2  # the share of recent actions that may stray from the best
_STRAYING_RATE = 0.005
_KEPT_WITHOUT_REPLAY = 1024
_NO_DRAWS, _NO_MASK = np.zeros(0), np.zeros(0, bool)


class TemporalDifference(pm.Filter):
    """Move each lesson's value a share of the way to its target.

    delta = reward + discount * value after - value before. A feature that has been seen N times
    takes a part of the step in proportion to (1 + focus * s) / sqrt(N), where s is the range of
    its weights over the actions, relative to the lesson's other features. So the error goes to
    features that are rare or have mattered, as in proportionate NLMS (Duttweiler, 2000). The
    parts are scaled so that the value moves by exactly step_size * delta, whatever the scale of
    the reward. With a table, this is Q-learning.

    With `trace`, the newest stretch of lessons is redone from its end with lambda-returns, and
    replay does the same to stored stretches. A return stops at an exploring action (Watkins) until
    the agent is nearly greedy, and then runs through it (Peng and Williams).
    """

    @pm.options
    class Options:
        step_size: float = pm.option(
            0.1, "The share of the error that a step removes.", above=0, at_most=1
        )
        bootstrap: Literal["own", "fused", "taken"] = pm.option(
            "own",
            "The next action: the lesson's own best, the scene's fused best, or the action "
            "taken (Sarsa, one step late).",
        )
        trace: float = pm.option(
            0.0, "Lambda, for the returns along a stretch.", at_least=0, at_most=1
        )
        replays: int = pm.option(
            0, "Stored lessons redone for each new one.", at_least=0, at_most=1000, examples=(4,)
        )
        stretch: int = pm.option(
            8, "Consecutive lessons in each stretch.", at_least=1, examples=(1,)
        )
        memory: int = pm.option(
            50_000,
            "Lessons kept for replay; fewer if they would pass 128 MiB.",
            at_least=1,
            at_most=1_000_000,
            examples=(3,),
        )
        sharing: float = pm.option(
            1.0, "The step of a weight that actions share, relative to their own.", at_least=0
        )
        focus: float = pm.option(
            0.0,
            "How much more of a step goes to features whose weights differ between actions.",
            at_least=0,
            at_most=1000,
            examples=(8.0,),
        )

    options: Options
    parameterization: pm.Linear
    offers = ("steady",)
    needs = ("parameterization:linear", "schema:discrete-actions")
    remembers = ("mean", "visits", "straying", "owed")
    per_episode = ("open", "open_offset", "fresh")

    def setup(self) -> None:
        options, linear = self.options, self.parameterization
        self.mean = np.array(linear.prior(), dtype=float)
        self.visits = np.zeros((linear.feature_count, 2), np.float32)
        self.straying = 1.0  # the share of recent actions that were not the best
        self.owed = 0.0  # the fraction of a replayed stretch that is carried to the next step
        self.replay = self._empty_replay()
        self._settings = update.Settings(
            discount=float(self.discount),
            step_size=options.step_size,
            trace=options.trace,
            stretch=options.stretch,
            focus=options.focus,
            sarsa=options.bootstrap == "taken",
        )
        self._connect()

    def _empty_replay(self) -> Replay:
        kept = self.options.memory if self.options.replays else _KEPT_WITHOUT_REPLAY
        return Replay(kept, self.parameterization.feature_count, self.schema.action_count)

    def _connect(self) -> None:
        linear = self.parameterization
        weights = self.mean.reshape(linear.feature_count, -1)
        basis = linear.basis(linear.grid)
        self._network = network.build(weights, self.visits, basis, self.options.sharing)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_network": None}  # a copy of it would be no view of the copy's mean

    def begin(self) -> None:
        self.open = np.zeros(0, np.int64)  # per row of the latest scene, its record or -1
        self.open_offset = 0  # the records that the replay had dropped by then
        self.fresh = 0  # steps since the newest stretch was redone

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        options, replay, after = self.options, self.replay, step.after
        if self._network is None:
            self._connect()
        self.straying += _STRAYING_RATE * ((not step.greedy) - self.straying)
        taken = Taken(
            int(step.action),
            int(belief.choices(after).best(self.rng)) if options.bootstrap == "fused" else BEST,
            step.greedy or self.straying < _NEARLY_GREEDY or options.bootstrap == "taken",
            step.terminated or step.truncated,
            self._newest_stretch(step) if options.trace else 1,
            _NO_MASK if after.scene.mask is None else after.scene.mask,
        )
        replay.make_room(
            step.before.code.indices.size + after.code.indices.size, len(lessons.reward)
        )
        if self.open_offset != replay.dropped:
            self.open = self.open - (replay.dropped - self.open_offset)
            self.open_offset = replay.dropped
        self.open = update.update(
            plain(self._network),
            plain(replay.buffer),
            plain(self._settings),
            plain(step.before.code),
            plain(after.code),
            plain(lessons),
            plain(taken),
            self.open,
            self._draws(len(lessons.reward)) if options.replays else _NO_DRAWS,
        )

    def _newest_stretch(self, step: pm.Step) -> int:
        """How far back to learn from the new lessons: now and then, a whole stretch and more."""
        self.fresh += 1
        if self.fresh < self.options.stretch and not step.terminated:
            return 1
        length, self.fresh = self.fresh + self.options.stretch // 2, 0
        return length

    def _draws(self, lessons: int) -> pm.Array:
        """A number from 0 to 1 for each stretch to replay."""
        count, self.owed = divmod(
            self.owed + lessons * self.options.replays / self.options.stretch, 1
        )
        return self.rng.random(int(count))

    def for_acting(self) -> Self:
        lean = super().for_acting()
        lean.replay = self._empty_replay()
        return lean

    def state(self) -> dict[str, Any]:
        return super().state() | self.replay.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.require(self.replay.restore(state), "records")
        self._connect()

    def check(self) -> None:
        self.require((self.visits >= 0).all(), "visits")
        self.require(0 <= self.straying <= 1, "straying")
        self.require(0 <= self.owed < 1, "owed")
        self.require(type(self.fresh) is int and 0 <= self.fresh < self.options.stretch, "fresh")
        self.require(type(self.open_offset) is int and abs(self.open_offset) < 2**62, "open_offset")
