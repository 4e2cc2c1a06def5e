"""Radial basis functions on a grid."""

import itertools
import math

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.parameterizations._inputs import Points
from pellmell_bayes.parameterizations._smooth import Smooth, SmoothOptions

_CELLS, _MOST_POINTS = 64, 20


class RadialBasis(Smooth):
    """Fixed Gaussians on an even grid, one grid for each kind, scaled to unit length.

    The grid grows as a power of the number of fields; past four or so, use `fourier`.
    """

    @pm.options
    class Options(SmoothOptions):
        points: int | None = pm.option(
            None,
            f"Gaussians along each field; unset, enough for a grid of about {_CELLS}.",
            at_least=2,
            at_most=1000,
            examples=[2],
        )
        width: float = pm.option(
            1.0, "A Gaussian's standard deviation, in grid spacings.", at_least=0.25, examples=[0.5]
        )

    options: Options
    offers = ("rowwise", "constant")
    needs = ("schema:bounds",)

    def place_features(self) -> int:
        inputs, dimensions = self.inputs, len(self.inputs.fields)
        even = min(max(round(_CELLS ** (1 / max(dimensions, 1))), 2), _MOST_POINTS)
        points = self.options.points or even
        counts = [min(points, field.levels) if field.integer else points for field in inputs.fields]
        pm.check_memory(
            "the grid",
            inputs.kinds * math.prod(counts) * (dimensions + 1),
            "use fewer points or fields",
        )
        axes = [np.linspace(0, 1, count).tolist() for count in counts]
        own_axes = [[0.5]] * inputs.object_dimensions + axes[inputs.object_dimensions :]
        grids = [_grid(axes)] * inputs.object_kinds + [_grid(own_axes)] * bool(self.schema.context)
        self._centres = np.concatenate(grids)
        self._starts = np.cumsum([0, *map(len, grids)])  # of each kind's grid
        self._sharpness = (np.array(counts, dtype=np.float64) - 1) / self.options.width
        return len(self._centres)

    def fill(self, points: Points, features: pm.Array) -> None:
        _bumps(*points, self._centres, self._starts, self._sharpness, features)


def _grid(axes: list[list[float]]) -> pm.Array:
    return np.array(list(itertools.product(*axes)))


@jit.entry
def _bumps(
    coordinates: jit.Floats2,
    kinds: jit.Ints,
    centres: jit.Floats2,
    starts: jit.Ints,
    sharpness: jit.Floats,
    features: jit.Floats2,
) -> None:
    for row, kind in enumerate(kinds):
        if kind < 0:
            continue
        start, stop = starts[kind], starts[kind + 1]
        for bump in range(start, stop):
            distance = 0.0
            for axis in range(len(sharpness)):
                distance += ((coordinates[row, axis] - centres[bump, axis]) * sharpness[axis]) ** 2
            features[row, bump] = math.exp(-distance / 2)
        features[row, start:stop] /= math.sqrt((features[row, start:stop] ** 2).sum())
