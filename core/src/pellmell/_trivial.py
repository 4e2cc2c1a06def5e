"""Each stage's simplest part."""

from collections.abc import Sequence

import numpy as np

from pellmell import jit
from pellmell._belief import Belief
from pellmell._contracts import (
    Attributor,
    Explorer,
    Filter,
    Fusion,
    Matcher,
    Memory,
    Parameterization,
    Support,
)
from pellmell._records import Choices, Lessons, Match, Recall, Step, View
from pellmell._schema import Action, Array, Scene


class NoMatcher(Matcher):
    """Pair nothing: every object vanishes and every object is new."""

    offers = ("does-nothing",)

    def match(self, before: Scene, action: Action | None, after: Scene) -> Match:
        return Match(np.full(len(before.objects), -1))


class NoMemory(Memory):
    """Add nothing, to compare a learner with and without a memory."""

    offers = ("does-nothing",)

    def recall(
        self, before: Scene, action: Action | None, after: Scene, successor: Array
    ) -> Recall:
        return Recall()


class NoAttributor(Attributor):
    """Give no lesson, for a planner whose model needs none."""

    offers = ("does-nothing",)

    def attribute(self, step: Step, belief: Belief) -> Lessons:
        return Lessons(np.full(step.before.rows, -1), np.full(step.after.rows, -1), np.zeros(0))


class NoParameterization(Parameterization):
    """Value everything at 0, for a planner, which does not read q."""

    offers = ("does-nothing",)
    reads_motion = False
    size = 0

    def values(self, theta: Array, code: Scene, actions: Array) -> Array:
        return np.zeros((*theta.shape[:-1], len(code.objects) + 1, len(actions)))


class NoFilter(Filter):
    """Keep the prior, for a planner, which does not read q."""

    offers = ("does-nothing",)

    def setup(self) -> None:
        self.mean = self.parameterization.prior()

    def update(self, step: Step, lessons: Lessons, belief: Belief) -> None:
        pass


class Pooled(Attributor):
    """Make one lesson of the whole step: the scene's summed value explains the reward."""

    offers = ("conserves-reward", "covers-objects", "ends-episodes")
    vouches = True

    def attribute(self, step: Step, belief: Belief) -> Lessons:
        before, after = np.zeros(step.before.rows, np.int64), np.zeros(step.after.rows, np.int64)
        return Lessons(before, after - 1 if step.terminated else after, np.array([step.reward]))


class Sum(Fusion):
    """Add up the rows: Q(X, u) = sum of q(x, u). Laurent and Piat, equation 24."""

    offers = ("additive", "monotone")
    vouches = True

    def fuse(self, view: View, actions: Array, q: Array) -> Array:
        values = np.zeros(q.shape[1])
        _add_rows(q, values)
        return values


@jit.entry
def _add_rows(q: jit.Floats2, total: jit.Floats) -> None:
    """Half the time of NumPy's sum, on a small scene."""
    for row in range(len(q)):
        for action in range(len(total)):
            total[action] += q[row, action]


class NoSupport(Support):
    """Allow every action, so that `fit` learns from a log just as a run would."""

    offers = ("does-nothing",)

    def study(self, scenes: Sequence[Scene], actions: Array, merits: Array) -> None:
        pass

    def allows(self, scene: Scene, actions: Array) -> Array:
        return np.ones(len(actions), bool)


class Random(Explorer):
    """Draw every legal action uniformly, whatever the values."""

    offers = ("tries-everything", "does-nothing")

    def choose(self, choices: Choices, belief: Belief, first: bool) -> Action:
        return self.schema.random_action(self.rng, choices.view.scene.mask)
