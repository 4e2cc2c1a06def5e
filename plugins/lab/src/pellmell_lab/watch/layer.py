"""What the things that are drawn among the objects have in common."""

import numpy as np
from matplotlib.lines import Line2D

import pellmell as pm
from pellmell_lab.watch.panel import Panel


class Layer(Panel):
    """Something drawn among the objects. The scene is made large enough for its `places`."""

    def __init__(self, schema: pm.Schema) -> None:
        self.schema = schema
        positions = schema.columns("position")
        self.columns = (positions if len(positions) else schema.columns("attribute"))[:2]
        self.places: list[pm.Array] = []  # for each frame, (..., 2)

    def placed(self, objects: pm.Array) -> pm.Array:
        """Where some objects are in the picture. With one axis, they lie along a line."""
        places = objects[..., self.columns]
        return places if len(self.columns) == 2 else np.concatenate([places, 0 * places], axis=-1)

    def key(self) -> list[Line2D]:
        """Its entries in the legend."""
        return []
