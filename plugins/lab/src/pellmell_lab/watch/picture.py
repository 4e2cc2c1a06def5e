"""The task's own picture, with a box round each object that the sensor found."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

import pellmell as pm
from pellmell_lab.watch.panel import Now
from pellmell_lab.watch.scene import COLOURS, Objects, OwnObject, ScenePanel

_LEAST_BOX = 0.015  # of the picture's height


class Boxes(Objects):
    """An outline for each object, coloured by how much it favours the next action."""

    def __init__(self, schema: pm.Schema) -> None:
        super().__init__(schema)
        names = [field.name for field in schema.objects]
        self._size_columns = [names.index(name) for name in ("width", "height") if name in names]
        self._sizes: list[pm.Array] = []

    def record(self, now: Now) -> None:
        super().record(now)
        sizes = now.step.after.scene.objects[:, self._size_columns]
        self._sizes.append(sizes if len(self._size_columns) == 2 else 0 * self.places[-1])

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        sizes = self._sizes[frame] + _LEAST_BOX * max(axes.get_ylim())
        colours = colormaps[COLOURS](0.5 + self._parts[frame] / self._strongest / 2)
        strengths = np.minimum(np.abs(self._parts[frame]) / self._strongest, 1)
        for corner, size, colour, strength in zip(
            self.places[frame] - sizes / 2, sizes, colours, strengths, strict=True
        ):
            box = Rectangle(corner, *size, fill=False, ec=colour, lw=0.5 + 2 * strength)
            yield axes.add_artist(box)

    def key(self) -> list[Line2D]:
        return [Line2D([], [], marker="s", ls="", mfc="w", mec="0.2", label="object")]


class PicturePanel(ScenePanel):
    """It shows the environment's picture if there is one, and else the newest frame."""

    def __init__(self, schema: pm.Schema, environment: pm.Environment) -> None:
        self.layers = [Boxes(schema), OwnObject(schema)]
        self._environment, self._pictures = environment, list[pm.Array]()

    def record(self, now: Now) -> None:
        super().record(now)
        picture = self._environment.picture()
        if picture is None:
            frame = np.asarray(now.scene.frame)
            picture = np.atleast_3d(frame[-1] if frame.ndim == 4 else frame)
        self._pictures.append(picture[..., :3] if picture.shape[2] > 2 else picture[..., [0] * 3])

    def prepare(self, axes: Axes) -> None:
        height, width, _ = self._pictures[0].shape
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal")
        axes.set_axis_off()
        for layer in self.layers:
            layer.prepare(axes)

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        yield axes.imshow(self._pictures[frame], interpolation="nearest")
        yield from super().draw(axes, frame)

    def key(self) -> list[Line2D]:
        return [entry for layer in self.layers for entry in layer.key()]
