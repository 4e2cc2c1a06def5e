import numpy as np

import pellmell as pm


class Bright(pm.Sensor):
    """Take each of the brightest pixels as an object."""

    @pm.options
    class Options:
        threshold: int = pm.option(128, "The least brightness.", at_least=1, at_most=255)
        most: int = pm.option(100, "The most objects in a frame.", at_least=1, at_most=1000)

    options: Options

    def setup(self) -> None:
        if len(self.schema.frame) != 3:
            raise pm.MisfitError("it needs frames of (height, width, channels)")

    @property
    def fields(self) -> list[pm.Field]:
        height, width, _ = self.schema.frame
        return [
            pm.Field("x", 0, width, "position", True),
            pm.Field("y", 0, height, "position", True),
        ]

    def see(self, frame: pm.Array, learn: bool) -> pm.Array:
        y, x = np.nonzero(frame.max(axis=2) >= self.options.threshold)
        return np.column_stack([x, y])[: self.options.most]
