"""A fitted `Physics`, made ready to answer questions about the current scene."""

import math
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact import frame, pricing, rollout
from pellmell_planning.contact.layout import Layout, Seen
from pellmell_planning.contact.memory import GAINS
from pellmell_planning.contact.physics import Form, Gaits, Physics, Sources
from pellmell_planning.contact.pricing import Terrain, Things
from pellmell_planning.contact.tracks import Robot, Tracks, own_move

MOST_THINGS = 24  # objects that a forecast covers, or that memory keeps of a scene
_BLUR = 0.7  # the softness that a step ahead adds to an edge, in errors of one step
_CALM = 0.15  # the share of its kind's variance that the steadiest object keeps
_HOPE = 4.0  # times the largest reward seen
_HOPE_RADIUS = 0.5  # strides
_FARTHEST_VIEW = 0.995  # a discount
_GATE_MISSES, _GATE_STRIDES = 5.0, 0.5  # how far from its expected place an object may be found
_HORIZON = 9  # times the steps that it takes to cross a contact's radius
_SHORTEST, _USUAL, _LONGEST = 12, 16, 48  # horizons


class Situation(NamedTuple):
    """Where a search starts."""

    state: pm.Array
    things: Things


class Predictor:
    """If `hopeful`, whatever has never been touched is taken to pay well, so plans go to it.

    Otherwise, plans keep to distances that are known to be safe.
    """

    def __init__(self, layout: Layout, physics: Physics, discount: float, hopeful: bool) -> None:
        self._layout, self._physics = layout, physics
        terms = physics.drive, physics.ego, physics.wages
        features = np.unique(np.concatenate([part.state for part in terms]))
        drive, ego, wages = (rollout.compacted(features, part) for part in terms)
        self._laws = rollout.Laws(
            physics.scale, features, drive, ego, wages, layout.slots, layout.axes
        )
        self.horizon = _horizon(physics.sources)
        # Short steps would make the robot reckless, so the discount is spread over more of them.
        self.discount = min(float(discount) ** (_SHORTEST / self.horizon), _FARTHEST_VIEW)
        usual = physics.usual
        idle = (usual.reward + usual.hazard * usual.payoff) / (
            1 - self.discount * (1 - usual.hazard)
        )
        self._harmful = physics.sources.payoff <= self.discount * idle
        self._terrain = Terrain(
            _with_hope(physics) if hopeful else _with_caution(physics.sources, self._harmful),
            physics.limits,
            usual,
            idle,
            physics.frame.goal.form != Form.NONE,
            self.discount,
        )
        gaits = physics.gaits
        self._gaits = gaits._replace(error=_BLUR * gaits.error, pace=_BLUR * gaits.pace)
        # A miss goes into the estimate of the move by its gain, and that error grows with each
        # step. Over shorter steps a change of course is spread over more of them.
        gains = np.clip(gaits.blend @ GAINS, 0, 1)
        self._spread = gains * math.sqrt(self.horizon / _SHORTEST)
        misses = np.linalg.norm([gaits.pace, gaits.error], axis=2)  # of new and of known objects
        gates = _GATE_MISSES * misses + _GATE_STRIDES * physics.sources.stride[:-1]
        self._gates = np.where(gaits.measured, gates, np.inf)

    def robot(self, earlier: pm.Array, action: pm.Array, context: pm.Array, seen: Seen) -> Robot:
        """The robot in a scene, given its `earlier` readings. Unseen, it is where it last was."""
        layout, view = self._layout, self._physics.frame
        readings = np.array([earlier, earlier])
        readings[1, : len(context)] = context
        if view.own_kind >= 0 and (own := seen.kinds == view.own_kind).any():
            readings[1, layout.fields :] = seen.places[own.argmax()]
        return Robot(readings, action, frame.state_of(view, readings, action[: layout.controls]))

    def ego(self, robot: Robot) -> pm.Array:
        """The rows of [shift, matrix] by which the robot's last step moved the scene."""
        return rollout.ego_of(self._laws, robot.state, self._layout.basis(robot.action[:, None]))

    def gates(self, tracks: Tracks, rows: pm.Array, action: pm.Array) -> pm.Array:
        """How far from where it is expected each object may be found after a scaled action."""
        untried = not self._layout.controls and not self._physics.gaits.tried[1 + int(action[0])]
        gates: pm.Array = self._gates[np.sign(tracks.ages[rows]), tracks.seen.kinds[rows]]
        return gates + np.inf if untried else gates

    def nearest(self, robot: Robot, seen: Seen, most: int = MOST_THINGS) -> pm.Array:
        """The rows of the nearest object of each kind, then of the next nearest, and so on."""
        rows = self._layout.real(seen.places)
        if len(rows) <= most:
            return rows
        offsets, kinds = seen.places[rows] - robot.state[self._layout.origin], seen.kinds[rows]
        order = np.lexsort([np.einsum("ij,ij->i", offsets, offsets), kinds])
        ranks = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
        return np.sort(rows[order[np.argsort(ranks, kind="stable")[:most]]])

    def situation(self, robot: Robot, tracks: Tracks) -> Situation:
        physics, rows = self._physics, self.nearest(robot, tracks.seen)
        things = _things(
            tracks,
            rows,
            self._gaits,
            self._spread,
            self._harmful,
            physics.sources.consumed,
            physics.frame.own_kind,
        )
        return Situation(robot.state, Things(*things))

    def forecast(self, now: Situation, plans: pm.Array) -> pm.Forecast:
        actions = self._layout.scaled(plans.T)
        basis = self._layout.basis(actions.reshape(len(actions), -1))
        paths, rewards, hazards, outlook = pricing.foresee(
            self._laws, self._terrain, now.things, now.state, actions, basis
        )
        count, steps = plans.shape[:2]
        paths = paths.reshape(*paths.shape[:2], 1 + steps, count)  # things and axes come first
        positions = paths[:, :, 1:].transpose(3, 2, 0, 1)
        rewards, hazards = rewards.reshape(-1, steps, count), hazards.reshape(-1, steps, count)
        return pm.Forecast(positions, rewards.T, hazards.T, outlook.T, now.things.row)

    def sketch(self, now: Situation, plan: pm.Array) -> tuple[pm.Array, pm.Array]:
        """The robot's route and the things' paths, in the axes of the scene as it is now."""
        actions = self._layout.scaled(plan[None].T)
        course = rollout.drive(self._laws, now.state, actions, self._layout.basis(actions[..., 0]))
        route = course.slots[self._layout.origin].T[1:, None]
        seen = np.concatenate([route, self.forecast(now, plan[None]).positions[0]], axis=1)
        maps = course.maps.transpose(2, 0, 1)[1:]
        later = np.linalg.pinv(maps[..., 1:]) @ (seen.swapaxes(1, 2) - maps[..., :1])
        starts = np.vstack([now.state[self._layout.origin], now.things.place])
        paths = np.concatenate([starts[:, None], later.transpose(2, 0, 1)], axis=1)
        return paths[0], paths[1:]


@jit.entry
def _things(
    tracks: Tracks,
    rows: jit.Ints,
    gaits: Gaits,
    spread: jit.Floats2,
    harmful: jit.Flags,
    consumed: jit.Floats,
    own_kind: int,
) -> tuple[pm.Array, ...]:
    """The fields of `Things`. What is consumed when touched, and is not seen, has probably gone."""
    seen, count, axes = tracks.seen, 0, tracks.earlier.shape[1]
    kept = np.empty(len(rows), np.int64)
    for turn in (True, False):
        for row in rows:
            kind = seen.kinds[row]
            gone = seen.doubtful[row] and consumed[kind] > 0.5
            if harmful[kind] == turn and kind != own_kind and not gone:
                kept[count] = row
                count += 1
    source = np.empty(count, np.int64)
    places, moves, inertia, errors, growth = np.zeros((5, count, axes))
    for thing, row in enumerate(kept[:count]):
        kind = source[thing] = seen.kinds[row]
        error = gaits.error[kind] if tracks.ages[row] else gaits.pace[kind]
        for axis in range(axes):
            places[thing, axis] = seen.places[row, axis]
            moves[thing, axis] = own_move(tracks, gaits.blend[kind], row, axis)
            inertia[thing, axis] = gaits.inertia[kind, axis]
            growth[thing, axis] = spread[kind, axis] if tracks.ages[row] else 1.0
            errors[thing, axis] = error[axis] * math.sqrt(_CALM + (1 - _CALM) * tracks.unrest[row])
    return kept[:count], source, places, moves, inertia, errors, growth


def _with_hope(physics: Physics) -> Sources:
    sources, untouched = physics.sources, physics.sources.untouched
    hope = _HOPE * (physics.usual.largest or 1)
    return sources._replace(
        touch_radius=np.where(untouched, _HOPE_RADIUS * sources.stride, sources.touch_radius),
        touch_reward=np.where(untouched, hope, sources.touch_reward),
        consumed=np.where(untouched, 1.0, sources.consumed),
    )


def _with_caution(sources: Sources, harmful: pm.Array) -> Sources:
    """Each radius at the less favourable end of what the data allow."""
    leeway = np.where(harmful, sources.end_leeway, -sources.end_leeway)
    return sources._replace(end_radius=sources.end_radius + leeway)


def _horizon(sources: Sources) -> int:
    """Steps enough to go round something, whatever the length of a step."""
    radii = np.where(sources.end_radius > 0, sources.end_radius, sources.touch_radius)
    known = (radii > 0) & (sources.stride > 0)
    if not known.any():
        return _USUAL
    steps = _HORIZON * (radii[known] / sources.stride[known]).max()
    return int(np.clip(steps, _SHORTEST, _LONGEST))
