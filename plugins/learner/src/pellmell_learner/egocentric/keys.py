"""The small steps from numbers to the keys of tiles, and from keys to features."""

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.hashing import mixed

Vector = tuple[float, float, float]  # in units; 0 along an axis that the task lacks

DEAD_BAND = 0.19  # in units: a smaller move is none
_SLOW, _FAST = 0.81, 1.56  # where the classes of speed part. No usual step lies on one of these.
_FARTHEST = 1e9


@jit.inline
def extended(key: int, number: float) -> int:
    """A key that also depends on the floor of a number."""
    return key * 0x2545F4914F6CDD1D + int(np.floor(number)) + 1


@jit.inline
def joined(key: int, other: int) -> int:
    return key * 0x5851F42D4C957F2D + other


@jit.inner
def tile(point: Vector, tiles_a_unit: float, shift: float) -> int:
    key = 1
    for coordinate in point:
        key = extended(key, coordinate * tiles_a_unit + shift)
    return key


@jit.inner
def _widened(distance: float) -> float:
    return np.sign(distance) * np.log(np.float32(1 + abs(distance) / 2)) if distance else 0.0


@jit.inner
def widened(point: Vector) -> Vector:
    """sign(d) ln(1 + |d| / 2) along each axis: even tiles of this widen with distance."""
    return _widened(point[0]), _widened(point[1]), _widened(point[2])


@jit.inner
def way(move: float) -> int:
    return (move > DEAD_BAND) - (move < -DEAD_BAND)


@jit.inner
def ways(move: Vector) -> int:
    """The direction of a move; 0 for none."""
    return 9 * way(move[0]) + 3 * way(move[1]) + way(move[2])


@jit.inner
def speeds(move: Vector) -> int:
    """The direction of a move, and one of three speeds along each axis."""
    key = 0
    for along in move:
        key = 7 * key + way(along) * (1 + (abs(along) > _SLOW) + (abs(along) > _FAST))
    return key


@jit.inner
def after(point: Vector, move: Vector, steps: float) -> Vector:
    return point[0] + steps * move[0], point[1] + steps * move[1], point[2] + steps * move[2]


@jit.inner
def bounded(units: float) -> float:
    return min(max(units, -_FARTHEST), _FARTHEST)


@jit.inline
def in_units(
    objects: pm.Array, row: int, columns: tuple[int, int, int], origin: Vector, per_unit: Vector
) -> Vector:
    """Some columns of an object, from an origin. An axis that the task lacks has 0 per unit."""
    x = (objects[row, columns[0]] - origin[0]) * per_unit[0] if per_unit[0] else 0.0
    y = (objects[row, columns[1]] - origin[1]) * per_unit[1] if per_unit[1] else 0.0
    z = (objects[row, columns[2]] - origin[2]) * per_unit[2] if per_unit[2] else 0.0
    return bounded(x), bounded(y), bounded(z)


@jit.inline
def write(keys: pm.Array, first_slot: int, bits: int, code: pm.Features, row: int) -> int:
    """Hash each key with its slot into a row of a code, and clear it. Returns how many."""
    count = 0
    for slot in range(len(keys)):
        if keys[slot]:
            index = mixed(np.uint64(joined(keys[slot], first_slot + slot))) >> np.uint64(64 - bits)
            code.indices[row, count] = max(index, 1)  # row 0 holds the offset
            code.values[row, count] = 1.0
            keys[slot], count = 0, count + 1
    return count
