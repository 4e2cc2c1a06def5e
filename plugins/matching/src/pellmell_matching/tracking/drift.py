"""How the agent's action moves each kind: a shift and a turn, both linear in some cues.

A discrete action has a drift of its own, with the single cue 1. A continuous one has the cue 1
and a cue for each field. With no action, the drift is the kind's usual flow.
"""

import numpy as np

from pellmell.jit import Floats, inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking.records import Drifts, Frame, Settings, Track

_PRIOR = 7.0  # the first guess, of no drift, is worth so many pairs
_SLOWEST = 0.005  # the least rate, so that it can follow a change
_TURN_RATE = 2.0  # beside the shift's
_MOST_VOTES = 1000.0
FEWEST_STEPS = 0.5  # over a shorter time, a move is mostly the detector's error


@inner
def _expected(track: Track, frame: Frame, drifts: Drifts) -> tuple[float, float, float, float]:
    """The move along each axis in one step, and the angle turned."""
    along = across = up = turn = 0.0
    for cue in range(len(drifts)):
        drift, weight = drifts[cue, track.habits], frame.cues[cue]
        along, across = along + weight * drift.shift[0], across + weight * drift.shift[1]
        up, turn = up + weight * drift.shift[2], turn + weight * drift.turn
    x, y = _turned(track.position[0], track.position[1], turn)
    return along + x, across + y, up, turn


@inner
def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    """How far a turn moves a point, to the second order."""
    return -angle * (y + angle * x / 2), angle * (x - angle * y / 2)


@inner
def push(track: Track, frame: Frame, drifts: Drifts, settings: Settings) -> None:
    """Move a track as its kind drifts, and as the agent's own move shifts it."""
    expected = _expected(track, frame, drifts)
    for axis in range(AXES):
        move = frame.steps * expected[axis]
        track.pushed[axis] = np.rint(move) if settings.whole[axis] else move
        track.position[axis] += track.pushed[axis] + frame.shift[axis]
        track.last_seen[axis] += track.pushed[axis] + frame.shift[axis]
    x, y = _turned(track.velocity[0], track.velocity[1], frame.steps * expected[AXES])
    track.velocity[0] += x
    track.velocity[1] += y


@inner
def unlearned(track: Track, drifts: Drifts) -> float:
    """The share of the drift's square that learning has yet to take up."""
    return float(_PRIOR / (drifts[0, track.habits].count + _PRIOR)) ** 2


@inner
def vote_on_origin(track: Track, frame: Frame, relative: Floats) -> None:
    """Count the objects that the agent's own move shifts, less those that it leaves in place."""
    for axis in range(AXES):
        if frame.own_move[axis]:
            move = track.pushed[axis] + frame.shift[axis]
            vote = 1.0 if abs(move + frame.own_move[axis]) <= abs(move) else -1.0
            relative[axis] = min(max(relative[axis] + vote, -_MOST_VOTES), _MOST_VOTES)


@inner
def learn(track: Track, frame: Frame, drifts: Drifts, reach: float, settings: Settings) -> None:
    """One step of normalised least mean squares. `reach` is the scene's mean squared radius."""
    expected, norm = _expected(track, frame, drifts), 0.0
    for cue in range(len(drifts)):
        norm += frame.cues[cue] ** 2
    first = drifts[0, track.habits]
    first.count += track.trust
    rate = track.trust * max(1 / (first.count + _PRIOR), _SLOWEST) / norm
    steps = max(frame.steps, FEWEST_STEPS)
    along = (track.pushed[0] - frame.steps * expected[0]) / steps
    across = (track.pushed[1] - frame.steps * expected[1]) / steps
    up = (track.pushed[2] - frame.steps * expected[2]) / steps
    x, y = track.position[0], track.position[1]
    turn = _TURN_RATE * (across * x - along * y) / max(reach, x * x + y * y)
    for cue in range(len(drifts)):
        drift, step = drifts[cue, track.habits], rate * frame.cues[cue]
        drift.shift[0] += step * along
        drift.shift[1] += step * across
        drift.shift[2] += step * up
        drift.turn += 0.0 if settings.whole[0] else step * turn
