"""Which way a new object is likely to be going: as others of its kind that appeared nearby.

People come in by doors and traffic by lanes. Each kind remembers its latest entrances, and
learns how far to believe them, which is not at all where they tell nothing.
"""

from pellmell.jit import inner
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking.records import ENTRANCES, Habits, Track

SIGHTINGS = 4  # a track's entrance is noted at this sighting, when its velocity is known
_PRIOR = 10.0  # the first guess, that they tell nothing, is worth so many entrances
_SLOWEST = 0.03
_LEAST_UNEXPLAINED = 0.2


@inner
def expect(track: Track, habits: Habits) -> float:
    """Give a new track its likely velocity. Returns the share of the usual speed left unknown."""
    total = 0.0
    for axis in range(AXES):
        track.hunch[axis] = 0.0
    for index in range(min(habits.entered, ENTRANCES)):
        entrance, square = habits.entrances[index], 0.0
        for axis in range(AXES):
            square += ((entrance.place[axis] - track.position[axis]) / track.size[axis]) ** 2
        weight = 1 / (1 + square / track.stride) ** 2
        total += weight
        for axis in range(AXES):
            track.hunch[axis] += weight * entrance.velocity[axis]
    belief = min(max(habits.agreement, 0.0), 1.0)
    for axis in range(AXES):
        track.hunch[axis] = track.hunch[axis] / total if total else 0.0
        track.velocity[axis] = belief * track.hunch[axis]
    return float(max(1 - belief**2, _LEAST_UNEXPLAINED))


@inner
def learn(track: Track, habits: Habits) -> None:
    """agreement = the mean of 2 hunch . velocity / (hunch . hunch + velocity . velocity)"""
    entrance = habits.entrances[habits.entered % ENTRANCES]
    shared = own = 0.0
    for axis in range(AXES):
        entrance.place[axis] = track.position[axis] - (SIGHTINGS - 1) * track.velocity[axis]
        entrance.velocity[axis] = track.velocity[axis]
        shared += 2 * track.hunch[axis] * track.velocity[axis]
        own += track.hunch[axis] ** 2 + track.velocity[axis] ** 2
    habits.entered += 1
    if own > 0:
        rate = max(1 / (habits.entered + _PRIOR), _SLOWEST)
        habits.agreement += rate * (shared / own - habits.agreement)
