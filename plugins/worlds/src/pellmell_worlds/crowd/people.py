"""Where the people walk. They never see the robot, so a whole episode is known at its start."""

import math
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_worlds.crowd import orca
from pellmell_worlds.crowd.track_file import Tracks

RADIUS = 0.3  # metres, of the robot and of each person
SPEED = 1.0  # metres a second, at most, of the robot and of simulated people
HALF_WAY = 4.0  # metres from the robot's start to the middle of its crossing

_ORCA_MARGIN = 0.01  # added to each radius
_NOISE = 0.5  # on each axis of a person's start
_APART = 2 * RADIUS + 0.2  # the least distance between any two starts or goals
_PEOPLE_ON_CIRCLE = 16  # with more, the circle grows so that they fit
_CLEAR_START = 1.5  # metres from the robot to the nearest recorded person
_TRIES = 1_000


class Crossing(NamedTuple):
    """One episode."""

    start: complex
    goal: complex
    paths: pm.Array  # (steps + 1, people); NaN while a person is absent


def gait(step: float) -> orca.Gait:
    return orca.Gait(2 * (RADIUS + _ORCA_MARGIN), SPEED, step)


def circle(rng: np.random.Generator, people: int, steps: int, step: float) -> Crossing:
    """People start around a circle and walk to the opposite point (Chen and others, 2019)."""
    start = -1j * HALF_WAY
    radius = HALF_WAY * max(1, people / _PEOPLE_ON_CIRCLE)
    starts = np.array([start])
    while len(starts) <= people:
        place = radius * np.exp(2j * math.pi * rng.random())
        place += complex(*rng.uniform(-_NOISE, _NOISE, 2))
        if min(np.abs(starts - place).min(), np.abs(starts + place).min()) >= _APART:
            starts = np.append(starts, place)
    places, goals, velocities = starts[1:], -starts[1:], np.zeros(people, complex)
    paths = [places.copy()]
    for _ in range(steps):
        orca.advance(places, velocities, goals, gait(step))
        paths.append(places.copy())
    return Crossing(start, -start, np.array(paths))


class Replay:
    """Crossings through the middle of a recording, at any angle, when enough people are in it."""

    def __init__(self, tracks: Tracks, part: tuple[float, float], people: int) -> None:
        self._middle = complex(np.median(tracks.places.real), np.median(tracks.places.imag))
        first, last = np.multiply(part, tracks.frames.max() + 1)
        kept = (first <= tracks.frames) & (tracks.frames < last)
        self._tracks = Tracks(*(column[kept] for column in tracks))
        self._frames, self._counts = np.unique(self._tracks.frames, return_counts=True)
        self._people = people

    def openings(self, steps: int) -> pm.Array:
        """The frames at which an episode of so many steps may start."""
        roomy = self._frames + steps <= self._frames.max(initial=0)
        openings: pm.Array = self._frames[roomy & (self._counts >= self._people)]
        return openings

    def crossing(self, rng: np.random.Generator, steps: int) -> Crossing:
        openings = self.openings(steps)
        for _ in range(_TRIES):
            paths = self._paths(rng.choice(openings), steps)
            way = HALF_WAY * np.exp(2j * math.pi * rng.random())
            if not (np.abs(paths[0] - (self._middle - way)) < _CLEAR_START).any():
                return Crossing(self._middle - way, self._middle + way, paths)
        raise pm.PellmellError(f"the tracks leave no start {_CLEAR_START} m clear of everyone")

    def _paths(self, opening: int, steps: int) -> pm.Array:
        rows = slice(*np.searchsorted(self._tracks.frames, [opening, opening + steps + 1]))
        frames, identities, places = (column[rows] for column in self._tracks)
        present, people = np.unique(identities, return_inverse=True)
        paths = np.full((steps + 1, len(present)), np.nan, complex)
        paths[frames - opening, people] = places
        return paths
