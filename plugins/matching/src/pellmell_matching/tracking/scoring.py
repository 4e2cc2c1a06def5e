"""How much likelier a sighting is to be a track's object than a new one (Sittler, 1964).

    ratio = odds of being seen * density of the move * likeness / density of births

An object either keeps its course, as its filter predicts, or swerves to anywhere about a stride
from where it was last seen. Both are Student's t densities. A track's gate is wherever the ratio
is above 1, so it follows from the track's own uncertainty and from how crowded the scene is.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from pellmell.jit import inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import kalman
from pellmell_matching.tracking.records import LOOKS, Frame, Habits, Settings, Sighting, Track

OUTLOOK = np.dtype(
    [
        ("crowd", np.float64),  # sightings of the track's kind
        ("unlearned", np.float64),  # the share of its drift that is still unknown
        ("course_peak", np.float64),  # the ratio at each density's centre
        ("swerve_peak", np.float64),
        ("swerve_width", np.float64, (AXES,)),
        ("reach", np.float64),  # no sighting farther than this from the prediction is wanted
    ]
)
Outlook: TypeAlias = Any

# Each density is (1 + squared distance / width) ** -power. Widths are in variances and strides.
_COURSE_POWER, _SWERVE_POWER = 4, 2
_COURSE_WIDTH = 5.0
_SWERVE_WIDTH = 1.5
_COURSE_PEAK, _SWERVE_PEAK = (
    tuple(math.gamma(power) / math.gamma(power - n / 2) / math.pi ** (n / 2) for n in range(4))
    for power in (_COURSE_POWER, _SWERVE_POWER)
)  # for each number of axes, what makes it a density

_ISOTROPY = 0.2  # a swerve along any axis has at least this share of the greatest stride
_SUDDEN = 0.04  # and of the guessed one, so that a thing at rest can start to move
_UNLEARNED = 10.0  # times the guessed one, while nothing is known of the drift
_AGAINST_THE_FLOW = 0.3  # of the drift's square, which a new object may not share
_BLIND_SWERVES = 0.5  # the chance of a swerve while the drift is unknown
_LEAST_SWERVES = 0.003
_LEAST_BIRTHS = 0.02  # of a kind, in a frame
_LEAST_RETURNS = 0.005
_FADING = 0.5  # how the chance of a return falls, frame by frame, to that of emerging
_LEAST_SEEN = 0.3  # a tracker that expects to see nothing again could never learn better
_MOST_SEEN = 0.98
_LEAST_STRIDES = 10.0  # the scene is taken to be at least so many strides wide,
_LONELY_STRIDES = 50.0  # and this over its objects more, since a few do not show its width
_LEAST_CHANGE = 0.15  # of a look, as a share of its variety
_WIDTH_CHANGE = 0.4  # the scale of a box's change, as a logarithm
_HEIGHT_CHANGE = 0.2
_APART = 0.5  # the likeness of boxes that do not overlap
_OVERLAPPING = 30.0  # and what the same box adds to it
_GATE_SLACK = 1.000000001  # a pair exactly on the gate is kept


@inner
def look_ahead(
    track: Track, habits: Habits, frame: Frame, settings: Settings, outlook: Outlook
) -> None:
    """Complete the outlook of a predicted track."""
    new = track.sightings == 1
    time = track.elapsed**2 if new else track.elapsed
    against = _AGAINST_THE_FLOW * square(track.pushed) if new else 0.0
    sudden = (_SUDDEN + _UNLEARNED * outlook.unlearned) * frame.guessed_stride
    course = swerve = 1.0  # the scene's squared volume, over each density's
    narrowest = widest = 0.0
    strides = _LEAST_STRIDES + _LONELY_STRIDES / max(frame.rows, 1)
    for axis in range(AXES):
        stride, area = kalman.stride_along(track, habits, axis, _ISOTROPY), track.size[axis] ** 2
        room = max(frame.width[axis] ** 2, strides**2 * stride * area)
        narrow = _COURSE_WIDTH * kalman.spread(track) * track.noise[axis]
        wide = _SWERVE_WIDTH * time * (max(stride, sudden) * area + against)
        outlook.swerve_width[axis] = wide
        if axis < settings.axes:
            course, swerve = course * room / narrow, swerve * room / wide
            narrowest, widest = max(narrowest, narrow), max(widest, wide)
    unseen = (1 - habits.stays.value) ** frame.count  # objects that have been missed from the start
    births = max((habits.births.value + unseen) * outlook.crowd, _LEAST_BIRTHS)
    odds = _odds_of_sighting(track, habits) / births
    usual = habits.first_swerves.value if new else habits.swerves.value
    swerves = max(usual, _LEAST_SWERVES, _BLIND_SWERVES * outlook.unlearned)
    outlook.course_peak = odds * (1 - swerves) * _COURSE_PEAK[settings.axes] * np.sqrt(course)
    outlook.swerve_peak = odds * swerves * _SWERVE_PEAK[settings.axes] * np.sqrt(swerve)
    outlook.reach = _reach(track, outlook, narrowest, widest, settings)


@inner
def square(vector: Any) -> float:
    return float(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)


@inner
def _odds_of_sighting(track: Track, habits: Habits) -> float:
    stays = max(habits.stays.value, _LEAST_SEEN)
    chance: float = max(habits.lasts.value, _LEAST_SEEN) if track.sightings == 1 else stays
    if track.missed:
        soon = max(habits.returns.value, _LEAST_RETURNS)
        late = max(habits.emerges.value, _LEAST_RETURNS)
        returns = late + (soon - late) * _FADING ** (track.missed - 1)
        chance = returns * min(chance / stays, 1.0)
    return min(chance, _MOST_SEEN) / (1 - min(chance, _MOST_SEEN))


@inner
def _reach(track: Track, outlook: Outlook, narrow: float, wide: float, settings: Settings) -> float:
    """A little beyond where each density falls to a ratio of 1."""
    travelled = track.elapsed * np.sqrt(square(track.velocity))
    if settings.gate < np.inf:
        return float(settings.gate * _GATE_SLACK + travelled + np.sqrt(square(track.pushed)))
    course = np.sqrt(narrow * np.sqrt(np.sqrt(outlook.course_peak)))
    swerve = np.sqrt(wide * np.sqrt(outlook.swerve_peak))
    return float(max(course, swerve + travelled))


@inner
def ratio(
    track: Track, outlook: Outlook, seen: Sighting, habits: Habits, settings: Settings
) -> float:
    swerved = 0.0
    for axis in range(AXES):
        swerved += (seen.position[axis] - track.last_seen[axis]) ** 2 / outlook.swerve_width[axis]
    strayed = kalman.off_course(track, seen) / _COURSE_WIDTH
    total: float = outlook.course_peak / (1 + strayed) ** _COURSE_POWER
    total += outlook.swerve_peak / (1 + swerved) ** _SWERVE_POWER
    if settings.look_count:
        total *= _likeness(track, seen, habits)
    if settings.sizes[0] >= 0:
        total *= _box_likeness(track, seen)
    return total if settings.gate == np.inf else _gated(total, track, seen, settings.gate)


@inner
def _gated(ratio: float, track: Track, seen: Sighting, gate: float) -> float:
    """Within a user's gate, an object seen a frame ago is always likelier than a new one."""
    from_prediction = from_before = 0.0
    for axis in range(AXES):
        from_prediction += (seen.position[axis] - track.position[axis]) ** 2
        from_before += (seen.position[axis] - track.last_seen[axis] + track.pushed[axis]) ** 2
    apart = min(from_prediction, from_before) if track.sightings == 1 else from_prediction
    if apart > (gate * _GATE_SLACK) ** 2:
        return 0.0
    return ratio if track.missed else ratio + 1 + 1 / (1 + apart / gate**2)


@inner
def _likeness(track: Track, seen: Sighting, habits: Habits) -> float:
    """For each look, the Cauchy density of its change in one object, over that between two."""
    likeness = 1.0
    for look in range(LOOKS):
        variety = habits.variety[look]
        if variety > 0:
            change = min(max(habits.change[look] / variety, _LEAST_CHANGE), 1.0)
            apart = ((seen.looks[look] - track.looks[look]) / variety) ** 2
            likeness *= change * (1 + apart) / (change**2 + apart)
    return likeness


@inner
def _box_likeness(track: Track, seen: Sighting) -> float:
    """It grows with the boxes' intersection over union, and falls as their sizes differ."""
    shared = own = other = 1.0
    for axis in range(AXES):
        size, seen_size = track.size[axis], seen.size[axis]
        apart = abs(seen.position[axis] - track.position[axis])
        shared *= max(0.0, min(size, seen_size, (size + seen_size) / 2 - apart))
        own, other = own * size, other * seen_size
    wider = np.log(seen.size[0] / track.size[0]) / _WIDTH_CHANGE
    taller = np.log(seen.size[1] / track.size[1]) / _HEIGHT_CHANGE
    overlap = shared / (own + other - shared)
    return float((_APART + _OVERLAPPING * overlap) / (1 + wider**2 + taller**2) ** 3)
