"""Features of how many objects of a kind stand still, such as the cells of a gauge or a wall.

A sum over the objects cannot tell that a gauge is nearly empty, or that the last brick is left.
"""

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.egocentric.columns import (
    ABSENT,
    KIND_SLOTS,
    LONG_STILL,
    MOST_AXES,
    Columns,
    kind_slot,
)
from pellmell_learner.egocentric.keys import extended

KEYS = 1 + 2 * MOST_AXES


@jit.inline
def take(objects: pm.Array, at: Columns, own_row: int) -> pm.Array:
    """Per kind, the objects other than the agent that have long stood still."""
    counts = np.zeros(KIND_SLOTS, np.int32)
    for row in range(len(objects) if at.still != ABSENT else 0):
        if objects[row, at.still] == LONG_STILL and row != own_row and not objects[row, at.doubt]:
            counts[kind_slot(objects, row, at)] += 1
    return counts


@jit.inline
def fill_keys(kind: int, count: int, place: pm.Array, keys: pm.Array) -> int:
    """The count, and each axis of the agent's place with it and with the kind. Returns how many.

    Counts are told apart up to 4, and then more coarsely.
    """
    keys[0] = counted = extended(kind, 3 * np.log(np.float32(count)) + 0.5)
    for axis in range(len(place)):
        keys[1 + 2 * axis] = extended(counted, place[axis] + 0.25)
        keys[2 + 2 * axis] = extended(kind, place[axis] + 0.25)
    return 1 + 2 * len(place)
