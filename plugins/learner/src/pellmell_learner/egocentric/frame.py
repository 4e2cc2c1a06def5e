"""The learner's point of view: the origin, each field's scale, and which kinds may be itself."""

from typing import Annotated, NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.egocentric.keys import extended

SCALE = np.dtype(
    [
        ("column", np.int64),
        ("centre", np.float64),
        ("unit", np.float64),
        ("knee", np.float64),  # units from the centre, beyond which tiles widen
    ]
)
Scales = Annotated[pm.Array, jit.Layout(SCALE, 1)]
NO_KNEE = 1e12  # for a field with a few levels, each of which has its own tile
NEVER = -1000.0  # as log odds
_IN_A_LOOK = 3


class Frame(NamedTuple):
    """Features change only when this does."""

    axes: Scales  # a column, if not ABSENT, is the context's field that gives the agent's place
    attributes: Scales
    context: Scales
    selves: jit.Floats  # per kind, the log odds that the agent is of it; empty if it is no object


@jit.inline
def scaled(value: float, centre: float, unit: float, knee: float) -> float:
    """In units from the centre. Past the knee they widen, so that no value is out of range."""
    units = (value - centre) / unit
    beyond = abs(units) / knee
    return float(units if beyond <= 1 else np.sign(units) * knee * (1 + np.log(beyond)))


@jit.inline
def level_of(objects: pm.Array, row: int, attributes: pm.Array, number: int) -> float:
    """One of an object's attributes, in units."""
    field = attributes[number]
    return scaled(objects[row, field.column], field.centre, field.unit, field.knee)


@jit.inline
def look_of(objects: pm.Array, row: int, attributes: pm.Array) -> int:
    """One key for an object's first few attributes, coarsely tiled; 0 if it has none."""
    key = 0
    for number in range(min(len(attributes), _IN_A_LOOK)):
        width = 1 if attributes[number].knee == NO_KNEE else 2
        key = extended(key + 1, level_of(objects, row, attributes, number) / width + 0.5)
    return key
