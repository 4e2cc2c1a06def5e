"""The kinds that stand outside a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from pellmell._component import Component
from pellmell._records import Outcome, Truth
from pellmell._schema import Action, Array, Scene


class Environment(Component, ABC):
    """What happened? It sets `self.schema` in `setup`."""

    kind = "environment"
    baselines: Sequence[str] = ()  # the policies of its own that `baseline` knows
    action_names: Sequence[str] = ()  # of the discrete actions, for pictures and reports

    @abstractmethod
    def reset(self, seed: int) -> Scene:
        """Start an episode. The seed and the actions decide everything that follows."""

    @abstractmethod
    def step(self, action: Action) -> Outcome: ...

    def reset_all(self, seed: int) -> dict[Any, Scene]:
        """The first scene of each stream, by any key. Only one with several streams defines it."""
        return {0: self.reset(seed)}

    def step_all(
        self, actions: Mapping[Any, Action]
    ) -> tuple[dict[Any, Outcome], dict[Any, Scene]]:
        """The outcome of each action, and the first scene of any episode that has just begun.

        A stream that is given no action is of no more interest until the next reset.
        """
        return {0: self.step(actions[0])}, {}

    def truth(self) -> Truth:
        """The true identities and earners, where it offers "truth"."""
        raise NotImplementedError

    def reference(self) -> Action:
        """The action of a policy that knows the rules, where it offers "reference"."""
        raise NotImplementedError

    def baseline(self, name: str) -> Action:
        """The action that one of its `baselines` would take now."""
        raise NotImplementedError

    def readings(self) -> dict[str, float]:
        """Numbers about the episode so far, such as whether it has succeeded.

        An evaluation averages each one's last value over the episodes that give it.
        """
        return {}

    def readings_of(self, key: Any) -> dict[str, float]:
        """The `readings` of one stream."""
        return self.readings()

    def picture(self) -> Array | None:
        """How the latest frame looks to people, (height, width, 3), if the frame is not that."""
        return None

    def close(self) -> None:
        """Let go of whatever it holds outside the process."""


class Wrapper(Environment, ABC):
    """An environment in front of another, which is `self.world` by the time of `setup`."""

    kind = "wrapper"
    world: Environment
