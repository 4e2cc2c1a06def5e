"""The features of a scene: hashed tiles of each object as seen from the agent, and of the agent.

Distances are in units, the typical step along each axis. Most tiles widen with distance, so that
what is near is told apart finely and what is far coarsely, whatever the range. A feature is built
as a *key*, one number that sums up its tiles. A key of 0 is no feature.
"""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell.jit import Plain
from pellmell_learner.egocentric import census, own_state
from pellmell_learner.egocentric.columns import (
    ABSENT,
    LONG_STILL,
    MOST_AXES,
    Columns,
    kind_of,
    kind_slot,
)
from pellmell_learner.egocentric.frame import Frame, level_of, look_of
from pellmell_learner.egocentric.keys import (
    Vector,
    after,
    extended,
    in_units,
    joined,
    speeds,
    tile,
    ways,
    widened,
    write,
)
from pellmell_learner.egocentric.own_state import Own

_NEAR = 7.5  # in units
_STATE_FIELDS = 4  # how many of the context's fields are tiled with each object
_NEW = 999  # the way and the pace of an object that has just appeared
_ZERO = (0.0, 0.0, 0.0)
# An object's keys: a few single ones, some for each axis, some for each field of the context,
# one for each attribute, and last those of the census, which the counted objects share.
_BY_AXIS = 10
_CROSSING = _BY_AXIS + MOST_AXES
_BY_STATE = _CROSSING + MOST_AXES
_BY_ATTRIBUTE = _BY_STATE + _STATE_FIELDS
FIXED_KEYS = _BY_ATTRIBUTE + census.KEYS


class _Thing(NamedTuple):
    kind: int
    look: int
    offset: Vector  # from the agent
    place: Vector  # from the middle of the world
    move: Vector
    still: float


@jit.inline
def _is_near(offset: Vector) -> bool:
    return max(abs(offset[0]), abs(offset[1]), abs(offset[2])) < _NEAR


@jit.inline
def _standing_keys(thing: _Thing, own: Own, keys: pm.Array) -> None:
    """All that an object gets if it is far away and has long stood still."""
    keys[0] = joined(thing.kind, tile(widened(thing.offset), 2, 0.5))
    if own.is_object:
        where = joined(thing.kind, tile(thing.place, 1 / 3, 0.3))
        keys[1] = joined(joined(where, ways(thing.move)), thing.look)


@jit.inline
def _motion_keys(thing: _Thing, own: Own, axes: int, keys: pm.Array) -> None:
    """Where it is, together with how it moves. The coarser the place, the finer the motion."""
    kind, offset, wide = thing.kind, thing.offset, widened(thing.offset)
    way, pace = (_NEW, _NEW) if thing.still < 0 else (ways(thing.move), speeds(thing.move))
    phase = extended(pace, thing.still)
    keys[2] = joined(joined(kind, tile(wide, 3, 0.1)), way)
    keys[3] = joined(joined(kind, tile(offset, 1 / 3, 0.5)), phase)
    if thing.look:  # without its kind, so that what looks alike is learned once
        keys[4] = joined(joined(thing.look, tile(wide, 2, 0.9)), way)
    if own.is_object:
        keys[5] = joined(joined(kind, tile(wide, 2, 0.7)), own.pose)
    if _is_near(offset):
        keys[6] = joined(kind, tile(offset, 1, 0.5))
        keys[7] = joined(joined(kind, tile(offset, 1, 0.15)), phase)
    for axis in range(axes if axes > 1 else 0):
        keys[_BY_AXIS + axis] = extended(
            joined(joined(kind, way), ways(offset)), 3 * wide[axis] + 0.5
        )


@jit.inline
def _passing(thing: _Thing, steps: float) -> int:
    """Where an object will be after some steps, and about when that is."""
    miss = tile(widened(after(thing.offset, thing.move, steps)), 3, 0.5)
    return extended(joined(thing.kind, miss), np.log2(np.float32(1 + steps)))


@jit.inline
def _course_keys(thing: _Thing, own: Own, axes: int, keys: pm.Array) -> None:
    """Where it will be nearest to the agent, and where it will draw level along each axis."""
    offset, move = thing.offset, thing.move
    approach = -offset[0] * move[0] - offset[1] * move[1] - offset[2] * move[2]
    if approach > 0 and ways(move):
        keys[8] = _passing(thing, approach / (move[0] ** 2 + move[1] ** 2 + move[2] ** 2))
    for axis in range(axes if axes > 1 else 0):
        if move[axis] * offset[axis] < 0 and ways((move[axis], 0.0, 0.0)):
            level = _passing(thing, -offset[axis] / move[axis])
            keys[_CROSSING + axis] = joined(joined(level, offset[axis] > 0), own.motion)


@jit.inline
def _state_keys(thing: _Thing, state: pm.Array, keys: pm.Array) -> None:
    """Where it is, together with the context."""
    near, coarse = (joined(thing.kind, tile(thing.offset, 1, 0.5)), tile(thing.offset, 1 / 3, 0.5))
    for field in range(min(len(state), _STATE_FIELDS)):
        keys[9] = coarse = extended(joined(coarse, thing.kind), state[field] / 3 + 0.5)
        if _is_near(thing.offset):
            keys[_BY_STATE + field] = extended(near, state[field] + 0.5)


@jit.inline
def _thing(objects: pm.Array, row: int, at: Columns, frame: Frame, own: Own) -> _Thing:
    moves, headings = at.heading != ABSENT, (at.heading, at.heading + 1, at.heading + 2)
    return _Thing(
        extended(7, kind_of(objects, row, at)),
        look_of(objects, row, frame.attributes),
        in_units(objects, row, at.positions, own.place, own.per_unit),
        in_units(objects, row, at.positions, own.centre, own.per_unit),
        in_units(objects, row, headings, _ZERO, own.per_unit if moves else _ZERO),
        objects[row, at.still] if moves else -1.0,
    )


@jit.entry_with(fastmath={"afn", "arcp", "contract"})
def encode(
    objects: jit.Floats2,
    context: jit.Floats,
    at: Plain[Columns],
    frame: Plain[Frame],
    groups: jit.Ints2,
    bits: int,
    code: Plain[pm.Features],
) -> None:
    """Fill in a code of zeros. The agent's features are on the scene's own row."""
    at, frame, code = Columns(*at), Frame(*frame), pm.Features(*code)
    own, state = own_state.read(objects, context, at, frame)
    keys = np.zeros(FIXED_KEYS + len(frame.attributes), np.int64)
    place, fields = state[: at.axes * own.is_object], state[at.axes * own.is_object :]
    counts = census.take(objects, at, own.row)
    for row in range(len(objects)):
        thing, shared = _thing(objects, row, at, frame, own), 0
        count = counts[kind_slot(objects, row, at)]
        if at.doubt != ABSENT and objects[row, at.doubt]:
            keys[0] = joined(-thing.kind, tile(widened(thing.offset), 2, 0.5))
        elif row != own.row:
            _standing_keys(thing, own, keys)
            if thing.still == LONG_STILL:
                shared = census.fill_keys(thing.kind, count, place, keys[len(keys) - census.KEYS :])
            if thing.still != LONG_STILL or _is_near(thing.offset):
                _motion_keys(thing, own, at.axes, keys)
                _course_keys(thing, own, at.axes, keys)
                _state_keys(thing, fields, keys)
                for number in range(len(frame.attributes)):
                    level = level_of(objects, row, frame.attributes, number)
                    keys[_BY_ATTRIBUTE + number] = extended(keys[0], level + 0.5)
        written = write(keys, 0, bits, code, row)
        for slot in range(written - shared, written):
            code.values[row, slot] = 1 / count
    write(own_state.keys_of(own, state, groups), len(keys), bits, code, len(objects))
