"""What a planner means to do, and what it expects the objects to do meanwhile."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

import pellmell as pm
from pellmell_lab.watch.layer import Layer
from pellmell_lab.watch.panel import Now

_ROUTE, _PATHS = "tab:green", "tab:purple"


class Plans(Layer):
    """The route of the chosen plan, and each object's predicted path. Only a planner has them."""

    def __init__(self, schema: pm.Schema) -> None:
        super().__init__(schema)
        self._paths: list[pm.Array] = []

    def record(self, now: Now) -> None:
        planner, view = now.policy.belief.planner, now.step.after
        route, paths = np.zeros((0, 2)), np.zeros((0, 0, 2))
        if planner:
            plan = planner.search(view)[0][now.chosen]
            route, paths = map(_on_the_page, planner.model.sketch(view, plan))
        self.places.append(route)  # paths may leave the picture
        self._paths.append(paths)

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        paths = LineCollection(list(self._paths[frame]), colors=_PATHS, linestyles=":")
        yield axes.add_collection(paths, False)
        yield from axes.plot(*self.places[frame].T, ".-", c=_ROUTE, ms=4)

    def key(self) -> list[Line2D]:
        route = [Line2D([], [], c=_ROUTE, marker=".", label="plan")]
        paths = [Line2D([], [], c=_PATHS, ls=":", label="predicted path")]
        return route * any(map(len, self.places)) + paths * any(map(len, self._paths))


def _on_the_page(places: pm.Array) -> pm.Array:
    """The first two axes. With one, places lie along a line."""
    return np.concatenate([places, 0 * places], axis=-1)[..., :2]
