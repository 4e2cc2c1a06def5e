"""One frame of tracking: predict, associate, correct, and then end and start tracks."""

import numpy as np

from pellmell.jit import Floats, Floats2, Ints, entry_with, inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import association, consensus, drift, kalman, sightings
from pellmell_matching.tracking.records import (
    FAST_MATH,
    LOOKS,
    AllHabits,
    Drifts,
    Frame,
    Habits,
    OneFrame,
    OneSettings,
    Settings,
    Sighting,
    Sightings,
    Track,
    Tracks,
)

_PATIENCE = 2.0  # a track of n sightings waits for at most this times n squared frames
_DOUBTFUL = 0.5  # a new object is in doubt if its like last less often than this, beside old ones
_DEEPEST_DOUBT = 0.9  # from that alone, so that one good sighting more is enough
_CONFIDENCE_WEIGHT = 2.5
_CONFIDENCE_SLACK = 1.0  # so far below the usual log odds, a confidence counts for nothing


@entry_with(fastmath=FAST_MATH)
def advance(
    room: Tracks,
    one_frame: OneFrame,
    rows: Floats2,
    one_settings: OneSettings,
    habits: AllHabits,
    drifts: Drifts,
    relative: Floats,
) -> tuple[Ints, Ints, int]:
    """Bring the tracks up to date, in an array with room for one more for each row.

    Returns each earlier row's successor or -1; each row's identity, or -1 while it is in doubt;
    and how many rows are in doubt.
    """
    frame, settings = one_frame[0], one_settings[0]
    if frame.tracks + len(rows) > len(room):
        raise RuntimeError("two threads are using one tracker")
    tracks = room[: frame.tracks]
    seen, tree = sightings.read(rows, settings, len(habits))
    sightings.keep_time(frame, tracks)
    sightings.follow_origin(frame, settings, relative)
    sightings.measure(frame, tracks, seen, settings)
    for row in range(len(tracks)):
        track = tracks[row]
        kalman.prepare(track, habits[track.habits], frame, settings)
        drift.push(track, frame, drifts, settings)
        kalman.predict(track, habits[track.habits], frame.steps)

    association.look_on_course(tracks, seen, tree, settings)
    if consensus.shift_together(tracks, tree, settings):
        association.look_on_course(tracks, seen, tree, settings)
    if association.pair_plain_cases(tracks, seen) < min(len(tracks), len(seen)):
        association.pair_the_rest(tracks, seen, tree.points, frame, settings, habits, drifts)

    successor = _update(tracks, seen, frame, settings, habits)
    for row in range(len(seen)):
        if not seen[row].taken:
            _begin(room[frame.tracks], seen[row], habits[seen[row].habits], frame, settings)
            room[frame.tracks].row, frame.tracks = row, frame.tracks + 1
    frame.rows, frame.count = len(seen), frame.count + 1
    identities, doubted = np.empty(len(seen), np.int64), 0
    for row in range(frame.tracks):
        track = room[row]
        if track.row >= 0:
            identities[track.row] = track.identity if track.evidence >= 0 else -1
            doubted += track.evidence < 0
    return successor, identities, doubted


@inner
def _update(
    tracks: Tracks, seen: Sightings, frame: Frame, settings: Settings, habits: AllHabits
) -> Ints:
    """Correct the tracks that were found, drop the hopeless, and give each old row's successor."""
    successor, frame.tracks = np.empty(frame.rows, np.int64), 0
    for row in range(frame.rows):
        successor[row] = -1
    for row in range(len(tracks)):
        track = tracks[row]
        if track.row >= 0:
            successor[track.row] = track.found
        track.earlier_row, track.row, track.gap = track.row, track.found, track.missed
        if track.found >= 0:
            _follow(track, seen[track.found], habits[track.habits], settings)
        else:
            track.missed += 1
        if track.missed <= min(settings.patience, _PATIENCE * track.sightings**2):
            if frame.tracks < row:
                tracks[frame.tracks] = track
            frame.tracks += 1
    return successor


@inner
def _follow(track: Track, seen: Sighting, habits: Habits, settings: Settings) -> None:
    kalman.correct(track, seen, habits, settings)
    if track.evidence < 0:
        track.evidence += 2 * track.trust - 1 + _vouched(seen, habits, settings)
    track.sightings, track.missed, track.elapsed = track.sightings + 1, 0, 0.0
    track.confidence = seen.confidence


@inner
def _vouched(seen: Sighting, habits: Habits, settings: Settings) -> float:
    """The evidence in a confidence. Detectors differ, so it is judged beside the usual one."""
    above: float = seen.confidence - habits.confidence.value + _CONFIDENCE_SLACK
    return _CONFIDENCE_WEIGHT * above if settings.confidence >= 0 else 0.0


@inner
def _begin(track: Track, seen: Sighting, habits: Habits, frame: Frame, settings: Settings) -> None:
    for axis in range(AXES):
        track.position[axis] = track.last_seen[axis] = seen.position[axis]
        track.size[axis] = seen.size[axis]
        track.velocity[axis] = track.surprise[axis] = track.earlier[axis] = track.trend[axis] = 0.0
    for look in range(LOOKS):
        track.looks[look] = seen.looks[look]
    track.kind, track.habits, track.confidence = seen.kind, seen.habits, seen.confidence
    track.sightings, track.missed, track.elapsed = 1, 0, 0.0
    track.found = track.earlier_row = -1
    track.identity = frame.identities = frame.identities + 1
    track.evidence = _vouched(seen, habits, settings)
    if frame.count:  # what is there from the start is not new
        lasting = (habits.lasts.value + 1e-9) / (habits.stays.value + 1e-9)
        track.evidence += max(np.log(lasting / _DOUBTFUL), -_DEEPEST_DOUBT)
