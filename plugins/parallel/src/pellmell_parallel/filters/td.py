"""Temporal differences: from the paper's equation 22 up to traces and replay."""

from typing import Literal

import numpy as np

import pellmell as pm
from pellmell_parallel.filters import td_loops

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
        self._links, self._scratch = np.zeros((4, 0), np.int64), np.zeros(0)
        self._settings = np.array([
            self.discount, options.step_size, options.trace, options.sharing, options.replays,
            options.stretch, self.schema.action_count, options.bootstrap == "taken", kept,
            options.focus,
        ])  # fmt: skip

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        before, action, after, _, _, _, terminated, truncated, first, greedy = step
        options = self.options
        follow = belief.choices(after).best(self.rng) if options.bootstrap == "fused" else -1
        draw = self.rng.random() if options.replays else 0.0
        self.straying += 0.005 * ((not greedy) - self.straying)
        (old, old_values), (new, new_values) = before.code, after.code
        (old_labels, new_labels, rewards), now_open = lessons, np.empty(len(new), np.int64)
        while not td_loops.update(
            old, old_values, new, new_values, old_labels, new_labels, rewards, action, follow,
            greedy, self.straying < _NEARLY_GREEDY, first, terminated or truncated, draw,
            self._settings, self.mean, self.visits, self._slots, self._links, self._scratch,
            self.open, now_open,
            self.records, self.rewards, self.indices, self.amounts, self.cursor,
        ):  # fmt: skip
            self._grow(max(len(old) + len(new), len(rewards)), old.size + new.size)
        self.open = now_open

    def _grow(self, rows: int, entries: int) -> None:
        """Enlarge whatever is full. A ring repeated twice holds the same items."""
        floats = self.schema.action_count + entries
        if rows > self._links.shape[1] or floats > len(self._scratch):
            self._links, self._scratch = np.zeros((4, 2 * rows), np.int64), np.zeros(2 * floats)
            return
        held = self.cursor[td_loops.NEWEST] - self.cursor[td_loops.OLDEST]
        full = held + rows > len(self.records)
        for name in ("records", "rewards") if full else ("indices", "amounts"):
            ring = getattr(self, name)
            setattr(self, name, np.resize(ring, (max(256, 2 * len(ring)), *ring.shape[1:])))
