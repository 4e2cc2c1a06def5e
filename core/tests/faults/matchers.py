"""Matchers with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell._trivial import NoMatcher
from pellmell.testing._standins import (
    Nearest,
    Tracking,
)


@breaks("one-to-one", "two old objects became the same")
class EachToItsNearest(pm.Matcher):
    def match(self, before, action, after):
        gaps = np.abs(before.objects[:, None] - after.objects).sum(axis=2)
        return pm.Match(gaps.argmin(axis=1) if gaps.size else np.full(len(gaps), -1))


@breaks("one-to-one", "out of range")
class NothingVanishes(pm.Matcher):
    def match(self, before, action, after):
        return pm.Match(np.arange(len(before.objects)))


@breaks("one-to-one", "no pellmell.Match")
class BareArray(pm.Matcher):
    def match(self, before, action, after):
        return np.full(len(before.objects), -1)


@breaks("tracked-fits-fields", "out of bounds")
class NarrowFields(Tracking):
    @property
    def fields(self):
        return [pm.Field(field.name, 0, 1, field.role) for field in super().fields]


@breaks("keeps-kinds", "kinds differ")
class KindBlind(Nearest):
    def match(self, before, action, after):
        rows = np.arange(len(before.objects))
        return pm.Match(np.where(rows < len(after.objects), rows, -1))


@breaks("gated", "apart")
class IgnoresItsGate(Nearest):
    @pm.options
    class Options:
        gate: float = pm.option(3.0, "The longest move.", above=0)

    offers = ("gated",)


@breaks("optimal", "costs less")
@breaks("recovers-shift", "the first pair's move")
class FirstComeFirstServed(pm.Matcher):
    offers = ("optimal", "recovers-shift")

    def match(self, before, action, after):
        position, free = self.schema.columns("position"), list(range(len(after.objects)))
        successor = np.full(len(before.objects), -1)
        for old, row in enumerate(before.objects[: len(free), position]):
            gaps = np.linalg.norm(after.objects[free][:, position] - row, axis=1)
            successor[old] = free.pop(gaps.argmin())
        return pm.Match(successor)


@breaks("follows-distant-objects", "was left unpaired")
class NeverPairs(NoMatcher):
    offers = ()


@breaks("follows-distant-objects", "Field(name='z'")
class Flat(Nearest):
    def match(self, before, action, after):
        scenes = [scene._replace(objects=scene.objects.copy()) for scene in (before, after)]
        for scene in scenes:
            scene.objects[:, self.schema.columns("position")[2:]] = 0
        return super().match(scenes[0], action, scenes[1])


@breaks("follows-distant-objects", "was paired with the one at")
class Inverted(Nearest):
    def match(self, before, action, after):
        if len(before.objects) == len(after.objects):
            before, after = after, before
        return super().match(before, action, after)


@breaks("reaches-its-gate", "was left unpaired")
class SquaresTheDistanceAlone(IgnoresItsGate):
    def match(self, before, action, after):
        successor = super().match(before, action, after).successor
        for old in np.flatnonzero(successor >= 0):
            move = before.objects[old] - after.objects[successor[old]]
            if move @ move > self.options.gate:
                successor[old] = -1
        return pm.Match(successor)


@breaks("lets-go", "objects are tracked, where one is seen")
class CarriesForEver(Nearest):
    def match(self, before, action, after):
        successor = super().match(before, action, after).successor
        lost = np.flatnonzero(successor < 0)
        successor[lost] = len(after.objects) + np.arange(len(lost))
        return pm.Match(successor, np.vstack([after.objects, before.objects[lost]]))
