"""What a frame teaches about each kind: how it moves, looks, comes and goes."""

import numpy as np

from pellmell.jit import Floats, entry_with, inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import drift, entrances
from pellmell_matching.tracking.association import ON_COURSE
from pellmell_matching.tracking.records import (
    FAST_MATH,
    LOOKS,
    AllHabits,
    Drifts,
    Frame,
    Habits,
    Mean,
    OneFrame,
    OneSettings,
    Settings,
    Track,
    Tracks,
)

_SLOWEST = 0.003  # the least rate of a running mean, so that it can follow a change
_FAMILIAR = 1000  # after so many pairs of a kind under an action, a sample of each frame will do,
_ENOUGH_IN_A_FRAME = 8  # of about this size
_LONGEST_STRIDE = 25.0  # one move counts as at most this many times the mean square
_STILL = 1e-12  # of the stride: a shorter move is a rounding error
_HIDDEN = 4  # frames; it is seldom by chance that a detector misses an object so often
_OFTEN_BACK = 0.2  # returns / stays is the chance that a lost object was only missed
_BY_CHANCE = 0.03
_LASTED = 2  # with more sightings than this, a track's velocity was known before the latest
_WANDER_RATE = 1.5  # both rates fall with the root of the pairs seen, down to `_LEAST_PACE`
_AGILITY_RATE = 3.0
_FIRST_PAIRS = 10.0
_LEAST_PACE = 0.01
_LEAST_SHARE = 0.001  # the range of wander and of agility
_MOST_SHARE = 100.0


@entry_with(fastmath=FAST_MATH)
def learn(
    room: Tracks,
    one_frame: OneFrame,
    one_settings: OneSettings,
    habits: AllHabits,
    drifts: Drifts,
    relative: Floats,
) -> bool:
    """Learn from the frame that `advance` has just taken in. Returns whether misses are evident."""
    frame, settings, reach = one_frame[0], one_settings[0], 1e-30
    for row in range(frame.tracks):
        reach += (room[row].position[0] ** 2 + room[row].position[1] ** 2) / frame.tracks
    evident, thinning = False, 1 + frame.tracks // _ENOUGH_IN_A_FRAME
    sampled = frame.count % thinning
    for row in range(frame.tracks):
        track, own = room[row], habits[room[row].habits]
        _learn_presence(track, own)
        evident |= misses_evident(own)
        if track.found >= 0 and track.sightings == entrances.SIGHTINGS:
            entrances.learn(track, own)
        familiar = drifts[0, track.habits].count > _FAMILIAR and track.sightings > _LASTED
        if track.found >= 0 and not track.gap and (row == sampled or not familiar):
            _learn_pair(track, own, frame, settings)
            drift.learn(track, frame, drifts, reach, settings)
            drift.vote_on_origin(track, frame, relative)
        sampled += thinning * (row == sampled)
    return evident


@inner
def _learn_pair(track: Track, habits: Habits, frame: Frame, settings: Settings) -> None:
    habits.pairs += 1
    _learn_stride(track, habits, max(frame.steps, drift.FEWEST_STEPS))
    _learn_filter(track, habits)
    if settings.look_count:
        _learn_looks(track, habits)
    if settings.confidence >= 0 and track.sightings > _LASTED:
        _add(habits.confidence, track.confidence)


@inner
def misses_evident(habits: Habits) -> bool:
    return bool(habits.returns.value > _OFTEN_BACK * habits.stays.value + _BY_CHANCE)


@inner
def _add(mean: Mean, value: float) -> None:
    mean.count += 1
    mean.value += max(1 / mean.count, _SLOWEST) * (value - mean.value)


@inner
def _learn_presence(track: Track, habits: Habits) -> None:
    trust = track.trust if track.found >= 0 else 0.0
    if not track.missed:
        _add(habits.births, 1 - trust)
    earlier_sightings = track.sightings - (not track.missed)
    if earlier_sightings and track.gap == 0:
        _add(habits.lasts if earlier_sightings == 1 else habits.stays, trust)
    elif earlier_sightings > 1 and (track.gap == 1 or track.gap >= _HIDDEN):
        back = trust if track.off_course < ON_COURSE else 0.0
        _add(habits.returns if track.gap == 1 else habits.emerges, back)


@inner
def _learn_stride(track: Track, habits: Habits, steps: float) -> None:
    square = usual = 0.0
    for axis in range(AXES):
        square += (track.move[axis] / (steps * track.size[axis])) ** 2
        usual += habits.stride[axis]
    if square > _STILL * track.stride:
        weight = min(1.0, _LONGEST_STRIDE * usual / square) if habits.moves else 1.0
        habits.moves += track.trust
        rate = track.trust * max(1 / habits.moves, _SLOWEST)
        for axis in range(AXES):
            along = weight * (track.move[axis] / (steps * track.size[axis])) ** 2
            habits.stride[axis] += rate * (along - habits.stride[axis])


@inner
def _learn_filter(track: Track, habits: Habits) -> None:
    """A filter with the right gains has uncorrelated surprises (Mehra, 1970)."""
    rate = max(2 / (habits.pairs + 1), _SLOWEST)
    echo, lag, energy = 0.0, 0.0, 1.0
    for axis in range(AXES):
        surprise, earlier, trend = track.surprise[axis], track.earlier[axis], track.trend[axis]
        area = track.size[axis] ** 2
        habits.noise[axis] += rate * (surprise**2 / area - habits.noise[axis])
        habits.speed[axis] += rate * (track.velocity[axis] ** 2 / area - habits.speed[axis])
        echo += surprise * earlier / track.noise[axis]
        lag += surprise * trend / track.noise[axis]
        energy += (surprise**2 + earlier**2 + trend**2) / track.noise[axis]
    swerved = 1.0 if track.off_course > ON_COURSE else 0.0
    _add(habits.swerves if track.sightings > _LASTED else habits.first_swerves, swerved)
    _add(habits.exact, 1.0 if track.error < 0.5 else 0.0)
    if track.sightings > _LASTED:
        pace = max(1 / np.sqrt(habits.pairs + _FIRST_PAIRS), _LEAST_PACE) / energy
        habits.wander = _nudged(habits.wander, _WANDER_RATE * pace * echo)
        habits.agility = _nudged(habits.agility, _AGILITY_RATE * pace * lag)


@inner
def _nudged(share: float, step: float) -> float:
    """The share times about exp(step)."""
    return min(max(share * (1 + step + step**2 / 2), _LEAST_SHARE), _MOST_SHARE)


@inner
def _learn_looks(track: Track, habits: Habits) -> None:
    rate = max(1 / habits.pairs, _SLOWEST)
    for look in range(LOOKS):
        habits.typical[look] += rate * (track.looks[look] - habits.typical[look])
        apart = abs(track.looks[look] - habits.typical[look])
        habits.variety[look] += rate * (apart - habits.variety[look])
        habits.change[look] += rate * (abs(track.change[look]) - habits.change[look])
