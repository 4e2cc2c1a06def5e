"""A shift that the whole scene shares: the camera has jerked, or a wall has stopped the agent.

Pairing alone would miss it, as a row of like objects looks much the same one place along. So
the moves that would explain a few surprised tracks are tried on all of them, as in RANSAC.
A voting track costs from 0, if it has a sighting just where it expects one, up to 1.
"""

from typing import Any

import numpy as np

from pellmell.jit import Floats, Floats2, inner
from pellmell_matching.pairing import neighbours
from pellmell_matching.pairing.neighbours import AXES, KIND
from pellmell_matching.tracking import kalman
from pellmell_matching.tracking.records import Settings, Tracks

_VOTERS = 64  # a sample, in a crowd
_PROPOSERS = 2
_PROPOSALS = np.int64(6)  # from each: the moves to its nearest sightings
_LEAST_BACKERS = 3
_LONGEST_HIDDEN = 2  # a track missed for more frames has no vote
_LOST = 12.0  # the squared distance, in variances, that costs 1
_NEW_SPREAD = 1.5  # a new track's unknown velocity is left out, or it would accept any shift
_SURPRISED = 0.2  # the cost at which a voter proposes
_LEAST_SAVING = 0.6  # a shift must save this,
_SHARE_SAVED = 0.2  # and this share of the whole cost too
_UPSET = 0.3  # below this mean cost, only a row of cells can be hiding a shift,
_ONE_CELL = 1.5  # and it would be this short

_VOTER = np.dtype(
    [
        ("place", np.float64, (AXES,)),  # its prediction, without the drift
        ("precision", np.float64, (AXES,)),
        ("kind", np.float64),
        ("proposes", np.int64),
    ]
)


@inner
def shift_together(tracks: Tracks, tree: neighbours.Tree, settings: Settings) -> bool:
    """If one shift explains the sightings clearly better than the drifts did, apply it instead."""
    voters, cost, upset = _enrol(tracks, settings)
    limit = (1 - _SHARE_SAVED) * cost - _LEAST_SAVING
    radius = settings.gate if upset else min(_ONE_CELL * settings.whole[0], settings.gate)
    if limit <= 0 or not radius or len(voters) < _LEAST_BACKERS:
        return False
    shifts, best = _proposals(voters, tree, radius), -1
    for index in range(len(shifts)):
        cost = _vote(voters, tree.points, shifts[index], limit)
        if cost < limit:
            limit, best = cost, index
    for row in range(len(tracks) if best >= 0 else 0):
        track = tracks[row]
        for axis in range(AXES):
            track.position[axis] += shifts[best, axis] - track.pushed[axis]
            track.last_seen[axis] += shifts[best, axis] - track.pushed[axis]
            track.pushed[axis] = shifts[best, axis]
    return best >= 0


@inner
def _enrol(tracks: Tracks, settings: Settings) -> tuple[Any, float, bool]:
    """The voters, their cost as things stand, and whether those seen a frame ago are upset."""
    voters, count = np.empty(_VOTERS, _VOTER), 0
    total = unrest = 0.0
    for row in range(0, len(tracks), 1 + len(tracks) // _VOTERS):
        track, new = tracks[row], tracks[row].sightings == 1
        if track.missed > _LONGEST_HIDDEN or track.evidence < 0:
            continue
        voter, count = voters[count], count + 1
        tolerance = _LOST * (_NEW_SPREAD if new else kalman.spread(track))
        for axis in range(AXES):
            voter.place[axis] = track.position[axis] - track.pushed[axis]
            voter.precision[axis] = 1 / (tolerance * track.noise[axis])
        cost = min(track.off_course * kalman.spread(track) / tolerance, 1.0)
        bound = new and settings.gate < np.inf  # by a user's gate, to where it was first seen
        voter.kind, voter.proposes = track.kind, cost > _SURPRISED and not (track.missed or bound)
        total, unrest = total + cost, unrest + (0.0 if track.missed else cost - _UPSET)
    return voters[:count], total, unrest > 0


@inner
def _proposals(voters: Any, tree: neighbours.Tree, radius: float) -> Floats2:
    queries, radii = np.empty((_PROPOSERS, KIND + 1), np.float64), np.empty(_PROPOSERS, np.float64)
    proposers = 0
    for index in range(len(voters)):
        if voters[index].proposes and proposers < _PROPOSERS:
            for axis in range(AXES):
                queries[proposers, axis] = voters[index].place[axis]
            queries[proposers, KIND], radii[proposers] = voters[index].kind, radius
            proposers += 1
    near = neighbours.nearest(tree, queries[:proposers], radii, _PROPOSALS)
    shifts, count = np.empty((near.size, AXES), np.float64), 0
    for proposer in range(proposers):
        for rank in range(_PROPOSALS):
            point = near[proposer, rank]
            if point >= 0:
                for axis in range(AXES):
                    shifts[count, axis] = tree.points[point, axis] - queries[proposer, axis]
                count += 1
    return shifts[:count]


@inner
def _vote(voters: Any, points: Floats2, shift: Floats, limit: float) -> float:
    """The cost of a shift, or `limit` if it is no less. It becomes its backers' mean move."""
    cost, backers = 0.0, 0
    along = across = up = 0.0
    for index in range(len(voters)):
        voter, least, best = voters[index], 1.0, -1
        for point in range(len(points)):
            if points[point, KIND] == voter.kind:
                square = 0.0
                for axis in range(AXES):
                    error = points[point, axis] - voter.place[axis] - shift[axis]
                    square += error**2 * voter.precision[axis]
                if square < least:
                    least, best = square, point
        cost += least
        if cost >= limit:
            return limit
        if best >= 0:
            backers, along = backers + 1, along + points[best, 0] - voter.place[0]
            across += points[best, 1] - voter.place[1]
            up += points[best, 2] - voter.place[2]
    shift[0], shift[1], shift[2] = along / backers, across / backers, up / backers
    return cost if backers >= _LEAST_BACKERS else limit
