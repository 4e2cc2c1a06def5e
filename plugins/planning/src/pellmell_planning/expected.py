"""A matcher that looks for each object where the learner's model expects it."""

from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import pellmell as pm
from pellmell_planning.contact.layout import position_columns

_TURNS = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 37))
_FEWEST_TO_TURN = 3
_POOR = 0.1  # a squared miss, as a share of the squared distance to the next candidate
_BETTER = 0.5  # what a turn must reduce the mean miss to
_MOST_FOLLOWED = 48


class Expecting(Protocol):
    """A model that offers "expects"."""

    def expect(
        self, before: pm.Scene, action: pm.Action, after: pm.Scene
    ) -> tuple[pm.Array, pm.Array, pm.Array]:
        """The old objects that are worth following, where each should be, and its gate."""


class Expected(pm.Matcher):
    """Pair objects of one kind by their least total squared distance from the model's prediction.

    The model knows how the robot's action shifts and turns the scene, so objects are followed
    even when a turn sweeps them past each other. Without a model that offers "expects", it looks
    for the nearest objects where they were.
    """

    @pm.options
    class Options:
        carry: int = pm.option(
            3, "Steps for which a missed object is kept.", at_least=0, at_most=100, examples=(0,)
        )

    options: Options
    offers = ("follows-few",)

    @property
    def fields(self) -> Sequence[pm.Field]:
        return [pm.Field("unseen", 0, self.options.carry, "doubt", integer=True)]

    def setup(self) -> None:
        self._positions, self._kind = position_columns(self.schema), self.schema.columns("kind")

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        successor, count = np.full(len(before.objects), -1), len(after.objects)
        tracked = np.zeros((count, after.objects.shape[1] + 1))
        tracked[:, :-1] = after.objects
        if action is None or not len(before.objects):
            return pm.Match(successor, tracked)
        rows, expected, gates = self._expect(before, action, after)
        old, new = self._pairs(before.objects[rows], expected, gates, after.objects)
        successor[rows[old]] = new
        if len(old) < len(rows):
            missed = (successor[rows] < 0) & (before.objects[rows, -1] < self.options.carry)
            carried = before.objects[rows[missed]]
            carried[:, self._positions], carried[:, -1] = expected[missed], carried[:, -1] + 1
            successor[rows[missed]] = count + np.arange(len(carried))
            tracked = np.concatenate([tracked, carried])
        return pm.Match(successor, tracked)

    def _expect(
        self, before: pm.Scene, action: pm.Action, after: pm.Scene
    ) -> tuple[pm.Array, pm.Array, pm.Array]:
        if hasattr(self, "model") and "expects" in self.model.offers:
            return cast(Expecting, self.model).expect(before, action, after)
        places = before.objects[:, self._positions]
        rows = np.argsort(np.linalg.norm(places, axis=1), kind="stable")[:_MOST_FOLLOWED]
        return rows, places[rows], np.full(len(rows), np.inf)

    def _pairs(
        self, old: pm.Array, expected: pm.Array, gates: pm.Array, new: pm.Array
    ) -> tuple[pm.Array, pm.Array]:
        places = new.take(self._positions, axis=1)
        costs = _squared_misses(expected, places)
        # Leaving an object unpaired costs its gate. With no gate, any pair is better than none.
        gains = np.minimum(costs - np.minimum(gates**2, 2 * costs.max(initial=1))[:, None], 0)
        for column in self._kind:
            gains *= old[:, column, None] == new[:, column]
        rows, columns = linear_sum_assignment(gains)
        paired = gains[rows, columns] < 0
        return rows[paired], columns[paired]


def _squared_misses(expected: pm.Array, places: pm.Array) -> pm.Array:
    """(expected, places). Where the scene as a whole fits poorly, try it turned about the robot.

    A model learns of turns from pairs, so its first pairs must be found without its help.
    """
    costs = cdist(expected, places, "sqeuclidean")
    if places.shape[1] != 2 or min(costs.shape) < _FEWEST_TO_TURN:
        return costs
    nearest = np.partition(costs, 1, axis=1)
    if 2 * np.count_nonzero(nearest[:, 0] > _POOR * nearest[:, 1]) < len(costs):
        return costs
    points, targets = (array[:, 0] + 1j * array[:, 1] for array in (expected, places))
    targets = targets[np.argsort(np.abs(targets))[: 2 * len(points)]]
    misses = np.abs(_TURNS[:, None, None] * points[:, None] - targets).min(axis=2).mean(axis=1)
    if misses.min() >= _BETTER * np.sqrt(nearest[:, 0]).mean():
        return costs
    turned = _TURNS[misses.argmin()] * points
    return cdist(np.column_stack([turned.real, turned.imag]), places, "sqeuclidean")
