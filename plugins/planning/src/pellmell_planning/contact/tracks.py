"""What a stream remembers of its current scene: above all, how each object has been moving."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact.layout import Layout, Seen
from pellmell_planning.contact.memory import GAINS

_UNREST_GAIN = 0.25
_MOST_UNREST = 16.0


class Robot(NamedTuple):
    readings: jit.Floats2  # (a step ago and now, fields + axes): the context, and its own object
    action: jit.Floats  # the last one, scaled
    state: jit.Floats


class Tracks(NamedTuple):
    seen: Seen
    earlier: jit.Floats2  # the places a step ago; for a new object, its place now
    ages: jit.Ints  # the moves that each has been seen to make
    velocities: jit.Floats3  # (objects, gains, axes): running means of its own moves
    unrest: jit.Floats  # the running mean of its squared misses, as a multiple of its kind's


def no_robot(layout: Layout) -> Robot:
    readings = np.zeros((2, layout.fields + layout.axes))
    return Robot(readings, np.zeros(layout.controls or 1), np.zeros(layout.state_size))


def new_tracks(seen: Seen) -> Tracks:
    count, axes = seen.places.shape
    ages, velocities = np.zeros(count, np.int64), np.zeros((count, len(GAINS), axes))
    return Tracks(seen, seen.places.copy(), ages, velocities, np.ones(count))


@jit.entry
def expected_places(tracks: Tracks, blend: jit.Floats3, ego: jit.Floats2) -> pm.Array:
    """Each object makes its own move, and then the rows of `ego`, [shift, matrix], move it."""
    places = tracks.seen.places.copy()
    for row, kind in enumerate(tracks.seen.kinds):
        for axis in range(len(ego)):
            places[row, axis] += own_move(tracks, blend[kind], row, axis)
        _apply(ego, places[row], 1.0)
    return places


@jit.entry
def continue_tracks(old: Tracks, successor: jit.Ints, ego: jit.Floats2, new: Tracks) -> None:
    """Pass each old object's history on to its successor among the `new_tracks`."""
    for row, heir in enumerate(successor[: len(old.ages)]):
        if heir < 0:
            continue
        seen = not new.seen.doubtful[heir]
        new.ages[heir] = old.ages[row] + seen
        gap = 1 + old.seen.doubtful[row]  # a miss after a gap has built up over two steps or more
        if_still = old.seen.places[row].copy()
        _apply(ego, if_still, 1.0)
        for mean, gain in enumerate(GAINS):
            velocity = new.velocities[heir, mean]
            for axis in range(len(ego)):
                new.earlier[heir, axis] = old.seen.places[row, axis]
                velocity[axis] = old.velocities[row, mean, axis]
            _apply(ego, velocity, 0.0)
            if seen:
                for axis in range(len(ego)):
                    move = new.seen.places[heir, axis] - if_still[axis]
                    velocity[axis] += max(gain, 1 / new.ages[heir]) * (move - velocity[axis]) / gap


@jit.entry
def update_unrest(
    old: Tracks, successor: jit.Ints, expected: jit.Floats2, errors: jit.Floats2, new: Tracks
) -> None:
    """Someone who stands still is easier to predict than most, and someone who swerves is not."""
    for row, heir in enumerate(successor[: len(old.ages)]):
        if heir < 0 or old.ages[row] == 0:
            continue
        miss, usual = 0.0, 1e-300
        for axis, error in enumerate(errors[old.seen.kinds[row]]):
            miss += (new.seen.places[heir, axis] - expected[row, axis]) ** 2
            usual += error**2
        gain = 0.0 if new.seen.doubtful[heir] else _UNREST_GAIN
        new.unrest[heir] = (1 - gain) * old.unrest[row] + gain * min(miss / usual, _MOST_UNREST)


@jit.inner
def own_move(tracks: Tracks, blend: pm.Array, row: int, axis: int) -> float:
    move = 0.0
    for mean, weight in enumerate(blend[axis]):
        move += weight * tracks.velocities[row, mean, axis]
    return move


@jit.inner
def _apply(ego: pm.Array, vector: pm.Array, shifted: float) -> None:
    """vector += shifted * shift + matrix vector. A place is shifted, and a velocity is not."""
    given = vector.copy()
    for axis in range(len(ego)):
        vector[axis] += shifted * ego[axis, 0]
        for other, coordinate in enumerate(given):
            vector[axis] += ego[axis, 1 + other] * coordinate
