"""What the stages hand to each other.

A scene's *rows* are its n objects and then one row of its own. That row covers the empty scene,
tasks that are all context, and reward that belongs to no object.

Read a record's fields by name: it may gain more.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pellmell._schema import Action, Array, Scene
from pellmell.jit import Floats, Floats2, Indices2, Ints


class Outcome(NamedTuple):
    """An environment's answer to an action, in the order that `Agent.observe` takes it."""

    scene: Scene
    reward: ArrayLike  # a number, or a vector in any order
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
    doubt: Array | None = None  # per tracked object, whether it may not be real


class Recall(NamedTuple):
    """What a memory adds to a tracked scene. None adds nothing."""

    context: Array | None = None  # the values of its `context_fields`
    objects: Array | None = None  # those out of sight, with the tracked scene's columns
    columns: Array | None = None  # its `fields`, for the tracked objects and then for `objects`
    successor: Array | None = None  # per old object, its index among all the new ones or -1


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
    rewarded: bool = True  # false if a frozen policy was not told the reward, which then reads 0


class Lessons(NamedTuple):
    """Bellman equations over groups of rows. Lesson k says

    reward[k] = sum of q(x, action) over rows before - discount * sum of q(y, next) over rows after
    """

    before: Ints  # per old row, its lesson or -1
    after: Ints  # per new row, its lesson or -1
    reward: Floats  # per lesson

    def earned(self) -> Array:
        """Per old row, its lesson's reward; 0 if it has none."""
        return np.append(self.reward, 0.0).take(self.before)


class Features(NamedTuple):
    """The code of a linear parameterization: per row, some features' indices and values."""

    indices: Indices2  # (rows, width), int32
    values: Floats2  # (rows, width), float64

    def dense(self, count: int) -> Array:
        """The same as a (rows, count) matrix."""
        rows = len(self.indices)
        flat = (self.indices + count * np.arange(rows)[:, None]).ravel()
        return np.bincount(flat, self.values.ravel(), rows * count).reshape(rows, count)


class Forecast(NamedTuple):
    """What a model expects of each row under each of some plans, step by step.

    A step's rewards and hazards are for an episode that has lasted until then.
    """

    positions: Array  # (plans, steps, objects, axes), after each step; NaN once it has gone
    rewards: Array  # (plans, steps, rows)
    hazards: Array  # (plans, steps, rows): the chance that this row ends the episode there
    outlook: Array  # (plans, rows): the value of what follows the last step
    objects: Array | None = None  # which of the scene's objects it covers, if not all in order

    def shares(self, discount: float) -> Array:
        """(plans, rows): each row's part in a plan's expected discounted return.

        The scene's own row has what it would earn alone. An object has what it earns, less what
        the own row loses when that object ends the episode.
        """
        surviving = 1 - self.hazards
        going_on = discount * surviving.prod(axis=2)
        weights = np.cumprod(np.pad(going_on, ((0, 0), (1, 0)), constant_values=1), axis=1)
        shares: Array = np.einsum("ps,psr->pr", weights[:, :-1], self.rewards)
        shares += weights[:, -1:] * self.outlook
        alone, hazards = self.outlook[:, -1], self.hazards[..., :-1]
        blame = hazards / np.maximum(hazards.sum(axis=2, keepdims=True), np.finfo(float).tiny)
        for step in reversed(range(going_on.shape[1])):
            kept = discount * surviving[:, step, -1]
            lost = weights[:, step] * (kept - going_on[:, step]) * alone
            shares[:, :-1] -= blame[:, step] * lost[:, None]
            alone = self.rewards[:, step, -1] + kept * alone
        shares[:, -1] = alone
        return shares


class Choices(NamedTuple):
    """The legal candidate actions in a scene, and their fused values."""

    view: View
    actions: Array  # (K,) if discrete, else (K, action fields)
    values: Array  # (K,)

    def action(self, index: int) -> Action:
        """The action at a place in `actions`. Under a mask, the two numbers differ."""
        actions = self.actions
        return int(actions.item(index)) if actions.ndim == 1 else np.array(actions[index], float)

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
            actions = self.actions.tolist()  # a support may have left it out
            return action in actions and values[actions.index(action)] == max(values)
        return bool((self.actions[self.values == max(values)] == action).all(axis=1).any())
