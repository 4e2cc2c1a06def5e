"""Parameterizations with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell.testing._standins import (
    Curved,
    Plane,
)


@breaks("shapes", "the values are")
class ObjectsOnly(Curved):
    def values(self, theta, code, actions):
        return super().values(theta, code, actions)[..., :-1, :]


@breaks("batch-equals-loop", "batch is off by")
class NormalisesTheBatch(Curved):
    def values(self, theta, code, actions):
        return super().values(theta / (1 + np.linalg.norm(theta)), code, actions)


@breaks("follows-rows", "in the order")
class SortsForItself(Plane):
    def encode(self, scene):
        return super().encode(scene._replace(objects=np.sort(scene.objects, axis=0)))


@breaks("rowwise", "when it is alone")
class Averages(Plane):
    def encode(self, scene):
        indices, values = super().encode(scene)
        return pm.Features(indices, values / len(values))


@breaks("linear", "a value is off by")
class Squashes(Plane):
    def values(self, theta, code, actions):
        return np.tanh(super().values(theta, code, actions))


@breaks("constant", "their sum")
class OnePerRow(Plane):
    def constant(self):
        weights = super().constant().reshape(self.feature_count, -1)
        weights[1] = weights[0]
        return weights.ravel()


@breaks("refines-actions", "its best is off by")
class SkipsTheGrid(Plane):
    offers = ("refines-actions",)

    def actions(self, theta, code):
        return self.grid if self.schema.action_count else self.grid.mean(axis=0, keepdims=True)


@breaks("keeps-its-answers-apart", "an earlier code")
class ReusesItsCode(Curved):
    reads_motion = False

    def setup(self):
        super().setup()
        self.code = {}

    def encode(self, scene):
        self.code.update(super().encode(scene))
        return self.code


@breaks("tells-things-apart", "whether z is high or low")
class TwoAxesOnly(Plane):
    def encode(self, scene):
        code = super().encode(scene)
        code.values[:, 2 + self.schema.columns("position")[2:]] = 0
        return code
