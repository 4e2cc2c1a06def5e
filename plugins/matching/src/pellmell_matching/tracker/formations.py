"""Pairing on a grid when the detector leaves holes.

A row of bricks with one missed and another back looks much like a row that has moved, and least
cost cannot tell which. So each kind takes a step as a whole only if that explains nearly all of
it that is seen, and an object does not leave neighbours that have kept their places.
"""

import numpy as np

from pellmell import Array
from pellmell_matching.assignment import assign, same_cells
from pellmell_matching.compiled import allocating, inlined, loop
from pellmell_matching.tracker.model import (
    COLUMN,
    CROWD,
    RADIUS,
    SCATTER,
    SHRINK,
    STILL,
    Model,
    habits_of,
    kind_of,
    misses_evident,
)  # fmt: skip
from pellmell_matching.tracker.pairing import place


@loop
def needed(old: Array, new: Array, model: Model) -> bool:
    """Are a quarter of the objects in formations that have holes?"""
    if not model.settings[SHRINK] or max(len(old), len(new)) > CROWD:
        return False
    members = 0
    for i in range(len(old)):
        neighbours = 0
        for other in range(len(old) if misses_evident(habits_of(old, i, model)) else 0):
            neighbours += _side_by_side(old, i, other, model)
        members += neighbours > 1
        if 4 * members > len(old):
            return True
    return False


@allocating
def pair(
    old: Array, expected: Array, new: Array, model: Model, points: Array, integers: Array,
    successor: Array, shifted: Array,
) -> None:  # fmt: skip
    """Fill in the successors, and where its kind's step would put each old object."""
    seen, cells, groups = points[: len(new)], model.axes[:, RADIUS], len(model.habits)
    kinds, new_kinds = np.empty(len(old), np.int64), np.empty(len(new), np.int64)
    place(new, model, seen, new_kinds)
    place(old, model, shifted, kinds)
    tallies = np.zeros((5, groups), np.int64)
    shown, found, most, best, tried = tallies[0], tallies[1], tallies[2], tallies[3], tallies[4]
    for kind in new_kinds:
        shown[kind % groups] += 1
    for step in range(2 * len(cells) + 1):
        tried[:], found[:] = step, 0
        _take_steps(expected, kinds, tried, cells, shifted)
        misses = same_cells(shifted, kinds, seen, new_kinds, cells, 1.0, integers, successor)
        if len(old) - misses == len(new):
            return
        for i, kind in enumerate(kinds):
            found[kind % groups] += successor[i] >= 0
        for group in range(groups):
            if step == 0 or found[group] >= max(most[group] + 1, 3, 0.9 * shown[group]):
                most[group], best[group] = found[group], step
    _take_steps(expected, kinds, best, cells, shifted)
    same_cells(shifted, kinds, seen, new_kinds, cells, 1.0, integers, successor)

    reaches, scatter = np.empty(len(old)), np.empty(len(old))
    for i in range(len(old)):
        settled = 0
        for other in range(len(old) if successor[i] < 0 else 0):
            if successor[other] >= 0 and old[other, STILL] == old[i, STILL]:
                settled += _side_by_side(old, i, other, model)
        reaches[i] = 0.1 if settled > 1 else 1.0
        scatter[i] = 4 * habits_of(old, i, model)[SCATTER] + 1e-4
    assign(shifted, kinds, seen, new_kinds, reaches, scatter, successor)


@loop
def _take_steps(expected: Array, kinds: Array, steps: Array, cells: Array, shifted: Array) -> None:
    """Step 0 stays; steps 2k + 1 and 2k + 2 go a cell up and down axis k."""
    for i, kind in enumerate(kinds):
        step = steps[kind % len(steps)]
        for k in range(len(cells)):
            move = (step == 2 * k + 1) - (step == 2 * k + 2)
            shifted[i, k] = np.rint(expected[i, k] * cells[k] + move) / cells[k]


@inlined
def _side_by_side(objects: Array, row: int, other: int, model: Model) -> bool:
    apart = 0.0
    for k in range(len(model.axes)):
        column = int(model.axes[k, COLUMN])
        apart += (objects[row, column] - objects[other, column]) ** 2
    return 0 < apart < 2.5 and kind_of(objects, row, model) == kind_of(objects, other, model)
