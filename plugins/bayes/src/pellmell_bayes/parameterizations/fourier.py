"""Random Fourier features (Rahimi and Recht, 2007)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.parameterizations._inputs import Points, Scale
from pellmell_bayes.parameterizations._smooth import Smooth, SmoothOptions

_FEATURES, _PARAMETERS = 256, 2400


class Fourier(Smooth):
    """Random waves, whose number does not grow with the dimension.

    feature(x) = sqrt(2 / m) cos(w.x + b). The frequencies w follow Student's t with 3 degrees of
    freedom, which makes the prior a Matérn 3/2 process. Each kind has its own phases b.
    x is scaled by the fields' bounds, or by their mean and sd once `fitted` has measured those.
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
    offers = ("rowwise", "constant", "revises")
    remembers = ("frequencies", "phases", "revisions")

    @property
    def needs(self) -> tuple[str, ...]:
        unbounded = hasattr(self, "schema") and "bounds" not in self.schema.offers
        return ("filter:rescales",) if unbounded else ()

    def setup(self) -> None:
        super().setup()
        self.revisions = 0  # how often the scale has changed
        self._next_scale: Scale | None = None

    def rescale(self, scale: Scale) -> None:
        """Change to a scale at the end of this step, for which the filter has new parameters."""
        self._next_scale = scale

    def revise(self, step: pm.Step) -> bool:
        if self._next_scale is None:
            return False
        self.scale, self._next_scale = self._next_scale, None
        self.revisions += 1
        return True

    def features_at(self, unscaled: Points, scale: Scale) -> pm.Array:
        """(points, features): what `encode` would give some rows at a scale."""
        features = np.zeros((len(unscaled.kinds), self.feature_count))
        self.fill(self.inputs.scaled(unscaled, scale), features)
        features[:, -1] = unscaled.kinds == self.inputs.own_kind
        return features

    def state(self) -> dict[str, Any]:
        return super().state() | self.scale._asdict()

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.scale = Scale(state["origin"].copy(), state["unit"].copy())

    def check(self) -> None:
        self.require((self.scale.unit > 0).all(), "unit")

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
