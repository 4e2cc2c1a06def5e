"""Which sighting is which track's.

Most tracks have one sighting on their course, which no other track expects. Those pair at once.
The rest are scored against their nearest free sightings, and assigned together.
"""

import numpy as np

from pellmell.jit import Floats, Floats2, Ints, inner
from pellmell_matching.pairing import neighbours
from pellmell_matching.pairing.assignment import assign
from pellmell_matching.pairing.neighbours import AXES, KIND
from pellmell_matching.tracking import drift, kalman, scoring
from pellmell_matching.tracking.records import (
    AllHabits,
    Drifts,
    Frame,
    Settings,
    Sighting,
    Sightings,
    Track,
    Tracks,
)

ON_COURSE = 14.0  # a squared distance from the prediction, in variances
_LONGEST_PLAIN = 3.0  # after more steps than this, no pair is plain
_PLAIN_GROWTH = 0.25  # nor is one in which a box's height changes by this share
_RIVALS = np.int64(2)  # enough neighbours to tell whether one is alone
_CANDIDATES = np.int64(6)
_EFFORT = np.int64(50)


@inner
def look_on_course(
    tracks: Tracks, seen: Sightings, tree: neighbours.Tree, settings: Settings
) -> None:
    """Give each track the sighting on its course, if there is just one, and count the claims."""
    queries, radii = _queries(len(tracks))
    for row in range(len(tracks)):
        track = tracks[row]
        for axis in range(AXES):
            queries[row, axis] = track.position[axis]
        variance = kalman.spread(track) * max(track.noise[0], track.noise[1], track.noise[2])
        radii[row] = min(np.sqrt(ON_COURSE * variance), settings.gate)
        queries[row, KIND] = track.kind
    near = neighbours.nearest(tree, queries, radii, _RIVALS)
    for row in range(len(seen)):
        seen[row].claims = 0
    for row in range(len(tracks)):
        track, first, second = tracks[row], near[row, 0], near[row, 1]
        track.off_course = kalman.off_course(track, seen[first]) if first >= 0 else kalman.FAR
        track.found = first if second < 0 and track.off_course < ON_COURSE else -1
        for rank in range(_RIVALS):
            if near[row, rank] >= 0:
                seen[near[row, rank]].claims += 1


@inner
def _queries(count: int) -> tuple[Floats2, Floats]:
    return np.empty((count, KIND + 1), np.float64), np.empty(count, np.float64)


@inner
def pair_plain_cases(tracks: Tracks, seen: Sightings) -> int:
    """Keep the uncontested sightings of tracks that are being followed. Returns how many."""
    pairs = 0
    for row in range(len(tracks)):
        track = tracks[row]
        followed = track.sightings > 1 and not track.missed and track.elapsed <= _LONGEST_PLAIN
        if followed and track.found >= 0 and _plainly(track, seen[track.found]):
            seen[track.found].taken, track.trust, pairs = 1, 1.0, pairs + 1
        else:
            track.found = -1
    return pairs


@inner
def _plainly(track: Track, seen: Sighting) -> bool:
    growth = abs(seen.size[1] - track.size[1])
    return bool(seen.claims == 1 and growth < _PLAIN_GROWTH * track.size[1])


@inner
def pair_the_rest(
    tracks: Tracks,
    seen: Sightings,
    points: Floats2,
    frame: Frame,
    settings: Settings,
    habits: AllHabits,
    drifts: Drifts,
) -> None:
    free, crowds, spare = _free(seen, len(habits))
    waiting, count = np.empty(len(tracks), np.int64), 0
    outlooks, (queries, radii) = np.empty(len(tracks), scoring.OUTLOOK), _queries(len(tracks))
    for row in range(len(tracks)):
        track, outlook = tracks[row], outlooks[count]
        if track.found < 0 and spare[track.habits]:
            outlook.crowd, outlook.unlearned = crowds[track.habits], drift.unlearned(track, drifts)
            scoring.look_ahead(track, habits[track.habits], frame, settings, outlook)
            for axis in range(AXES):
                queries[count, axis] = track.position[axis]
            queries[count, KIND], radii[count] = track.kind, outlook.reach
            waiting[count], count = row, count + 1
    near = neighbours.nearest(neighbours.build(points, free), queries[:count], radii, _CANDIDATES)

    gains = np.empty((count, _CANDIDATES), np.float64)
    for row in range(count):
        track, outlook, rank = tracks[waiting[row]], outlooks[row], 0
        while rank < _CANDIDATES and near[row, rank] >= 0:
            other, own = seen[near[row, rank]], habits[track.habits]
            ratio = scoring.ratio(track, outlook, other, own, settings)
            gains[row, rank], rank = np.log(min(ratio, kalman.FAR)) if ratio > 1 else 0.0, rank + 1
    chosen, gained = assign(near, gains, len(seen), _EFFORT)
    for row in range(count):
        if chosen[row] >= 0:
            track, other = tracks[waiting[row]], seen[chosen[row]]
            track.found, track.trust, other.taken = chosen[row], 1 / (1 + np.exp(-gained[row])), 1
            track.off_course = kalman.off_course(track, other)


@inner
def _free(seen: Sightings, kinds: int) -> tuple[Ints, Ints, Ints]:
    """The sightings that are not taken; and per kind, how many there are in all and of those."""
    free, count = np.empty(len(seen), np.int64), 0
    crowds, spare = np.zeros(kinds, np.int64), np.zeros(kinds, np.int64)
    for row in range(len(seen)):
        crowds[seen[row].habits] += 1
        if not seen[row].taken:
            spare[seen[row].habits] += 1
            free[count], count = row, count + 1
    return free[:count], crowds, spare
