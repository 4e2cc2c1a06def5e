"""The agent's part of a scene: its place if it is an object, the context and its last actions."""

import itertools
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.egocentric.columns import ABSENT, Columns
from pellmell_learner.egocentric.frame import Frame, look_of, scaled
from pellmell_learner.egocentric.keys import Vector, bounded, extended, in_units, joined, ways
from pellmell_learner.egocentric.obedience import ACTION_BEFORE, LAST_ACTION, LAST_SEEN, find_self

# By the number of fields that are tiled together: the most such groups, and two widths of tile.
_MOST_GROUPS = (0, 256, 32, 8, 4)
_WIDTHS = ((0.0, 0.0), (3.0, 1.0), (1.0, 2.0), (5.0, 3.0), (2.5, 4.0))
_GOLDEN = 0.381966  # shifts of this share of a tile never line up
_SINGLE_KEYS = 6


class Own(NamedTuple):
    is_object: bool
    row: int  # ABSENT if it is no object, or is out of sight
    place: Vector  # in the task's units, as is the centre
    centre: Vector
    per_unit: Vector
    motion: int
    look: int
    pose: int  # its look, and the way that it last went
    actions: tuple[float, float]  # the classes of the last two


def groups_of(fields: int) -> pm.Array:
    """Which of so many fields are tiled together: a row for each tiling, padded with ABSENT."""
    rng, groups = np.random.default_rng(0), list[tuple[int, ...]]()
    for size in range(1, len(_WIDTHS)):
        every = list(itertools.islice(itertools.combinations(range(fields), size), 4096))
        chosen = [every[place] for place in rng.permutation(len(every))[: _MOST_GROUPS[size]]]
        copies = 2 if size == 1 or len(chosen) > 3 else 4
        groups += [(*group, *[ABSENT] * (4 - size)) for group in chosen for _ in range(copies)]
    return np.array(groups, np.int64).reshape(-1, 4)


def key_count(groups: pm.Array) -> int:
    return _SINGLE_KEYS + 2 * len(groups)


@jit.inner
def read(objects: pm.Array, context: pm.Array, at: Columns, frame: Frame) -> tuple[Own, pm.Array]:
    """The agent, and its own fields in units: its place, if it is an object, then the context."""
    row = find_self(objects, context, at, frame)
    is_object = len(frame.selves) > 0
    notes = len(frame.context)
    place, centre, per_unit = np.zeros(3), np.zeros(3), np.zeros(3)
    state = np.empty(at.axes * is_object + notes)
    for axis, scale in enumerate(frame.axes):
        place[axis] = scale.centre if scale.column == ABSENT else context[scale.column]
        centre[axis], per_unit[axis] = scale.centre, 1 / scale.unit
        if is_object:
            last_seen = context[notes + LAST_SEEN + axis]
            place[axis] = last_seen if row == ABSENT else objects[row, at.positions[axis]]
            state[axis] = bounded((place[axis] - scale.centre) / scale.unit)
    for number, field in enumerate(frame.context):
        state[at.axes * is_object + number] = scaled(
            context[number], field.centre, field.unit, field.knee
        )
    motion = facing = 0
    if row != ABSENT and at.move != ABSENT:
        motion = _way_in(objects, row, at.move, _vector(per_unit))
        facing = _way_in(objects, row, at.heading, _vector(per_unit))
    look = look_of(objects, row, frame.attributes) if row != ABSENT else -1
    actions = context[notes + LAST_ACTION], context[notes + ACTION_BEFORE]
    return Own(
        is_object,
        row,
        _vector(place),
        _vector(centre),
        _vector(per_unit),
        motion,
        look,
        joined(look, facing),
        actions,
    ), state


@jit.inner
def _way_in(objects: pm.Array, row: int, first: int, per_unit: Vector) -> int:
    return ways(in_units(objects, row, (first, first + 1, first + 2), (0.0, 0.0, 0.0), per_unit))


@jit.inline
def _vector(array: pm.Array) -> Vector:
    return array[0], array[1], array[2]


@jit.inner
def keys_of(own: Own, state: pm.Array, groups: pm.Array) -> pm.Array:
    keys, last = np.zeros(_SINGLE_KEYS + 2 * len(groups), np.int64), extended(1, own.actions[0])
    keys[0], keys[1] = 1, joined(1, own.look)
    if own.per_unit[0]:  # objects show the last action's effect only in part
        keys[2], keys[3], keys[4] = last, joined(last, own.motion), extended(last, own.actions[1])
    for value in state if len(state) > 2 else state[:0]:
        keys[5] = extended(keys[5] + 1, value / 5 + 0.5)
    for number in range(len(groups)):
        key, size = 1, 0
        for place in range(groups.shape[1]):
            size += groups[number, place] != ABSENT
        for place in range(size):
            shift = (0.5 + (number // 2) * (1 + place) * _GOLDEN) % 1
            key = extended(key, state[groups[number, place]] / _WIDTHS[size][number % 2] + shift)
        keys[_SINGLE_KEYS + 2 * number] = key
        if own.is_object and size > 1:
            keys[_SINGLE_KEYS + 2 * number + 1] = joined(key, own.motion)
    return keys
