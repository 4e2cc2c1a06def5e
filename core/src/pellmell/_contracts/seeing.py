"""The kinds that turn what is seen into tracked objects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pellmell._component import Component
from pellmell._records import Match, Step
from pellmell._schema import Action, Field, Scene


class Matcher(Component, ABC):
    """Which object became which?"""

    kind = "matcher"

    @property
    def fields(self) -> Sequence[Field]:
        """Columns of its own that it adds to each object, for the learner to see."""
        return ()

    @abstractmethod
    def match(self, before: Scene, action: Action | None, after: Scene) -> Match:
        """Pair the objects. At an episode's start `before` is empty and `action` is None."""

    def learn(self, step: Step) -> None:
        """Learn from a step. A frozen agent never calls it."""
