"""Reading a frame: its rows as sightings, the time that has passed, and the scene's size."""

import numpy as np

from pellmell.jit import Floats, Floats2, inner
from pellmell_matching.pairing import neighbours
from pellmell_matching.pairing.neighbours import AXES, KIND
from pellmell_matching.tracking.records import (
    LOOKS,
    SIGHTING,
    Frame,
    Settings,
    Sightings,
    Tracks,
)

_SUREST = 0.99  # a confidence of 0 or 1 would be infinite evidence
_GUESSED_STRIDE = 0.1  # of the spacing between points, or of a box's size
_LEAST_WIDTH = 1e-30
_PERIOD_RATE = 0.02
_LONGEST_PERIOD = 3.0  # a pause counts as at most so many periods, when the period is learned
_FEWEST_STEPS, _MOST_STEPS = 1e-3, 1e6


@inner
def read(rows: Floats2, settings: Settings, kinds: int) -> tuple[Sightings, neighbours.Tree]:
    """Kinds share their habits if there are more than `kinds` of them."""
    sightings, order = np.empty(len(rows), SIGHTING), np.empty(len(rows), np.int64)
    points = np.empty((len(rows), KIND + 1), np.float64)
    for row in range(len(rows)):
        seen = sightings[row]
        for axis in range(AXES):
            position, size = settings.positions[axis], settings.sizes[axis]
            points[row, axis] = seen.position[axis] = rows[row, position] if position >= 0 else 0.0
            seen.size[axis] = max(rows[row, size], _LEAST_WIDTH) if size >= 0 else 1.0
        for look in range(LOOKS):
            seen.looks[look] = rows[row, settings.looks[look]] if settings.looks[look] >= 0 else 0.0
        points[row, KIND] = seen.kind = rows[row, settings.kind] if settings.kind >= 0 else 0.0
        seen.habits = int(seen.kind) if 0 <= seen.kind < kinds else int(seen.kind) % kinds
        seen.confidence, seen.taken, order[row] = 0.0, 0, row
        if settings.confidence >= 0:
            chance = min(max(rows[row, settings.confidence], 1 - _SUREST), _SUREST)
            seen.confidence = np.log(chance / (1 - chance))
    return sightings, neighbours.build(points, order)


@inner
def keep_time(frame: Frame, tracks: Tracks) -> None:
    """Count the time since the last frame in steps of the mean period. Without a time, it is 1."""
    passed, frame.steps = frame.time - frame.last_time, 1.0
    frame.last_time = frame.time
    if not frame.count or passed <= 0:
        return
    frame.periods += 1
    period = frame.period if frame.periods > 1 else passed
    rate = max(1 / frame.periods, _PERIOD_RATE)
    frame.period = period + rate * (min(passed, _LONGEST_PERIOD * period) - period)
    frame.steps = min(max(passed / frame.period, _FEWEST_STEPS), _MOST_STEPS)
    for row in range(len(tracks)):
        for axis in range(AXES):
            tracks[row].velocity[axis] *= frame.period / period


@inner
def follow_origin(frame: Frame, settings: Settings, relative: Floats) -> None:
    """Work out how the agent's own move shifts the scene. See `drift.vote_on_origin`."""
    for axis in range(AXES):
        origin, believed = settings.anchored[axis] * frame.origin[axis], relative[axis] >= 0
        frame.own_move[axis], frame.last_origin[axis] = origin - frame.last_origin[axis], origin
        frame.shift[axis] = -frame.own_move[axis] if believed else 0.0
        frame.offset[axis] = origin if believed else 0.0


@inner
def measure(frame: Frame, tracks: Tracks, seen: Sightings, settings: Settings) -> None:
    """Take the scene's width from its objects' mean deviation, as if they were evenly spread."""
    share, widest = 1 / max(len(tracks) + len(seen), 1), _LEAST_WIDTH
    for axis in range(settings.axes):
        centre = deviation = 0.0
        for row in range(len(seen)):
            centre += share * seen[row].position[axis]
        for row in range(len(tracks)):
            centre += share * tracks[row].last_seen[axis]
        for row in range(len(seen)):
            deviation += share * abs(seen[row].position[axis] - centre)
        for row in range(len(tracks)):
            deviation += share * abs(tracks[row].last_seen[axis] - centre)
        frame.width[axis], widest = 4 * deviation, max(widest, 4 * deviation)
    spacing = widest / max(len(seen), 1) ** (1 / settings.axes)
    frame.guessed_stride = (_GUESSED_STRIDE * (spacing if settings.sizes[0] < 0 else 1.0)) ** 2
