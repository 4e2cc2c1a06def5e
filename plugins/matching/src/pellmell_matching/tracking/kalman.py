"""One track's Kalman filter, with a constant velocity and a noise level of its own.

    position' = position + velocity + a random step,  of variance wander * jitter
    velocity' = velocity + a random change,           of variance agility * jitter
    sighting  = position + the detector's error,      of variance jitter

The three variances add up to the track's `noise`, which it estimates from its own surprises, as
in West and Harrison's dynamic linear models. Its kind's habits give their proportions.
"""

import numpy as np

from pellmell.jit import inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import entrances
from pellmell_matching.tracking.records import LOOKS, Frame, Habits, Settings, Sighting, Track

FAR = 1e30  # the `off_course` of a track that has no sighting near
_NOISE_RATE = 0.12  # a track's noise follows its last few surprises,
_KINDS_SHARE = 0.3  # and leans towards its kind's, since so few give a rough estimate
_LARGEST_SURPRISE = 25.0  # in variances: one wild sighting must not open the gate wide
_FIRST_NOISE = 0.25  # of the stride, until a kind's own is known
_LEAST_NOISE = 1e-4  # of the stride
_WHOLE_NOISE = 0.03  # the least, in cells or pixels
_WHOLE_STRIDE = 0.5
_UNLIKE_ITS_KIND = 100.0  # in variances, for a first move
_TREND_RATE = 0.4
_BOX_RATE = 0.35  # a box's size and looks are smoothed, as its detector jitters


@inner
def prepare(track: Track, habits: Habits, frame: Frame, settings: Settings) -> None:
    """Take up what a track's kind has learned. One that has just begun gets its uncertainty."""
    learned = max(habits.stride[0], habits.stride[1], habits.stride[2])
    least = _WHOLE_STRIDE * settings.whole[0] / track.size[0] ** 2
    track.stride = max(learned if learned > 0 else frame.guessed_stride, least)
    track.jitter = 1 / (1 + habits.wander + habits.agility)
    if track.sightings > 1 or track.missed:
        return
    speed = noise = 0.0
    for axis in range(AXES):
        area, known = track.size[axis] ** 2, habits.pairs > 0
        usual = habits.noise[axis] if known else _FIRST_NOISE * track.stride
        track.noise[axis] = area * usual + _least_noise(track, axis, settings)
        if axis < settings.axes:
            speed += habits.speed[axis] if known else track.stride
            noise += track.noise[axis] / area
    track.position_variance, track.covariance = track.jitter, 0.0
    track.velocity_variance = entrances.expect(track, habits) * speed / noise


@inner
def stride_along(track: Track, habits: Habits, axis: int, least_share: float) -> float:
    stride: float = max(habits.stride[axis], least_share * track.stride)
    return stride if habits.moves else track.stride


@inner
def _least_noise(track: Track, axis: int, settings: Settings) -> float:
    least: float = _LEAST_NOISE * track.stride * track.size[axis] ** 2
    return least + _WHOLE_NOISE * float(settings.whole[axis])


@inner
def predict(track: Track, habits: Habits, steps: float) -> None:
    for axis in range(AXES):
        track.position[axis] += steps * track.velocity[axis]
    wander, agility = track.jitter * habits.wander, track.jitter * habits.agility
    track.position_variance += steps * (
        wander + 2 * track.covariance + steps * (track.velocity_variance + steps * agility / 3)
    )
    track.covariance += steps * (track.velocity_variance + steps * agility / 2)
    track.velocity_variance += steps * agility
    track.elapsed += steps


@inner
def spread(track: Track) -> float:
    """The variance of the next sighting about the prediction, over the track's noise."""
    variance: float = track.position_variance + track.jitter
    return variance


@inner
def off_course(track: Track, seen: Sighting) -> float:
    """The squared distance of a sighting from the prediction, in variances."""
    square = 0.0
    for axis in range(AXES):
        square += (seen.position[axis] - track.position[axis]) ** 2 / track.noise[axis]
    return square / spread(track)


@inner
def correct(track: Track, seen: Sighting, habits: Habits, settings: Settings) -> None:
    """Take in a sighting, whose `off_course` is already in the track."""
    if track.sightings == 1 and track.off_course > _UNLIKE_ITS_KIND:
        _doubt_velocity(track)
    variance = spread(track)
    for axis in range(AXES):  # a box that is partly hidden has its centre off by half the loss
        variance += ((seen.size[axis] - track.size[axis]) / 2) ** 2 / track.noise[axis]
    position_gain, velocity_gain = track.position_variance / variance, track.covariance / variance
    _note_surprise(track, seen, habits, settings)
    track.error = 0.0
    for axis in range(AXES):
        error = seen.position[axis] - track.position[axis]
        track.position[axis] += position_gain * error
        track.velocity[axis] += velocity_gain * error
        track.pushed[axis] += error
        track.error = max(track.error, abs(error))
        track.move[axis] = seen.position[axis] - track.last_seen[axis]
        track.last_seen[axis] = seen.position[axis]
        track.size[axis] += _BOX_RATE * (seen.size[axis] - track.size[axis])
    track.velocity_variance -= velocity_gain * track.covariance
    track.position_variance *= 1 - position_gain
    track.covariance *= 1 - position_gain
    for look in range(LOOKS):
        track.change[look] = seen.looks[look] - track.looks[look]
        track.looks[look] += (_BOX_RATE if settings.sizes[0] >= 0 else 1.0) * track.change[look]


@inner
def _doubt_velocity(track: Track) -> None:
    """Widen a new track's prior as far as its first move, which then sets its velocity."""
    variance = track.off_course * spread(track)
    track.position_variance += variance
    track.covariance += variance / track.elapsed
    track.velocity_variance += variance / track.elapsed**2


@inner
def _note_surprise(track: Track, seen: Sighting, habits: Habits, settings: Settings) -> None:
    scale = 1 / np.sqrt(spread(track) * max(track.off_course / _LARGEST_SURPRISE, 1.0))
    rate = max(1 / (track.sightings + 2), _NOISE_RATE)
    for axis in range(AXES):
        surprise = scale * (seen.position[axis] - track.position[axis])
        track.trend[axis] += _TREND_RATE * (track.earlier[axis] - track.trend[axis])
        track.earlier[axis], track.surprise[axis] = track.surprise[axis], surprise
        usual = habits.noise[axis] * track.size[axis] ** 2
        noise = surprise**2 + _KINDS_SHARE * (usual - surprise**2)
        track.noise[axis] += rate * (
            noise + _least_noise(track, axis, settings) - track.noise[axis]
        )
