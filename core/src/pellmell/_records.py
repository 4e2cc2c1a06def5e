"""What the stages hand to each other.

A scene's *rows* are its n objects and then one row of its own. That row covers the empty scene,
tasks that are all context, and reward that belongs to no object.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pellmell._schema import Action, Array, Scene

Record = TypeVar("Record", bound=tuple[Any, ...])


def maker(record: type[Record]) -> Callable[[tuple[Any, ...]], Record]:
    """Builds a record from a tuple of all its fields, in half the time: the loop makes many."""
    return partial(tuple.__new__, record)


class Outcome(NamedTuple):
    """An environment's answer to an action, in the order that `Agent.observe` takes it."""

    scene: Scene
    reward: Any  # a number, or a vector in any order
    terminated: bool = False
    truncated: bool = False


class Truth(NamedTuple):
    """What a world knows of its latest step. It is for scoring: no learner sees it."""

    identities: Array  # per object of the latest scene; -1 if it is not real
    earners: Array  # the identities of the objects that caused a reward


class Match(NamedTuple):
    """Which object became which.

    `tracked` is the new scene as the matcher believes it: the given objects in their order, then
    any it carries forward; the schema's columns, then the matcher's `fields`. None leaves the
    scene as it is.
    """

    successor: Array  # per old object, its new index or -1
    tracked: Array | None = None


class View(NamedTuple):
    """A scene sorted, tracked and encoded once."""

    scene: Scene
    code: Any  # from `Parameterization.encode`

    @property
    def rows(self) -> int:
        return len(self.scene.objects) + 1


class Step(NamedTuple):
    """One transition."""

    before: View
    action: Action
    after: View
    successor: Array
    reward: float  # the total
    rewards: Array  # the same as a sorted vector
    terminated: bool = False
    truncated: bool = False
    first: bool = False  # of its episode
    greedy: bool = True  # the action had the best fused value


class Lessons(NamedTuple):
    """Bellman equations over groups of rows. Lesson k says

    reward[k] = sum of q(x, action) over rows before - discount * sum of q(y, next) over rows after
    """

    before: Array  # per old row, its lesson or -1
    after: Array  # per new row, its lesson or -1
    reward: Array  # per lesson

    def earned(self) -> Array:
        """Per old row, its lesson's reward; 0 if it has none."""
        return np.append(self.reward, 0.0).take(self.before)


class Features(NamedTuple):
    """The code of a linear parameterization: per row, some features' indices and values."""

    indices: Array  # (rows, width), int32
    values: Array  # (rows, width), float64

    def dense(self, count: int) -> Array:
        """The same as a (rows, count) matrix."""
        rows = len(self.indices)
        flat = (self.indices + count * np.arange(rows)[:, None]).ravel()
        return np.bincount(flat, self.values.ravel(), rows * count).reshape(rows, count)


class Choices(NamedTuple):
    """The candidate actions in a scene, and their fused values."""

    view: View
    actions: Array  # (K,) if discrete, else (K, action fields)
    values: Array  # (K,)

    def action(self, index: int) -> Action:
        return index if self.actions.ndim == 1 else self.actions[index].copy()

    def best(self, rng: np.random.Generator) -> Action:
        """The action of highest value. Ties break at random."""
        values = self.values.tolist()
        top = max(values)
        if values.count(top) == 1:
            return self.action(values.index(top))
        tied = [index for index, value in enumerate(values) if value == top]
        return self.action(tied[int(rng.random() * len(tied))])

    def is_best(self, action: Action) -> bool:
        values = self.values.tolist()
        if self.actions.ndim == 1:
            return bool(values[action] == max(values))
        return bool((self.actions[self.values == max(values)] == action).all(axis=1).any())
