"""Where an object that exists is seen: a map of the field of view, learned by counting.

The view is fixed among the positions themselves or, if they are absolute, round the agent. Which
of the two holds shows in where objects have been seen, as that region is the smaller.
"""

from typing import NamedTuple, Self

import numpy as np

from pellmell import jit
from pellmell.jit import Plain
from pellmell_bayes.history.tracks import AXES, Tracks

_ACROSS = 16  # the most cells across the region where objects have been seen
_SIDE = _ACROSS + 2  # with room for rounding at both ends
_SUREST = 0.95
_DOUBT = 0.5  # the trials without a sighting that each cell starts with
_SURVIVAL = 0.99  # the chance that an object still exists a step later
_OUTSIDE = -1


class Sight(NamedTuple):
    lowest: jit.Floats2  # (2, axes): of the places seen, as they are and less the agent's own
    highest: jit.Floats2
    sightings: jit.Floats  # per cell
    trials: jit.Floats

    @classmethod
    def blank(cls, axes: int) -> Self:
        lowest, highest = np.zeros((2, 2, AXES))
        return cls(lowest, highest, *np.zeros((2, _SIDE**axes)))


class Grid(NamedTuple):
    """The cells of the map. Their sides are powers of two, so that they seldom change."""

    absolute: int  # 1 if the view is round the agent's own place
    cell: jit.Floats

    @classmethod
    def of(cls, sight: Sight, whole: jit.Flags) -> Self:
        extents = sight.highest - sight.lowest
        absolute = int(extents[1].sum() < extents[0].sum())
        sides = np.where(extents[absolute] > 0, extents[absolute] / _ACROSS, 1.0)
        return cls(absolute, np.maximum(2 ** np.ceil(np.log2(sides)), whole))


@jit.entry
def weigh_misses(sight: Plain[Sight], grid: Plain[Grid], tracks: Tracks, own: jit.Floats) -> None:
    """Lower the chance that each object exists, given that it has not been seen."""
    sight, grid = Sight(*sight), Grid(*grid)
    for track in tracks:
        cell = _cell(sight, grid, track.place, own)
        seen = 0.0 if cell == _OUTSIDE else sight.sightings[cell] / (sight.trials[cell] + _DOUBT)
        exists, chance = _SURVIVAL * track.exists, min(seen, _SUREST)
        track.exists, track.seen = exists * (1 - chance) / (1 - exists * chance), False  # Bayes


@jit.entry
def count(
    sight: Plain[Sight], grid: Plain[Grid], expected: Tracks, seen: jit.Flags, own: jit.Floats
) -> None:
    """An object that was missed counts as much of a trial as it was likely to exist."""
    sight, grid = Sight(*sight), Grid(*grid)
    for row, track in enumerate(expected):
        cell = _cell(sight, grid, track.place, own)
        if cell != _OUTSIDE:
            sight.trials[cell] += 1.0 if seen[row] else track.exists
            sight.sightings[cell] += seen[row]


@jit.entry
def widen(sight: Plain[Sight], tracks: Tracks, own: jit.Floats) -> bool:
    """Take in the places of the objects in sight. True if the region has grown."""
    lowest, highest, _, _ = sight
    grown, blank = False, np.count_nonzero(lowest) + np.count_nonzero(highest) == 0
    for track in tracks:
        if not track.seen:
            continue
        for frame, axis in np.ndindex(lowest.shape):
            place = track.place[axis] - frame * own[axis]
            if blank or place < lowest[frame, axis]:
                lowest[frame, axis], grown = place, True
            if blank or place > highest[frame, axis]:
                highest[frame, axis], grown = place, True
        blank = False
    return grown


@jit.inner
def _cell(sight: Sight, grid: Grid, place: jit.Floats, own: jit.Floats) -> int:
    cell, frame = 0, grid.absolute
    for axis in range(AXES - 1, -1, -1):
        at, side = np.rint((place[axis] - frame * own[axis]) / grid.cell[axis]), grid.cell[axis]
        lowest, highest = sight.lowest[frame, axis] / side, sight.highest[frame, axis] / side
        if not np.rint(lowest) <= at <= np.rint(highest):
            return _OUTSIDE
        cell = cell * _SIDE + int(at % _SIDE)
    return cell if 0 <= cell < len(sight.trials) else _OUTSIDE
