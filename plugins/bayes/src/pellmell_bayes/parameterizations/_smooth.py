"""What `rbf` and `fourier` share: dense features, and a basis for continuous actions."""

from abc import abstractmethod

import numpy as np

import pellmell as pm
from pellmell_bayes.parameterizations._inputs import (
    Inputs,
    Points,
    check_action_fields,
    correlated_root,
    low_and_span,
)

# The prior sd of the constant. A loose one would carry what is learned to states never seen.
_CONSTANT_PRIOR = 0.1


@pm.options
class SmoothOptions:
    correlation: float = pm.option(
        0.99, "The prior correlation between actions' weights.", at_least=0, below=1, examples=[0.0]
    )
    action_points: int | None = pm.option(
        None,
        "Gaussians along each continuous action field; unset, 5 for one field and 3 for more.",
        at_least=2,
        at_most=32,
        examples=[2],
    )


class Smooth(pm.Linear):
    """Features of about unit length, so that a row's value has a prior sd of about 1.

    The last feature is 1 on the scene's own row and 0 on the objects'.
    """

    options: SmoothOptions
    reads_motion = False

    def setup(self) -> None:
        check_action_fields(self.schema)
        self.inputs = Inputs(self.schema)
        self.scale = self.inputs.bounds
        fields = self.schema.action_fields
        points = self.options.action_points or (5 if len(fields) == 1 else 3)
        self._action_centres = self.schema.action_grid(points)
        self._action_spacing = low_and_span(fields)[1] / (points - 1)
        self.basis_count = len(self._action_centres)
        self.feature_count = self.place_features() + 1
        pm.check_memory("the weights", self.size, "use fewer features or action_points")
        self._indices = np.arange(self.feature_count, dtype=np.int32)[None]
        self._grid_basis = self.basis(self.grid)

    @abstractmethod
    def place_features(self) -> int:
        """Choose the features, and say how many there are."""

    @abstractmethod
    def fill(self, points: Points, features: pm.Array) -> None:
        """Write each row's features into an array of zeros, leaving the last column."""

    @property
    def size(self) -> int:
        return self.feature_count * self.basis_count

    def encode(self, scene: pm.Scene) -> pm.Features:
        rows = len(scene.objects) + 1
        features = np.zeros((rows, self.feature_count))
        self.fill(self.inputs.points(scene, self.scale), features)
        features[-1, -1] = 1.0
        return pm.Features(self._indices.repeat(rows, axis=0), features)

    def basis(self, actions: pm.Array) -> pm.Array:
        """One-hot, or Gaussians on a grid of continuous actions, scaled to sum to 1."""
        if self.schema.action_count:
            return super().basis(actions)
        gaps = (actions[:, None] - self._action_centres) / self._action_spacing
        bumps: pm.Array = np.exp(-(gaps * gaps).sum(axis=2))
        bumps /= bumps.sum(axis=1, keepdims=True)
        return bumps

    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        basis = self._grid_basis if actions is self.grid else self.basis(actions)
        weights = theta.reshape(*theta.shape[:-1], self.feature_count, self.basis_count)
        values: pm.Array = code.values @ weights @ basis.T
        return values

    def constant(self) -> pm.Array:
        theta = np.zeros(self.size)
        theta[-self.basis_count :] = 1.0
        return theta

    def prior_root(self) -> pm.Array:
        count = self.basis_count
        root = np.kron(np.eye(self.feature_count), correlated_root(count, self.options.correlation))
        root[-count:, -count:] = _CONSTANT_PRIOR * np.eye(count)
        return root
