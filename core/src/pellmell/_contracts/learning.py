"""The kinds that learn values."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pellmell._component import Component
from pellmell._records import Features, Lessons, Step, View
from pellmell._schema import Action, Array, Field, Scene

if TYPE_CHECKING:
    from pellmell._belief import Belief


class Attributor(Component, ABC):
    """Who earned the reward?"""

    kind = "attributor"

    @abstractmethod
    def attribute(self, step: Step, belief: "Belief") -> Lessons:
        """Split a step into lessons. It also decides what termination means for each."""


class Parameterization(Component, ABC):
    """What shape has q? The filter owns the parameters."""

    kind = "parameterization"
    reads_motion = True
    stand_in: ClassVar[str | None] = None  # takes its place if a later layer's filter does not fit

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of parameters, p."""

    def prior(self) -> Array:
        """The parameters before any learning, (p,)."""
        return np.zeros(self.size)

    def prior_root(self) -> Array:
        """A (p, p) factor L of the prior covariance L L'."""
        return np.eye(self.size)

    @property
    def fields(self) -> Sequence[Field]:
        """The notes that `annotate` appends to each object."""
        return ()

    @property
    def context_fields(self) -> Sequence[Field]:
        """The notes that `annotate` appends to the context."""
        return ()

    def annotate(
        self, before: Scene, action: Action | None, successor: Array, scene: Scene
    ) -> Scene:
        """Append what `encode` needs to know of the episode so far. `before` has its notes."""
        return scene

    def revise(self, step: Step) -> bool:
        """Learn how to see, where it offers "revises". True if `encode` has just changed."""
        return False

    def own_row(self, scene: Scene) -> int | None:
        """The object that it takes for the agent, if any."""
        return None

    def encode(self, scene: Scene) -> Any:
        """Whatever `values` needs of a scene. It is computed once for each."""
        return scene

    def actions(self, theta: Array, code: Any) -> Array:
        """The candidate actions in a scene."""
        return self.grid

    @abstractmethod
    def values(self, theta: Array, code: Any, actions: Array) -> Array:
        """q for each row and action: theta (..., p) gives (..., rows, K)."""

    @cached_property
    def grid(self) -> Array:
        """All discrete actions, or an even grid of about 21 continuous ones, 3 or more a field."""
        fields = len(self.schema.action_fields) or 1
        return self.schema.action_grid(max(3, round(21 ** (1 / fields)) | 1))


class Linear(Parameterization):
    """q(row, a) = features(row)' W basis(a), where W is theta as a (features, basis) matrix.

    Every subclass has the trait "linear", whatever its `offers`.
    """

    feature_count: int

    @property
    def traits(self) -> set[str]:
        return {"linear", "features", *self.offers}

    @property
    def needs(self) -> Collection[str]:
        return ("schema:discrete-actions",)

    @property
    def size(self) -> int:
        return self.feature_count * self.basis(self.grid[:1]).size

    @abstractmethod
    def encode(self, scene: Scene) -> Features: ...

    def basis(self, actions: Array) -> Array:
        """(K, B) features of actions. Discrete ones are one-hot, and may share a last 1."""
        one_hot: Array = actions[:, None] == self.grid
        return one_hot.astype(np.float64)

    def constant(self) -> Array:
        """Parameters that give every scene the value 1, where it offers "constant"."""
        raise NotImplementedError

    def values(self, theta: Array, code: Features, actions: Array) -> Array:
        weights = theta.reshape(*theta.shape[:-1], self.feature_count, -1)
        per_basis = code.values[:, None, :] @ weights.take(code.indices, axis=-2)
        values: Array = per_basis[..., 0, :] @ self.basis(actions).T
        return values


class Filter(Component, ABC):
    """What do the lessons say about the parameters? It keeps its estimate in `self.mean`."""

    kind = "filter"
    mean: Array
    gap: float = 0.0
    """Set it if `mean` widens each action's shortfall from the best by 1 / (1 - gap), as advantage
    learning does. A stream's `values` and `explain` then narrow it again."""

    @abstractmethod
    def update(self, step: Step, lessons: Lessons, belief: "Belief") -> None: ...

    def relearn(self) -> None:
        """Start again from stored scenes, since the parameterization has revised its encoding."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator) -> Array:
        """Parameters drawn from the belief, where it offers "spread"."""
        raise NotImplementedError

    def guess(self, rng: np.random.Generator) -> Array:
        """Parameters to explore with: a `sample`, unless the filter has a better draw for that."""
        return self.sample(rng)

    def spread(self, view: View, actions: Array) -> Array:
        """The standard deviation of each action's summed value, where it offers "spread"."""
        raise NotImplementedError
