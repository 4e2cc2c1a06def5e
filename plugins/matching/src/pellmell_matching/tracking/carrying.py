"""Showing a missed object where it probably is, so that a learner does not think it gone."""

import numpy as np

from pellmell.jit import Floats2, Ints, entry, inner
from pellmell_matching.tracking import routes
from pellmell_matching.tracking.learning import misses_evident
from pellmell_matching.tracking.records import (
    AllHabits,
    Habits,
    OneFrame,
    OneSettings,
    Settings,
    Track,
    Tracks,
)

LONGEST = 3  # frames, unless the user says otherwise
_MOST_CARRIED = 10_000
_DEVIATIONS = 2.0  # a prediction so far out of bounds has left the view


@entry
def carry(
    room: Tracks,
    one_frame: OneFrame,
    one_settings: OneSettings,
    habits: AllHabits,
    known_routes: routes.Routes,
    scenes: tuple[Floats2, Floats2],
    successor: Ints,
) -> Floats2:
    """The new scene's rows and then the carried ones, which `successor` now points at too."""
    frame, settings, (before, after) = one_frame[0], one_settings[0], scenes
    tracked = np.empty((len(after) + min(len(before), _MOST_CARRIED), after.shape[1]), np.float64)
    for row in range(len(after)):
        for column in range(after.shape[1]):
            tracked[row, column] = after[row, column]
    if len(known_routes):
        routes.find_contexts(room[: frame.tracks], frame)
    for index in range(frame.tracks):
        track, own = room[index], habits[room[index].habits]
        wanted = track.earlier_row >= 0 and _worth_carrying(track, own, settings)
        if len(known_routes):
            wanted = wanted and (
                routes.forecast(track, own, frame, known_routes) or settings.carry > 0
            )
            routes.record_move(track, frame)
        if wanted and frame.rows < len(tracked) and _in_view(track, settings):
            for column in range(after.shape[1]):
                tracked[frame.rows, column] = before[track.earlier_row, column]
            for axis in range(settings.axes):
                place = min(max(track.position[axis], settings.low[axis]), settings.high[axis])
                place = np.rint(place) if settings.whole[axis] else place
                tracked[frame.rows, settings.positions[axis]] = place
            successor[track.earlier_row] = track.row = frame.rows
            frame.rows += 1
    return tracked[: frame.rows]


@inner
def _worth_carrying(track: Track, habits: Habits, settings: Settings) -> bool:
    if settings.carry >= 0:
        return bool(0 < track.missed <= settings.carry)
    return bool(0 < track.missed <= LONGEST and track.evidence >= 0 and misses_evident(habits))


@inner
def _in_view(track: Track, settings: Settings) -> bool:
    for axis in range(settings.axes):
        deviation = np.sqrt(track.position_variance * track.noise[axis])
        margin = 0.5 if settings.whole[axis] else _DEVIATIONS * deviation
        if not settings.low[axis] - margin <= track.position[axis] <= settings.high[axis] + margin:
            return False
    return True
