"""Running the fitted laws forward for many plans at once: the robot first, then each object."""

import math
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact.physics import (
    COSINE,
    FIRST_HAT,
    HATS,
    LINEAR,
    SHAPES,
    SINE,
    Scale,
    Terms,
)

_FARTHEST = 1e3  # spans. A poor model may be unstable, and this keeps it finite.


class Laws(NamedTuple):
    """The terms of a `Physics`, with their state features counted among the few in use."""

    scale: Scale
    features: jit.Ints
    drive: Terms
    ego: Terms
    wages: Terms
    slots: int
    axes: int


class Course(NamedTuple):
    """The robot under each plan. The last axis runs through the plans, step after step."""

    slots: jit.Floats2  # (slots, plans at the start and after each step)
    maps: jit.Floats3  # (axes, 1 + axes, the same): a still object at x is then at map [1, x]
    wages: jit.Floats  # (plans after each step,)


def compacted(features: pm.Array, terms: Terms) -> Terms:
    return terms._replace(state=np.searchsorted(features, terms.state))


def evaluate(terms: Terms, basis: pm.Array, states: pm.Array, scale: Scale, size: int) -> pm.Array:
    """(size, n): the outputs of some terms, for (state, n) states."""
    features, outputs = np.unique(terms.state), np.zeros((size, states.shape[1]))
    add_terms(
        compacted(features, terms), basis, 0, state_features(states, scale, features), outputs
    )
    return outputs


@jit.entry
def state_features(states: jit.Floats2, scale: Scale, features: jit.Ints) -> pm.Array:
    """(features, n): some features of (state, n) states."""
    values = np.ones((len(features), states.shape[1]))
    for row, feature in enumerate(features):
        if feature == 0:
            continue
        number, shape = divmod(feature - 1, SHAPES)
        low, per_span = scale.low[number], 1 / scale.span[number]
        given, out = states[number], values[row]
        if shape == LINEAR:
            for at in range(len(out)):
                out[at] = min(max((given[at] - low) * per_span - 0.5, -_FARTHEST), _FARTHEST)
        elif shape in (COSINE, SINE):
            for at in range(len(out)):
                out[at] = math.cos(given[at]) if shape == COSINE else math.sin(given[at])
        else:
            for at in range(len(out)):
                knot = (HATS - 1) * min(max((given[at] - low) * per_span, 0.0), 1.0)
                out[at] = max(0.0, 1 - abs(knot - (shape - FIRST_HAT)))
    return values


@jit.entry
def add_terms(
    terms: Terms, basis: jit.Floats2, first: int, features: jit.Floats2, outputs: jit.Floats2
) -> None:
    """Add the terms to the outputs. Their actions' features start at column `first`."""
    for term, weight in enumerate(terms.weight):
        action, state = basis[terms.action[term], first:], features[terms.state[term]]
        output = outputs[terms.output[term]]
        for at in range(len(output)):
            output[at] += weight * action[at] * state[at]


@jit.entry
def make_rigid(maps: jit.Floats3) -> None:
    """Turn each of (axes, 1 + axes, n) fitted [shift, turn] into [shift, matrix], in place.

    The fit is of move = shift + turn (x + move / 2), in which a rotation has no diagonal (Cayley's
    form). So multiply by (I - turn / 2)^-1 = I + (turn / 2 + turn^2 / 4) / (1 - trace(turn^2) / 8).
    """
    axes, columns, count = maps.shape
    once = _turned(maps, maps)
    twice, divisor = _turned(maps, once), np.ones(count)
    for axis in range(axes):
        for at in range(count):
            divisor[at] -= min(once[axis, 1 + axis, at], 0.0) / 8
    for axis in range(axes):
        for column in range(columns):
            for at in range(count):
                more = once[axis, column, at] / 2 + twice[axis, column, at] / 4
                maps[axis, column, at] += more / divisor[at]


@jit.inner
def _turned(maps: pm.Array, other: pm.Array) -> pm.Array:
    """The matrix of each map, times the columns of another."""
    axes, columns, count = maps.shape
    product = np.zeros((axes, columns, count))
    for axis in range(axes):
        for column in range(columns):
            for inner in range(axes):
                for at in range(count):
                    product[axis, column, at] += (
                        maps[axis, 1 + inner, at] * other[inner, column, at]
                    )
    return product


@jit.entry
def ego_of(laws: Laws, state: jit.Floats, basis: jit.Floats2) -> pm.Array:
    """The rows of [shift, matrix] for the one step that led to a state."""
    rows = np.zeros((laws.axes * (1 + laws.axes), 1))
    features = state_features(state.reshape(-1, 1), laws.scale, laws.features)
    add_terms(laws.ego, basis, 0, features, rows)
    make_rigid(rows.reshape(laws.axes, 1 + laws.axes, 1))
    return rows.reshape(laws.axes, 1 + laws.axes)


@jit.entry
def drive(laws: Laws, start: jit.Floats, actions: jit.Floats3, basis: jit.Floats2) -> Course:
    """Follow (controls, steps, plans) scaled actions, whose features are (basis, steps * plans)."""
    (_, steps, plans), slots, axes = actions.shape, laws.slots, laws.axes
    size, state = (steps + 1) * plans, np.empty((len(start), plans))
    maps, wages = np.zeros((axes, 1 + axes, size)), np.zeros((steps, 1, plans))
    course = Course(np.empty((slots, size)), maps, wages.ravel())
    for number, value in enumerate(start):
        state[number].fill(value)
    for axis in range(axes):
        maps[axis, 1 + axis, :plans].fill(1)
    features = state_features(state, laws.scale, laws.features)
    _record(state, 0, course.slots)
    for step in range(steps):
        change, ego = state[slots : 2 * slots], np.zeros((axes * (1 + axes), plans))
        change.fill(0)
        add_terms(laws.drive, basis, step * plans, features, change)
        for plan in range(plans):
            for slot in range(slots):
                state[slot, plan] += change[slot, plan]
            for control in range(len(start) - 2 * slots):
                state[2 * slots + control, plan] = actions[control, step, plan]
        features = state_features(state, laws.scale, laws.features)
        add_terms(laws.ego, basis, step * plans, features, ego)
        add_terms(laws.wages, basis, step * plans, features, wages[step])
        _record(state, step + 1, course.slots)
        make_rigid(ego.reshape(axes, 1 + axes, plans))
        _compose(ego.reshape(axes, 1 + axes, plans), step, maps)
    return course


@jit.inner
def _record(state: pm.Array, step: int, slots: pm.Array) -> None:
    plans = state.shape[1]
    for slot in range(len(slots)):
        for plan in range(plans):
            slots[slot, step * plans + plan] = state[slot, plan]


@jit.inner
def _compose(ego: pm.Array, step: int, maps: pm.Array) -> None:
    """The next map is the last one, followed by x += shift + matrix x."""
    axes, columns, plans = ego.shape
    for axis in range(axes):
        for column in range(columns):
            for plan in range(plans):
                last = step * plans + plan
                total = maps[axis, column, last] + (ego[axis, 0, plan] if column == 0 else 0.0)
                for other in range(axes):
                    total += ego[axis, 1 + other, plan] * maps[other, column, last]
                maps[axis, column, last + plans] = total


@jit.inner
def travel(maps: pm.Array, places: pm.Array, path: pm.Array) -> None:
    """Fill in the path that the robot sees, from an object's own (steps + 1, axes) places."""
    (steps, axes), plans = places.shape, maps.shape[2] // len(places)
    for axis in range(axes):
        for at in range(steps * plans):
            path[axis, at] = maps[axis, 0, at]
        for other in range(axes):
            for step in range(steps):
                place, first = (
                    places[step, other],
                    np.uint64(step * plans),
                )  # unsigned, to vectorise
                for at in range(first, first + np.uint64(plans)):
                    path[axis, at] += maps[axis, 1 + other, at] * place


@jit.entry
def squared_distances(offsets: jit.Floats2, lag: int, stretch: jit.Floats, swept: bool) -> pm.Array:
    """For moves from offsets[:, i] to offsets[:, i + lag]: at the end or, if `swept`, the least."""
    count = offsets.shape[1] - lag
    squares, along, length = np.zeros(count), np.zeros(count), np.zeros(count)
    for axis, factor in enumerate(stretch):
        starts, ends = offsets[axis], offsets[axis, lag:]
        for at in range(count):
            end, back = factor * ends[at], factor * (starts[at] - ends[at])
            squares[at] += end * end
            along[at] -= end * back
            length[at] += back * back
    for at in range(count if swept else 0):
        share = min(max(along[at] / (length[at] + 1e-300), 0.0), 1.0)
        squares[at] = max(0.0, squares[at] - share * (2 * along[at] - share * length[at]))
    return squares
