"""Sensors with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks


class Brightest(pm.Sensor):
    @property
    def fields(self):
        height, width, _ = self.schema.frame
        return pm.Field("x", 0, width, "position"), pm.Field("y", 0, height, "position")

    def see(self, frame, learn):
        return np.argwhere(frame.any(axis=2))[:5, ::-1]


@breaks("fits-its-fields", "out of bounds")
@breaks("finds-a-square", "as a square goes down")
class RowsAsX(Brightest):
    def see(self, frame, learn):
        return np.argwhere(frame.any(axis=2))


@breaks("learns-only-when-told", "it changed frames")
class AlwaysCounting(pm.Sensor):
    fields, remembers, frames = (pm.Field("x", 0, 1),), ("frames",), 0

    def see(self, frame, learn):
        self.frames += 1
        return np.zeros((0, 1))
