"""Which expected object is which seen one. Positions are in gate radii."""

import numpy as np

from pellmell import Array
from pellmell_matching.assignment import assign, same_cells
from pellmell_matching.compiled import allocating, loop
from pellmell_matching.tracker.model import (
    AGE,
    COLUMN,
    CROWD,
    GRID,
    RADIUS,
    RESTLESS,
    SCATTER,
    SHRINK,
    Model,
    common_shift,
    habits_of,
    kind_of,
    misses_evident,
)  # fmt: skip


@loop
def _reach(points: Array, model: Model) -> float:
    """The gate. An unset one shrinks in a crowd, to a few times the spacing."""
    if not model.settings[SHRINK] or len(points) <= CROWD:
        return 1.0
    width, height = _extent(points, 0), _extent(points, min(1, points.shape[1] - 1))
    area = width * height if points.shape[1] > 1 else 0.0
    spacing = max(np.sqrt(area / len(points)), max(width, height) / len(points))
    return float(min(1.0, 2.5 * spacing)) if spacing > 0 else 1.0


@loop
def _extent(points: Array, axis: int) -> float:
    low = high = points[0, axis]
    for row in range(len(points)):
        low, high = min(low, points[row, axis]), max(high, points[row, axis])
    return float(high - low)


@loop
def place(objects: Array, model: Model, points: Array, kinds: Array) -> None:
    """Fill in each object's position and kind."""
    for row in range(len(objects)):
        kinds[row] = kind_of(objects, row, model)
        for k in range(len(model.axes)):
            points[row, k] = objects[row, int(model.axes[k, COLUMN])] / model.axes[k, RADIUS]


@loop
def pair(
    old: Array, expected: Array, new: Array, model: Model, points: Array, integers: Array,
    successor: Array, shifted: Array,
) -> None:  # fmt: skip
    """Fill in the successors, and where the scene's common shift would put each old object."""
    seen, before = points[: len(new)], shifted
    kinds, new_kinds = integers[: len(old)], integers[len(old) : len(old) + len(new)]
    table, cells = integers[len(old) + len(new) :], model.axes[:, RADIUS]
    place(new, model, seen, new_kinds)
    place(old, model, before, kinds)
    reach, spare, misses = _reach(seen, model), max(0, len(old) - len(new)), len(old)
    if model.settings[GRID]:  # often everything is just where it was expected, or else has stayed
        misses = same_cells(expected, kinds, seen, new_kinds, cells, reach, table, successor)
        if 2 * misses > len(old) + spare and len(old) == len(new) > 2:
            moved = same_cells(before, kinds, seen, new_kinds, cells, reach, table, successor)
            if not moved and _within(before, expected, reach):
                return
            misses = len(old)
    for i in range(len(old)):
        for k in range(len(cells)):
            shifted[i, k] = expected[i, k]
    if misses > spare or not model.settings[GRID]:
        _assign(old, shifted, kinds, seen, new_kinds, reach, misses, model, successor)


@loop
def _within(points: Array, others: Array, reach: float) -> bool:
    for row in range(len(points)):
        apart = 0.0
        for k in range(points.shape[1]):
            apart += (points[row, k] - others[row, k]) ** 2
        if apart > reach**2:
            return False
    return True


@allocating
def _assign(
    old: Array, expected: Array, kinds: Array, seen: Array, new_kinds: Array,
    reach: float, misses: int, model: Model, successor: Array,
) -> None:  # fmt: skip
    """Squared cost comes first, which a common shift cannot fool; then heavy tails, without it.

    Where `successor` has only a few `misses`, its pairs may stand. `expected` is shifted in place.
    """
    reaches, scatter = np.full(len(old), reach), np.empty(len(old))
    for i in range(len(old)):
        habits = habits_of(old, i, model)
        scatter[i] = 4 * habits[SCATTER] + 1e-4 * reach**2
        if model.settings[SHRINK] and misses_evident(habits) and habits[RESTLESS] < 0.003:
            reaches[i] = min(reach, 0.25)  # being missed is likelier than a move out of character
    if misses <= max(3, len(old) // 16) and 3 * misses < len(old):
        assign(expected, kinds, seen, new_kinds, reaches, scatter, successor)
        # One lost and another new may be the two ends of a row that has shifted.
        pairs = 0
        for j in successor:
            pairs += j >= 0
        if pairs == min(len(old), len(seen)):
            return
    successor[:], common = -1, np.empty(len(model.axes))
    assign(
        expected, kinds, seen, new_kinds, np.full(len(old), reach), np.zeros(len(old)), successor
    )
    common_shift(expected, seen, successor, common)
    for i in range(len(old)):
        for k in range(len(common) if reaches[i] == reach else 0):
            expected[i, k] += common[k]
    successor[:] = -1
    assign(expected, kinds, seen, new_kinds, reaches, scatter, successor)


@loop
def against_the_flow(
    old: Array, expected: Array, shift: Array, new: Array, model: Model, successor: Array
) -> None:
    """Look again for each new object that did not drift with its class, round where it was.

    Otherwise the first traffic seen would set the drift, and hide the oncoming traffic for good.
    """
    for i in range(len(old)):
        if successor[i] < 0 and old[i, AGE] == 0:
            drift = 0.0
            for k in range(len(shift)):
                position = old[i, int(model.axes[k, COLUMN])] + shift[k]
                drift += (expected[i, k] - position / model.axes[k, RADIUS]) ** 2
            if drift > 0.25**2:  # with less, the first look covered most of this gate
                _look_again(old, shift, new, model, successor)
                return


@allocating
def _look_again(old: Array, shift: Array, new: Array, model: Model, successor: Array) -> None:
    before, seen = np.empty((len(old), len(shift))), np.empty((len(new), len(shift)))
    kinds, new_kinds = np.empty(len(old), np.int64), np.empty(len(new), np.int64)
    place(old, model, before, kinds)
    place(new, model, seen, new_kinds)
    reaches = np.full(len(old), _reach(seen, model))
    for i in range(len(old)):
        reaches[i] *= old[i, AGE] == 0
        for k in range(len(shift)):
            before[i, k] += shift[k] / model.axes[k, RADIUS]
    assign(before, kinds, seen, new_kinds, reaches, np.zeros(len(old)), successor)
