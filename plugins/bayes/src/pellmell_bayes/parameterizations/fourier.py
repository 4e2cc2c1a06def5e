"""Random Fourier features (Rahimi and Recht, 2007)."""

import math

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.parameterizations._inputs import Points
from pellmell_bayes.parameterizations._smooth import Smooth, SmoothOptions

_FEATURES, _PARAMETERS = 256, 2400


class Fourier(Smooth):
    """Random waves, whose number does not grow with the dimension.

    feature(x) = sqrt(2 / m) cos(w.x + b). The frequencies w follow Student's t with 3 degrees of
    freedom, which makes the prior a Matérn 3/2 process. Each kind has its own phases b.
    """

    @pm.options
    class Options(SmoothOptions):
        features: int | None = pm.option(
            None,
            f"The number of waves; unset, {_FEATURES}, or fewer where actions are many.",
            at_least=1,
            at_most=100_000,
            examples=[16],
        )
        length: float = pm.option(
            0.15,
            "The distance over which values change, as a share of the fields' diagonal.",
            at_least=1e-6,
            examples=[0.5],
        )

    options: Options
    remembers = ("frequencies", "phases")

    def place_features(self) -> int:
        inputs, dimensions = self.inputs, len(self.inputs.fields)
        count: int = self.options.features or min(
            _FEATURES, max(_PARAMETERS // self.basis_count, 16)
        )
        pm.check_memory("the waves", inputs.kinds * count * (dimensions + 1), "use fewer features")
        directions = self.rng.standard_normal((count, dimensions))
        lengths = self.options.length * np.sqrt(self.rng.chisquare(3, (count, 1)) / 3)
        self.frequencies = directions / lengths
        self.phases = self.rng.uniform(0, 2 * math.pi, (inputs.kinds, count))
        # The scene's own row varies along the context alone, so its diagonal is shorter.
        varying = np.full(inputs.kinds, dimensions)
        varying[inputs.object_kinds :] -= inputs.object_dimensions
        self._diagonals = np.sqrt(np.maximum(varying, 1))
        return count

    def fill(self, points: Points, features: pm.Array) -> None:
        _waves(*points, self.frequencies, self.phases, self._diagonals, features)


@jit.entry
def _waves(
    coordinates: jit.Floats2,
    kinds: jit.Ints,
    frequencies: jit.Floats2,
    phases: jit.Floats2,
    diagonals: jit.Floats,
    features: jit.Floats2,
) -> None:
    count, dimensions = frequencies.shape
    height = math.sqrt(2 / count)
    for row, kind in enumerate(kinds):
        for wave in range(count if kind >= 0 else 0):
            angle = 0.0
            for axis in range(dimensions):
                angle += frequencies[wave, axis] * coordinates[row, axis]
            features[row, wave] = height * math.cos(angle / diagonals[kind] + phases[kind, wave])
