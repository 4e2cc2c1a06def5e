"""Where a missed object has gone, if its positions are whole numbers.

A straight line is wrong whenever an object bounces, waits its turn, obeys the agent or is eaten.
So, as in a processor's branch predictor, each of several hashed contexts remembers the move that
usually follows it, and the context with the best record is believed. The objects that are seen
teach it.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellmell.jit import Layout, entry, inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking.records import CONTEXTS, Frame, Habits, OneFrame, Track, Tracks

SLOTS = 2**15
ROUTE = np.dtype(
    [
        ("context", np.int64),
        ("move", np.int16, (AXES,)),  # chosen by a running majority vote,
        ("lead", np.int16),  # in which it leads by so many
        ("hits", np.float32),  # three counts that fade: of the object seen after that move,
        ("sightings", np.float32),  # seen at all,
        ("misses", np.float32),  # and not seen
    ]
)
Routes: TypeAlias = Annotated[NDArray[Any], Layout(ROUTE, 1)]

_ARRIVAL_SLOTS = 1024
_FADE = 0.98
_LONGEST_LEAD = 4
_CAUTION = 1.5  # added to a count, so that a short record is a poor one
_LEAST_RECORD = 0.5
_GONE = 0.75  # where misses outnumber this share of the sightings,
_GONE_MARGIN = 3.0  # by so many, the objects are not merely missed
_BITS = 8  # for each move in a track's history, which holds the last seven
_LAST_MOVE, _LAST_TWO, _LAST_SEVEN = ((1 << _BITS * moves) - 1 for moves in (1, 2, 7))
_MOVE_CONTEXTS = 5  # the rest tell only whether an object vanishes


@inner
def _mixed(key: int, value: int) -> int:
    """A step of a 64-bit linear congruential generator, which wraps in compiled code."""
    return ((key ^ (key >> 29)) + value + 1) * 0x5851F42D4C957F2D


@inner
def find_contexts(tracks: Tracks, frame: Frame) -> None:
    """Hash what may decide the move that each track has just made from its `cell`."""
    arrivals = np.zeros(_ARRIVAL_SLOTS, np.int64)  # per hashed cell, the kinds heading into it
    for row in range(len(tracks)):
        slot, arrival = _heading_for(tracks[row])
        arrivals[slot] += arrival
    for row in range(len(tracks)):
        slot, arrival = _heading_for(tracks[row])
        _hash_contexts(tracks[row], frame, arrivals[slot] - arrival)


@inner
def _heading_for(track: Track) -> tuple[int, int]:
    """The slot of the cell that a straight line leads to, and a code for the track's kind."""
    kind, place = _mixed(int(track.kind), int(track.kind)), 0
    for axis in range(AXES):
        place = _mixed(place, int(track.cell[axis] + track.stepped[axis]))
    return (place >> 32) & (_ARRIVAL_SLOTS - 1), _mixed(kind, kind) * (track.earlier_row >= 0)


@inner
def _hash_contexts(track: Track, frame: Frame, arrivals: int) -> None:
    kind = place = in_view = _mixed(int(track.kind), int(track.kind))
    for axis in range(AXES):
        place = _mixed(place, int(track.cell[axis]))
        in_view = _mixed(in_view, int(track.cell[axis] - frame.offset[axis]))
    contexts = (
        _mixed(kind, track.history & _LAST_TWO),
        _mixed(_mixed(kind, track.heading), track.history & _LAST_SEVEN),
        _mixed(_mixed(place, track.heading), track.history & _LAST_MOVE),
        _mixed(kind, frame.action),
        _mixed(place, frame.action),
        in_view,
        _mixed(kind, arrivals),
    )
    for index in range(CONTEXTS):
        track.contexts[index] = _mixed(_mixed(contexts[index], index), index) >> 16


@inner
def forecast(track: Track, habits: Habits, frame: Frame, routes: Routes) -> bool:
    """Move a missed track along its route, unless its filter has the better record.

    Returns False if the object has likelier gone.
    """
    best, there = max(_LEAST_RECORD, habits.exact.value), True
    for index in range(CONTEXTS):
        route = routes[track.contexts[index] & (SLOTS - 1)]
        if route.context != track.contexts[index]:
            continue
        there &= route.misses <= _GONE * route.sightings + _GONE_MARGIN
        record = route.hits / (route.sightings + _CAUTION)
        if record > best and index < _MOVE_CONTEXTS:
            best = record
            for axis in range(AXES):
                track.position[axis] = track.cell[axis] + route.move[axis] - frame.offset[axis]
    return there


@inner
def record_move(track: Track, frame: Frame) -> None:
    """Note the cell that a track has come to, as it was seen or as it is believed."""
    new, code = track.earlier_row < 0, 0
    for axis in range(AXES):
        here = np.rint(track.position[axis] if track.missed else track.last_seen[axis])
        track.stepped[axis] = 0.0 if new else here + frame.offset[axis] - track.cell[axis]
        track.cell[axis] = here + frame.offset[axis]
        code = 7 * code + int(track.stepped[axis])
    track.history = 0 if new else (track.history << _BITS) | ((code + 1) & _LAST_MOVE)
    if code or new:
        track.heading = code


@entry
def learn(room: Tracks, one_frame: OneFrame, routes: Routes) -> None:
    """Learn from each object that was seen a frame ago."""
    for row in range(one_frame[0].tracks):
        track = room[row]
        if track.earlier_row >= 0 and track.gap == 0 and track.evidence >= 0:
            for context in track.contexts:
                _teach(routes[context & (SLOTS - 1)], context, track)


@inner
def _teach(route: Any, context: int, track: Track) -> None:
    if route.context != context:
        route.context, route.lead = context, 0
        route.hits = route.sightings = route.misses = 0.0
    route.hits, route.sightings = _FADE * route.hits, _FADE * route.sightings
    route.misses = _FADE * route.misses + track.missed
    if not track.missed:
        same = True
        for axis in range(AXES):
            if route.lead <= 0:
                route.move[axis] = track.stepped[axis]
            same &= route.move[axis] == track.stepped[axis]
        route.sightings, route.hits = route.sightings + 1, route.hits + same
        route.lead = min(route.lead + 1, _LONGEST_LEAD) if same else route.lead - 1
