"""The kinds that stand outside a learner."""

from abc import ABC, abstractmethod

from pellmell._component import Component
from pellmell._records import Outcome, Truth
from pellmell._schema import Action, Scene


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


class Wrapper(Environment, ABC):
    """An environment in front of another, which is `self.world` by the time of `setup`."""

    kind = "wrapper"
    world: Environment
