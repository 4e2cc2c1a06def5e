"""Everything that the model has found out, as records of arrays."""

import enum
from typing import NamedTuple

import numpy as np

from pellmell import jit
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import GAINS

NOWHERE = -1
SIDES = (-1.0, 1.0)  # of a limit
LINEAR, COSINE, SINE, FIRST_HAT = range(4)  # the shapes of the features of one number
HATS = 5
SHAPES = FIRST_HAT + HATS
_FIRST_INERTIA = 0.9


class Form(enum.IntEnum):
    """How the context gives the goal's offset. A *run* is one field for each axis, in a row."""

    NONE = 0
    OFFSET = 1  # the run at `first`
    DIFFERENCE = 2  # the run at `first`, less the run at `second`
    FIXED = 3  # `place`, less the run at `first`
    DISTANCE = 4  # the field `first`, along the first axis
    BEARING = 5  # the field `first`, at the angle `second` times `unit`
    DIRECTION = 6  # the field `first`, along the run at `second`


class Goal(NamedTuple):
    form: int
    first: int
    second: int
    unit: float
    place: jit.Floats


class Frame(NamedTuple):
    """Where the robot and its goal are. Runs index the context, then the robot's own object."""

    origin: int  # the run that holds the robot's position; NOWHERE if positions are relative
    own_kind: int  # the kind of the object that is the robot, or NOWHERE
    goal: Goal
    sure: bool  # rewards have borne the goal out; otherwise it is only being tried


class Scale(NamedTuple):
    """The usual range of each number of the state."""

    low: jit.Floats
    span: jit.Floats


class Terms(NamedTuple):
    """outputs[output] += weight * (feature of the action) * (feature of the state).

    State feature 0 is the constant, and 1 + SHAPES * i + shape is a shape of number i.
    """

    output: jit.Ints
    action: jit.Ints
    state: jit.Ints
    weight: jit.Floats


class Gaits(NamedTuple):
    """How each kind moves of itself."""

    blend: jit.Floats3  # (kinds, axes, gains): the weights of the running means in its next move
    inertia: jit.Floats2  # (kinds, axes): how much of a move is left a step later
    error: jit.Floats2  # (kinds, axes): the root mean square error of that
    pace: jit.Floats2  # (kinds, axes): the same for an object that is new
    measured: jit.Flags  # per kind, whether it has been seen to move
    tried: jit.Flags  # per feature of the action, whether any move was seen with it


class Sources(NamedTuple):
    """What nearness does, for each kind and then for the goal. A radius of 0 means nothing."""

    stretch: jit.Floats2  # (sources, axes): multiplies an offset before its length is taken
    swept: jit.Flags  # an ending depends on the least distance during the step
    end_radius: jit.Floats
    end_leeway: jit.Floats  # by which that may be off, since no step has come just so near
    end_softness: jit.Floats  # of its edge: the chance is logistic in (radius - distance) / this
    payoff: jit.Floats  # of an ending, beyond the ordinary reward
    touch_radius: jit.Floats
    touch_reward: jit.Floats
    consumed: jit.Floats  # the chance that a touched object goes
    progress: jit.Floats  # the reward for each unit of distance gained
    remoteness: jit.Floats  # the reward for each unit of distance left
    stride: jit.Floats  # the distance that can be gained in a step
    untouched: jit.Flags  # it has been seen, but never from close by


class Limits(NamedTuple):
    """Endings where side * (context[field] - threshold) > 0. Each is (fields, 2 sides)."""

    threshold: jit.Floats2
    chance: jit.Floats2
    payoff: jit.Floats2


class Usual(NamedTuple):
    """A step on which nothing is near."""

    reward: float
    hazard: float
    payoff: float
    largest: float  # the size of the largest reward seen


class Physics(NamedTuple):
    frame: Frame
    scale: Scale
    drive: Terms  # the change of each slot, from the state before
    ego: Terms  # the rows of [shift, turn] by which the scene moves, from the state after
    obeys: bool  # the objects' moves follow the action, so their positions are relative
    inertia: jit.Floats  # per axis, the mean of the objects' own
    gaits: Gaits
    wages: Terms  # the ordinary reward, from the state after
    sources: Sources
    limits: Limits
    usual: Usual


def no_terms() -> Terms:
    return Terms(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


def ignorance(layout: Layout) -> Physics:
    """Nothing moves and nothing matters."""
    count, axes = layout.kinds + 1, layout.axes
    blank = {name: np.zeros(count) for name in Sources._fields}
    blank |= {name: np.zeros(count, bool) for name in ("swept", "untouched")}
    return Physics(
        frame=Frame(NOWHERE, NOWHERE, Goal(0, 0, 0, 1.0, np.zeros(axes)), False),
        scale=Scale(np.zeros(layout.state_size), np.ones(layout.state_size)),
        drive=no_terms(),
        ego=no_terms(),
        obeys=False,
        inertia=np.full(axes, _FIRST_INERTIA),
        gaits=Gaits(
            blend=np.zeros((layout.kinds, axes, len(GAINS))),
            inertia=np.zeros((layout.kinds, axes)),
            error=np.zeros((layout.kinds, axes)),
            pace=np.zeros((layout.kinds, axes)),
            measured=np.zeros(layout.kinds, bool),
            tried=np.zeros(layout.basis_size, bool),
        ),
        wages=no_terms(),
        sources=Sources(**blank | {"stretch": np.ones((count, axes))}),
        limits=Limits(*np.zeros((3, layout.fields, 2))),
        usual=Usual(0.0, 0.0, 0.0, 0.0),
    )
