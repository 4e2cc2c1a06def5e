"""The kinds that choose actions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pellmell._component import Component
from pellmell._errors import PellmellError
from pellmell._records import Choices, Forecast, Lessons, Step, View
from pellmell._schema import Action, Array, Scene

if TYPE_CHECKING:
    from pellmell._belief import Belief


class Fusion(Component, ABC):
    """What does the whole scene want?"""

    kind = "fusion"

    @abstractmethod
    def fuse(self, view: View, actions: Array, q: Array) -> Array:
        """One value per action from q, (rows, K). It draws no randomness."""

    def learn(self, step: Step, lessons: Lessons) -> None:
        """Learn from a step. A frozen agent never calls it."""


class Model(Component, ABC):
    """What will each object do, earn and risk? Only a learner with a `Planner` has one."""

    kind = "model"
    reads_motion = True

    @property
    def horizon(self) -> int:
        """How many steps ahead it is worth planning."""
        return 8

    @property
    def step_discount(self) -> float:
        """The discount of one step of a forecast."""
        return self.discount

    @abstractmethod
    def learn(self, step: Step, lessons: Lessons) -> None:
        """Learn from a step. A frozen agent never calls it."""

    @abstractmethod
    def predict(self, view: View, plans: Array) -> Forecast:
        """What follows each plan: (plans, steps) of actions, with one more axis if continuous."""

    def sketch(self, view: View, plan: Array) -> tuple[Array, Array]:
        """For a picture of one plan: the agent's route, and the objects' paths.

        They are (points, axes) and (objects, points, axes). Unless a model can tell the agent's
        moves from the objects' own, there is no route, and paths are as the agent will see them.
        """
        positions = self.predict(view, plan[None]).positions[0]
        return np.zeros((0, positions.shape[-1])), positions.swapaxes(0, 1)


class Planner(Fusion, ABC):
    """A fusion that searches over `self.model`, and does not read q."""

    usual_model: ClassVar[str]  # for a spec that names no model

    @property
    def traits(self) -> set[str]:
        return {"plans", *self.offers}

    @abstractmethod
    def search(self, view: View) -> tuple[Array, Array]:
        """Some plans with different legal first actions, and the value of each.

        The same view and state give the same answer, however often it is asked.
        """

    def explain(self, view: View) -> Array:
        """(rows, plans): each row's part in the value of each of the plans of `search`."""
        plans, _ = self.search(view)
        forecast, shares = self.model.predict(view, plans), np.zeros((view.rows, len(plans)))
        covered = np.arange(view.rows - 1) if forecast.objects is None else forecast.objects
        shares[np.append(covered, -1)] = forecast.shares(self.model.step_discount).T
        return shares

    def fuse(self, view: View, actions: Array, q: Array) -> Array:
        raise PellmellError("a planner values only the actions that it proposes: call `search`")


class Support(Component, ABC):
    """Which actions does the log say anything about? `fit` gives a learner one."""

    kind = "support"

    @abstractmethod
    def study(self, scenes: Sequence[Scene], actions: Array, merits: Array) -> None:
        """Learn from the actions that a log takes in its scenes.

        A merit is the rank of a step's episode among all by its reward, from 0 to 1 for the best.
        """

    @abstractmethod
    def allows(self, scene: Scene, actions: Array) -> Array:
        """A flag for each of some legal actions."""

    def release(self, steps: int) -> None:
        """The log, of so many steps, is over. Later steps are the agent's own."""

    def learn(self, step: Step) -> None:
        """Learn from a step. A frozen agent never calls it."""


class Explorer(Component, ABC):
    """What do we try?"""

    kind = "explorer"

    @abstractmethod
    def choose(self, choices: Choices, belief: "Belief", first: bool) -> Action:
        """Pick a legal action while learning. `first` is true at an episode's start."""

    def exploit(self, choices: Choices, belief: "Belief") -> Action:
        """Pick a legal action for a frozen agent."""
        return choices.best(self.rng)

    def learn(self, step: Step) -> None:
        """Learn from a step, chosen by it or not. A frozen agent never calls it."""
