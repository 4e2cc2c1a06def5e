"""Temporal differences: from the paper's equation 22 up to traces and replay."""

from typing import Literal

import numpy as np

import pellmell as pm
from pellmell_parallel.filters import td_loops

_NO_DRAWS = np.zeros(0)
_NEARLY_GREEDY = 0.2  # the share of recent actions that may stray


class TemporalDifference(pm.Filter):
    """Move each lesson's value a share of the way to its target.

    delta = reward + discount * value after - value before. A feature that has been seen N times
    takes a part of the step in proportion to (1 + focus * s) / sqrt(N), where s is the range of
    its weights over the actions, relative to the lesson's other features. So the error goes to
    features that are rare or have mattered, as in proportionate NLMS (Duttweiler, 2000). The
    parts are scaled so that the value moves by exactly step_size * delta, whatever the scale of
    the reward. With a table, this is Q-learning.

    Traces pass the error back along greedy steps (Watkins). Replay walks back through stretches
    of stored lessons with lambda-returns. Those run through exploring steps too (Peng and
    Williams) where the agent was nearly greedy; before that, they would teach it to fear what
    only a random walker need fear.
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
        trace: float = pm.option(0.0, "Lambda, for traces and replay.", at_least=0, at_most=1)
        replays: int = pm.option(
            0, "Stored lessons redone for each new one.", at_least=0, at_most=1000, examples=(4,)
        )
        stretch: int = pm.option(
            8, "Consecutive lessons in each replayed stretch.", at_least=1, examples=(1,)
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
    offers = ("steady",)
    needs = ("parameterization:linear", "schema:discrete-actions")
    remembers = (
        "mean",
        "visits",
        "records",
        "rewards",
        "indices",
        "amounts",
        "cursor",
        "open",
        "straying",
    )

    def setup(self) -> None:
        options, parameterization = self.options, self.parameterization
        assert isinstance(parameterization, pm.Linear)
        kept = options.memory if options.replays else 1024
        self.mean = np.array(parameterization.prior(), dtype=float)
        self.visits = np.zeros((parameterization.feature_count, 2), np.float32)  # N, and its part
        self.records = np.zeros((0, td_loops.RECORD_WIDTH), np.int64)
        self.rewards = np.zeros(0)
        self.indices, self.amounts = np.zeros(0, np.int32), np.zeros(0, np.float32)
        self.cursor = np.zeros(4, np.int64)
        self.open = np.zeros(0, np.int64)  # per row of the latest scene, its record or -1
        self.straying = 1.0
        self._slots = np.zeros(parameterization.feature_count, np.int32)
        self._settings = np.array([
            self.discount, options.step_size, options.trace, options.sharing, options.replays,
            options.stretch, self.schema.action_count, options.bootstrap == "taken", kept,
            options.focus,
        ])  # fmt: skip

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        options = self.options
        follow = belief.choices(step.after).best(self.rng) if options.bootstrap == "fused" else -1
        draws = _NO_DRAWS
        if options.replays:
            draws = self.rng.random(len(lessons.reward) * options.replays // options.stretch + 2)
        self.straying += 0.005 * ((not step.greedy) - self.straying)
        old, new = step.before.code, step.after.code
        while True:
            opened = td_loops.update(
                old.indices, old.values, new.indices, new.values, *lessons, step.action, follow,
                step.greedy, self.straying < _NEARLY_GREEDY,
                step.first, step.terminated or step.truncated, draws,
                self._settings, self.mean, self.visits, self._slots, self.open,
                self.records, self.rewards, self.indices, self.amounts, self.cursor,
            )  # fmt: skip
            if len(opened):
                self.open = opened
                return
            self._grow(step)

    def _grow(self, step: pm.Step) -> None:
        """Double whichever ring is full. A ring repeated twice holds the same items."""
        held = self.cursor[td_loops.NEWEST] - self.cursor[td_loops.OLDEST]
        full = held + step.before.rows + step.after.rows > len(self.records)
        for name in ("records", "rewards") if full else ("indices", "amounts"):
            ring = getattr(self, name)
            setattr(self, name, np.resize(ring, (max(256, 2 * len(ring)), *ring.shape[1:])))
