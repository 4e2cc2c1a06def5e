"""The kinds that turn what is seen into tracked objects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pellmell._component import Component
from pellmell._records import Match, Recall, Step
from pellmell._schema import Action, Array, Field, Scene


class Sensor(Component, ABC):
    """What is in the picture? Only a task whose scenes are frames has one."""

    kind = "sensor"

    @property
    @abstractmethod
    def fields(self) -> Sequence[Field]:
        """The fields of the objects that it finds."""

    @abstractmethod
    def see(self, frame: Array, learn: bool) -> Array:
        """A row for each object in a frame of bytes. It learns from the frame only if told to."""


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


class Memory(Component, ABC):
    """What does one scene not reveal? A learner has one only if its spec names one."""

    kind = "memory"

    @property
    def fields(self) -> Sequence[Field]:
        """Columns that it adds to each object."""
        return ()

    @property
    def context_fields(self) -> Sequence[Field]:
        """Fields that it adds to the context."""
        return ()

    @abstractmethod
    def recall(
        self, before: Scene, action: Action | None, after: Scene, successor: Array
    ) -> Recall:
        """What to add to `after`. `before` has its earlier additions, and `successor` the pairs."""

    def learn(self, step: Step) -> None:
        """Learn from a step. A frozen agent never calls it."""
