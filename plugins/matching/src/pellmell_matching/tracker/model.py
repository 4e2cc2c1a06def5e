"""What the tracker knows, and what it expects from that.

A tracked row is the object's own columns; its heading, velocity and surprise along each axis;
and four counters. Velocity is the object's own move beyond its class's drift. Surprise is how
far from its prediction it was found.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from pellmell import Array
from pellmell_matching.compiled import inlined, loop

KIND_COLUMN, CARRY, CONFIRM, SMOOTH, SHRINK, GRID = range(6)  # settings
# Of an axis. Cells and pixels are both WHOLE numbers; FASTEST bounds the heading.
COLUMN, LOW, HIGH, WHOLE, CELLS, RADIUS, UNIT, FASTEST = range(8)
STILL, AGE, MISSED, DOUBT = range(-4, 0)  # a tracked row's last columns

# Running means for each kind. Lengths are in gate radii.
SPEED = 0  # of velocity . velocity
PERSISTENCE = 1  # of velocity . next move; their ratio is the momentum
SCATTER = 2  # of surprise . surprise, less the scene's common shift
GAIN = 3  # the share of a surprise that is believed
LASTS = 4  # a new object is seen again
SURVIVES = 5  # an old object is seen again
RETURNS = 6  # a lost object is back a frame later
RESTLESS = 7  # of surprise . surprise, whole and over a longer time
FIRST_HABITS = np.array([1e-9, 1e-9, 0.1, 1.0, 1.0, 0.5, 0.0, 0.03])

LONGEST_STILL, OLDEST, LEARNED_CARRY, CROWD = 6, 8, 3, 128
OFTEN_BACK = 0.12  # lost objects that return this often were only missed


class Model(NamedTuple):
    settings: Array
    axes: Array  # per position field
    classes: Array  # the column, low and levels of each field that makes a class
    drift: Array  # per class and action: the mean move along each axis, and a count
    habits: Array  # per kind
    ego: Array  # per context field: the summed shift that it gives each axis, and a count


@inlined
def kind_of(objects: Array, row: int, model: Model) -> int:
    column = model.settings[KIND_COLUMN]
    return int(objects[row, column]) if column >= 0 else 0


@njit(inline="always")  # only a function that is pasted in may return a view
def habits_of(objects: Array, row: int, model: Model) -> Array:
    kind, kinds = kind_of(objects, row, model), len(model.habits)
    habits: Array = model.habits[kind if 0 <= kind < kinds else kind % kinds]
    return habits


@inlined
def class_of(objects: Array, row: int, model: Model) -> int:
    index, classes = 0, model.classes
    for k in range(len(classes)):
        level = int(objects[row, classes[k, 0]]) - classes[k, 1]
        index = index * classes[k, 2] + min(level, classes[k, 2] - 1)
    return index


@inlined
def momentum(habits: Array, model: Model) -> float:
    """On a grid it is all or nothing: the likeliest cell matters, not the mean."""
    share = min(1.0, max(0.0, habits[PERSISTENCE] / (habits[SPEED] + 1e-30)))
    return float(share > 0.5 if model.axes[0, CELLS] else share)


@inlined
def misses_evident(habits: Array) -> bool:
    return bool(habits[RETURNS] > OFTEN_BACK and habits[SURVIVES] > 0.4)


@inlined
def carry_frames(habits: Array, model: Model) -> int:
    frames: int = model.settings[CARRY]
    return frames if frames >= 0 else LEARNED_CARRY * misses_evident(habits)


@inlined
def clip(value: float, most: float) -> float:
    return min(most, max(-most, value))


@inlined
def anchor(axis: int, model: Model) -> int:
    """The context field that positions along an axis are relative to, or -1."""
    found, strongest, ego = -1, -0.5, model.ego
    for field in range(len(ego)):
        if ego[field, axis] < strongest * ego[field, -1]:
            found, strongest = field, ego[field, axis] / ego[field, -1]
    return found


@loop
def predict(
    old: Array, old_context: Array, new_context: Array, action: int, model: Model,
    shift: Array, expected: Array,
) -> None:  # fmt: skip
    """Fill in the shift from the agent's own move, and where each object is expected, in radii."""
    axes, count = model.axes, len(model.axes)
    for k in range(count):
        field = anchor(k, model)
        shift[k] = old_context[field] - new_context[field] if field >= 0 else 0.0
    for i in range(len(old)):
        group, kept = class_of(old, i, model), momentum(habits_of(old, i, model), model)
        for k in range(count):
            move = shift[k] + model.drift[group, action, k] + kept * old[i, STILL - 2 * count + k]
            expected[i, k] = (old[i, int(axes[k, COLUMN])] + move) / axes[k, RADIUS]


@loop
def common_shift(expected: Array, seen: Array, successor: Array, leader: Array) -> None:
    """Fill in the surprise that most pairs share exactly, if any: the mouse has hit a wall."""
    lead = backers = pairs = 0
    for counting in (False, True):  # Boyer and Moore's majority vote, then its count
        for i in range(len(expected)):
            if successor[i] >= 0:
                apart = 0.0
                for k in range(len(leader)):
                    if lead == 0 and not counting:
                        leader[k] = seen[successor[i], k] - expected[i, k]
                    apart += (seen[successor[i], k] - expected[i, k] - leader[k]) ** 2
                if counting:
                    pairs, backers = pairs + 1, backers + (apart < 0.01)
                else:
                    lead += 1 if apart < 0.01 else -1
    if backers < 3 or 2 * backers <= pairs:
        leader[:] = 0
