"""The seven kinds of component. A plugin subclasses one and fills in its abstract methods."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pellmell._component import Component
from pellmell._records import Choices, Features, Lessons, Match, Outcome, Step, Truth, View
from pellmell._schema import Action, Array, Field, Scene

if TYPE_CHECKING:
    from pellmell._belief import Belief

CONTRACT = 1  # raised whenever a change here would break a plugin


class Environment(Component, ABC):
    """What happened? It sets `self.schema` in `setup`."""

    kind = "environment"

    @abstractmethod
    def reset(self, seed: int) -> Scene:
        """Start an episode. The seed and the actions decide everything that follows."""

    @abstractmethod
    def step(self, action: Action) -> Outcome: ...

    def truth(self) -> Truth:
        """The true identities and earners, where it offers "truth"."""
        raise NotImplementedError

    def reference(self) -> Action:
        """The action of a policy that knows the rules, where it offers "reference"."""
        raise NotImplementedError

    def readings(self) -> dict[str, float]:
        """Numbers about the latest step, such as a speed, that an evaluation averages."""
        return {}

    def close(self) -> None:
        """Let go of whatever it holds outside the process."""


class Matcher(Component, ABC):
    """Which object became which?"""

    kind = "matcher"

    @property
    def fields(self) -> Sequence[Field]:
        """The columns it adds to each object."""
        return ()

    @abstractmethod
    def match(self, before: Scene, action: Action, after: Scene) -> Match:
        """Pair the objects. At an episode's start `before` is empty and `action` is None."""

    def learn(self, step: Step) -> None:
        """Learn from a step. A frozen agent never calls it."""


class Attributor(Component, ABC):
    """Who earned the reward?"""

    kind = "attributor"

    @abstractmethod
    def attribute(self, step: Step, belief: "Belief") -> Lessons:
        """Split a step into lessons. It also decides what termination means for each."""


class Parameterization(Component, ABC):
    """What shape has q? It holds no learned state: the filter owns the parameters."""

    kind = "parameterization"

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
    """q(row, a) = features(row)' W basis(a), where W is theta as a (features, basis) matrix."""

    feature_count: int

    @property
    def offers(self) -> Collection[str]:
        return ("linear", "rowwise")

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

    @abstractmethod
    def update(self, step: Step, lessons: Lessons, belief: "Belief") -> None: ...

    def sample(self, rng: np.random.Generator) -> Array:
        """Parameters drawn from the belief, where it offers "spread"."""
        raise NotImplementedError

    def spread(self, view: View, actions: Array) -> Array:
        """The standard deviation of each action's summed value, where it offers "spread"."""
        raise NotImplementedError


class Fusion(Component, ABC):
    """What does the whole scene want?"""

    kind = "fusion"

    @abstractmethod
    def fuse(self, view: View, actions: Array, q: Array) -> Array:
        """One value per action from q, (rows, K). It draws no randomness."""

    def learn(self, step: Step, lessons: Lessons) -> None:
        """Learn from a step. A frozen agent never calls it."""


class Explorer(Component, ABC):
    """What do we try?"""

    kind = "explorer"

    @abstractmethod
    def choose(self, choices: Choices, belief: "Belief", first: bool) -> Action:
        """Pick an action. `first` is true at an episode's start."""

    def learn(self, step: Step) -> None:
        """Learn from a step, chosen by it or not. A frozen agent never calls it."""


KINDS: dict[str, type[Component]] = {
    base.kind: base
    for base in (Environment, Matcher, Attributor, Parameterization, Filter, Fusion, Explorer)
}
