"""What is believed of each object, in sight or not."""

from typing import Annotated, TypeAlias

import numpy as np

import pellmell as pm
from pellmell import jit

AXES = 3  # fewer are padded with zeros, and any more stay as they were last seen
TRACK = np.dtype(
    [
        ("place", float, (AXES,)),
        ("velocity", float, (AXES,)),  # its own, apart from what moves every object
        ("kind", float),
        ("exists", float),  # the chance that it does
        ("variance", float),  # of its place, in cells squared
        ("seen", bool),
    ],
    align=True,
)
Tracks: TypeAlias = Annotated[pm.Array, jit.Layout(TRACK, 1)]

_VAGUE = 3.0  # the error of a place, in cells, that halves the sureness
_GATE, _WIDEST_GATE = 1.5, 8.0  # in cells


def are_possible(tracks: Tracks) -> bool:
    finite = np.isfinite([tracks["place"], tracks["velocity"]]).all()
    chances = (tracks["exists"] >= 0) & (tracks["exists"] <= 1)
    return bool(finite and chances.all() and (tracks["variance"] >= 0).all())


@jit.entry
def sureness(tracks: Tracks) -> jit.Floats:
    """The chance that each object exists, discounted as its place grows vague."""
    sure = np.empty(len(tracks))
    for row, track in enumerate(tracks):
        sure[row] = track.exists / (1 + track.variance / _VAGUE**2)
    return sure


@jit.entry
def find_again(expected: Tracks, new: Tracks, successor: jit.Ints, cell: jit.Floats) -> None:
    """Give each object that has appeared the nearest lost track of its kind, within a gate."""
    paired = np.zeros(len(new) + 1, np.bool_)
    for row in successor:
        paired[row] = True
    for row, found in enumerate(new):
        nearest, least = -1, np.inf
        for was in range(0 if paired[row] else len(expected)):
            lost = expected[was]
            if successor[was] < 0 and lost.kind == found.kind:
                gate = min(_GATE + 2 * lost.variance**0.5, _WIDEST_GATE)
                distance = _distance(lost.place, found.place, cell)
                if distance <= gate and distance < least:
                    nearest, least = was, distance
        if nearest >= 0:
            successor[nearest] = row


@jit.inner
def _distance(one: jit.Floats, other: jit.Floats, cell: jit.Floats) -> float:
    squares = 0.0
    for axis in range(AXES):
        squares += ((one[axis] - other[axis]) / cell[axis]) ** 2
    return float(squares**0.5)
