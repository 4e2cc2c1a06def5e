"""What the predicted paths earn and risk.

A *moment* is one step of one plan. Arrays run through the plans within each step, so the moment
a step earlier is `plans` places before.
"""

import math
from typing import NamedTuple, cast

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact import rollout
from pellmell_planning.contact.physics import SIDES, Limits, Sources, Usual
from pellmell_planning.contact.rollout import Course, Laws

_TOUCH_EDGE = 0.05  # the softness of a touch's edge, in radii
_LIMIT_EDGE = 0.02  # and of a limit's, in spans
_AT_THE_END = cast(bool, np.False_)  # for a plain False, Numba would compile a function again
_BEYOND = 7.0  # softnesses, past which a chance counts as none
_LOGISTIC_VARIANCE = math.pi**2 / 3  # at a softness of 1


class Things(NamedTuple):
    """The objects that are near enough to matter, the harmful ones first."""

    row: jit.Ints  # in the scene
    source: jit.Ints
    place: jit.Floats2  # (things, axes)
    move: jit.Floats2  # its own, on the next step
    inertia: jit.Floats2  # the share of that which is left a step later
    blur: jit.Floats2  # the softness that the next step adds to its edge
    growth: jit.Floats2  # the share of that which each further move adds


class Terrain(NamedTuple):
    """What pricing needs of a `Physics`."""

    sources: Sources
    limits: Limits
    usual: Usual
    idle: float  # the value of usual steps for ever
    has_goal: bool
    discount: float


class _Row(NamedTuple):
    """One row of the forecast, moment by moment."""

    rewards: jit.Floats
    hazards: jit.Floats
    spared: jit.Floats  # the chance that no more harmful row ends the step; all rows share it


class _Path(NamedTuple):
    offsets: jit.Floats2  # (axes, plans + moments), from the robot: at the start, then after each
    blurs: jit.Floats2  # (steps + 1, axes)
    plans: int


@jit.entry
def foresee(
    laws: Laws,
    terrain: Terrain,
    things: Things,
    state: jit.Floats,
    actions: jit.Floats3,
    basis: jit.Floats2,
) -> tuple[pm.Array, pm.Array, pm.Array, pm.Array]:
    """The things' paths, and each row's rewards and hazards by moment and its outlook by plan."""
    course = rollout.drive(laws, state, actions, basis)
    (count, axes), plans, moments = things.place.shape, actions.shape[2], basis.shape[1]
    rewards, hazards = np.zeros((count + 1, moments)), np.zeros((count + 1, moments))
    outlook, prizes = np.zeros((count + 1, plans)), np.zeros((count + 1, plans))
    paths, spared = np.empty((count, axes, plans + moments)), np.ones(moments)
    origin, offsets = laws.slots - 2 * axes, np.empty((axes, plans + moments))
    _price_robot(terrain, course, laws.scale.span, _Row(rewards[count], hazards[count], spared))
    for row in range(count + terrain.has_goal):
        if row < count:
            places, blurs = _coast(things, row, actions.shape[1])
            rollout.travel(course.maps, places, paths[row])
            for axis in range(axes):
                for at in range(plans + moments):
                    offsets[axis, at] = paths[row, axis, at] - course.slots[origin + axis, at]
            source, path = things.source[row], _Path(offsets, blurs, plans)
        else:  # the goal, whose part is in the robot's own row
            source = len(terrain.sources.swept) - 1
            path = _Path(
                course.slots[origin + axes :], np.zeros((1 + actions.shape[1], axes)), plans
            )
        present = _price(terrain.sources, source, path, _Row(rewards[row], hazards[row], spared))
        _look_ahead(terrain, source, path, present, outlook[row], prizes[row])
    for plan in range(plans):
        best = 0  # beyond the horizon the robot is taken to go for one prize, the best
        for row in range(count + 1):
            if prizes[row, plan] > prizes[best, plan]:
                best = row
        outlook[best, plan] += prizes[best, plan]
        outlook[count, plan] += terrain.idle
    return paths, rewards, hazards, outlook


@jit.inner
def _coast(things: Things, row: int, steps: int) -> tuple[pm.Array, pm.Array]:
    """A thing's places and blurs, (steps + 1, axes), if the robot kept still."""
    axes = things.place.shape[1]
    places, blurs = np.empty((steps + 1, axes)), np.empty((steps + 1, axes))
    for axis in range(axes):
        moves = 0.0  # 1 + inertia + inertia^2 + ...
        for step in range(steps + 1):
            places[step, axis] = things.place[row, axis] + moves * things.move[row, axis]
            blurs[step, axis] = things.blur[row, axis] * (
                1 + things.growth[row, axis] * (moves - 1)
            )
            moves = 1 + things.inertia[row, axis] * moves
    return places, blurs


@jit.inner
def _price_robot(terrain: Terrain, course: Course, spans: pm.Array, row: _Row) -> None:
    """Wages, endings of unknown cause, and the limits of the context."""
    limits, moments = terrain.limits, len(row.rewards)
    for at in range(moments):
        row.rewards[at] = course.wages[at]
    _end(row, np.ones(moments), terrain.usual.hazard, terrain.usual.payoff)
    for field in range(len(limits.chance)):
        for end, side in enumerate(SIDES):
            if limits.chance[field, end]:
                past = course.slots[field, -moments:].copy()
                for at in range(moments):
                    depth = side * (past[at] - limits.threshold[field, end]) / spans[field]
                    past[at] = _logistic(depth / _LIMIT_EDGE)
                _end(row, past, limits.chance[field, end], limits.payoff[field, end])


@jit.inner
def _price(sources: Sources, source: int, path: _Path, row: _Row) -> pm.Array:
    """Add a source's endings and rewards. Returns the chance that it is still there at the end."""
    stretch, present = sources.stretch[source], np.ones(path.plans)
    end_radius, touch_radius = sources.end_radius[source], sources.touch_radius[source]
    if end_radius:
        contacts = _contacts(
            path, stretch, end_radius, sources.end_softness[source], sources.swept[source]
        )
        _first_contacts(contacts, path.plans)
        _end(row, contacts, 1.0, sources.payoff[source])
    if touch_radius:
        reward, consumed = sources.touch_reward[source], sources.consumed[source]
        for at, chance in enumerate(
            _contacts(path, stretch, touch_radius, _TOUCH_EDGE * touch_radius, _AT_THE_END)
        ):
            if chance:
                row.rewards[at] += present[at % path.plans] * chance * reward
                present[at % path.plans] *= 1 - chance * consumed
    progress, remoteness = sources.progress[source], sources.remoteness[source]
    if progress or remoteness:
        distances = _lengths(path.offsets, 0)
        for at, after in enumerate(distances[path.plans :]):
            row.rewards[at] += progress * (distances[at] - after) + remoteness * after
    return present


@jit.inner
def _end(row: _Row, contacts: pm.Array, chance: float, payoff: float) -> None:
    """Add one way to end a step. Where two happen together, the more harmful one pays."""
    rewards, hazards, spared = row
    for at, contact in enumerate(contacts):
        rewards[at] += spared[at] * contact * chance * payoff
        spared[at] *= 1 - contact * chance
        hazards[at] += (1 - hazards[at]) * contact * chance


@jit.inner
def _contacts(
    path: _Path, stretch: pm.Array, radius: float, softness: float, swept: bool
) -> pm.Array:
    """Per moment, the chance of being within a radius. An unsure path softens its edge."""
    offsets, blurs, plans = path
    chances = rollout.squared_distances(offsets, plans, stretch, swept)
    floor = softness**2
    for step in range(1, len(blurs)):
        widest = 0.0
        for axis, factor in enumerate(stretch):
            widest = max(widest, factor * blurs[step, axis])
        reach = (radius + _BEYOND * math.sqrt(floor + widest**2)) ** 2
        for at in range((step - 1) * plans, step * plans):
            square, chances[at] = chances[at], 0.0
            if square < reach:
                along, length = 0.0, 1e-300  # only the blur along the offset changes its length
                for axis in range(len(stretch)):
                    part = (stretch[axis] * offsets[axis, plans + at]) ** 2
                    along = along + part * (stretch[axis] * blurs[step, axis]) ** 2
                    length = length + part
                doubt = along / length
                inside = _logistic((radius - math.sqrt(square)) / math.sqrt(floor + doubt))
                # An object that could be almost anywhere is unlikely to be just here.
                chances[at] = inside * radius**2 / (radius**2 + _LOGISTIC_VARIANCE * doubt)
    return chances


@jit.inner
def _first_contacts(contacts: pm.Array, plans: int) -> None:
    """A path is off by much the same at each step, so only a closer approach adds to its risk."""
    closest = np.zeros(plans)
    for first in range(0, len(contacts), plans):
        for plan in range(plans):
            chance, before = contacts[first + plan], closest[plan]
            contacts[first + plan] = max(chance - before, 0.0) / (1 - before + 1e-12)
            closest[plan] = max(chance, before)


@jit.inner
def _logistic(depth: float) -> float:
    return 1 / (1 + math.exp(-depth)) if depth > -_BEYOND else 0.0


@jit.inner
def _lengths(offsets: pm.Array, first: int) -> pm.Array:
    """Of the offsets from `first` on."""
    lengths = np.zeros(offsets.shape[1] - first)
    for axis in range(len(offsets)):
        for at, coordinate in enumerate(offsets[axis, first:]):
            lengths[at] += coordinate * coordinate
    for at, square in enumerate(lengths):
        lengths[at] = math.sqrt(square)
    return lengths


@jit.inner
def _look_ahead(
    terrain: Terrain,
    source: int,
    path: _Path,
    present: pm.Array,
    outlook: pm.Array,
    prizes: pm.Array,
) -> None:
    """What going straight to a source, a stride a step, adds to idling: on the way, and there."""
    sources, discount = terrain.sources, terrain.discount * (1 - terrain.usual.hazard)
    progress, remoteness = max(sources.progress[source], 0.0), sources.remoteness[source]
    stride, radius = sources.stride[source], sources.end_radius[source]
    prize = sources.payoff[source] - discount * terrain.idle
    if not radius:  # what is not consumed pays on every step that the robot stays
        radius = sources.touch_radius[source]
        prize = sources.touch_reward[source] / (1 - discount * (1 - sources.consumed[source]))
    if not stride or not (prize > 0 or progress or remoteness):
        return
    for plan, distance in enumerate(_lengths(path.offsets, path.offsets.shape[1] - path.plans)):
        steps = max(distance - radius / 2, 0.0) / stride
        later = discount**steps
        meanwhile = (1 - later) / (1 - discount)  # the sum of discount^t over those steps
        walked = stride * (meanwhile - steps * later) / (1 - discount)  # and of the way gone by t
        outlook[plan] = progress * stride * meanwhile + remoteness * (distance * meanwhile - walked)
        prizes[plan] = present[plan] * later * max(prize, 0.0)
