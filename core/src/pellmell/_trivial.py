"""Each stage's do-nothing part. They register through an entry point, as any plugin does."""

import numpy as np

from pellmell._belief import Belief
from pellmell._contracts import Attributor, Explorer, Fusion, Matcher
from pellmell._hooks import Components, hookimpl
from pellmell._records import Choices, Lessons, Match, Step, View
from pellmell._schema import Action, Array, Scene


class NoMatcher(Matcher):
    """Pair nothing: every object vanishes and every object is new."""

    def match(self, before: Scene, action: Action, after: Scene) -> Match:
        return Match(np.full(len(before.objects), -1))


class Pooled(Attributor):
    """Make one lesson of the whole step: the scene's summed value explains the reward."""

    offers = ("conserves-reward", "covers-objects", "ends-episodes")

    def attribute(self, step: Step, belief: Belief) -> Lessons:
        before, after = np.zeros(step.before.rows, np.int64), np.zeros(step.after.rows, np.int64)
        return Lessons(before, after - 1 if step.terminated else after, np.array([step.reward]))


class Sum(Fusion):
    """Add up the rows: Q(X, u) = sum of q(x, u). Laurent and Piat, equation 24."""

    offers = ("additive", "monotone")

    def fuse(self, view: View, actions: Array, q: Array) -> Array:
        values: Array = np.add.reduce(q)
        return values


class Random(Explorer):
    """Draw every action uniformly, whatever the values."""

    offers = ("tries-everything",)

    def choose(self, choices: Choices, belief: Belief, first: bool) -> Action:
        return self.schema.random_action(self.rng)


@hookimpl
def pellmell_matchers() -> Components:
    return {"none": NoMatcher}


@hookimpl
def pellmell_attributors() -> Components:
    return {"pooled": Pooled}


@hookimpl
def pellmell_fusions() -> Components:
    return {"sum": Sum}


@hookimpl
def pellmell_explorers() -> Components:
    return {"random": Random}
