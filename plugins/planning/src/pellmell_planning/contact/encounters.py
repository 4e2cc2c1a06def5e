"""How near each source came, step by step. A *source* is a kind of object, or the goal."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_planning.contact import rollout
from pellmell_planning.contact.batch import Batch
from pellmell_planning.contact.cuts import least
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import AFTER, BEFORE
from pellmell_planning.contact.motion import ego_moves
from pellmell_planning.contact.physics import Form, Physics

_BRISK = 0.9  # a quantile
_LEAP = 3.0  # strides


class Encounters(NamedTuple):
    """The objects of one source, relative to the robot, over the steps of a batch."""

    step: pm.Array
    offsets: pm.Array  # (axes, 2 * encounters): all before their steps, then all after
    lengths: pm.Array  # (2, encounters): the same as plain distances
    stride: float  # a brisk change of distance
    lost: pm.Array  # it went, so where it was after the step is only predicted
    steps: int  # in the batch

    def distances(self, stretch: pm.Array, swept: bool = False) -> pm.Array:
        squares = rollout.squared_distances(self.offsets, len(self.step), stretch, swept)
        return np.asarray(np.sqrt(squares))

    def nearest(self, stretch: pm.Array, swept: bool = False) -> pm.Array:
        """Per step, the least of its `distances`."""
        return least(self.distances(stretch, swept), self.step, self.steps)


def encounters_of(layout: Layout, physics: Physics, batch: Batch) -> dict[int, Encounters]:
    """By source: each kind that was seen, and then the goal."""
    sample, found, count = batch.sample, {}, len(batch.sample.steps)
    kinds, every_place = sample.sightings["kind"], _places(physics, batch)
    for kind in sorted(set(np.unique(kinds).astype(int).tolist()) - {physics.frame.own_kind}):
        rows = np.flatnonzero(kinds == kind)
        steps, places = sample.step_of[rows], every_place.take(rows, axis=2)
        start = places[BEFORE] - batch.before[layout.origin].take(steps, axis=1)
        end = places[AFTER] - batch.after[layout.origin].take(steps, axis=1)
        found[kind] = _encounters(steps, start, end, sample.sightings["lost"][rows], count)
    if physics.frame.goal.form != Form.NONE:
        start, end = batch.before[layout.goal], batch.after[layout.goal]
        moves = rollout.evaluate(
            physics.drive, batch.basis, batch.before, physics.scale, layout.slots
        )
        expected = start + moves[layout.goal]
        # A goal that is reached may be replaced by the next.
        replaced = _length(end - expected) > _LEAP * np.quantile(_length(end - start), _BRISK)
        end = np.where(replaced, expected, end)
        found[layout.kinds] = _encounters(np.arange(count), start, end, replaced, count)
    return found


def _places(physics: Physics, batch: Batch) -> pm.Array:
    """(3 scenes, axes, sightings). Where the last scene was left out, they are predicted anew."""
    sightings, step_of = batch.sample.sightings, batch.sample.step_of
    places = sightings["places"].copy()
    if len(rows := np.flatnonzero(batch.blind[step_of])):
        ahead = places[rows, BEFORE] + sightings["velocities"][rows, 0]
        moves = ego_moves(physics, batch.basis, batch.after, step_of[rows], ahead)
        places[rows, AFTER] = ahead + moves
    return np.asarray(places.transpose(1, 2, 0))


def _encounters(
    steps: pm.Array, start: pm.Array, end: pm.Array, lost: pm.Array, count: int
) -> Encounters:
    lengths = np.array([_length(start), _length(end)])
    stride = float(np.quantile(np.abs(lengths[0] - lengths[1]), _BRISK))
    # A leap is probably a wrong pair, and no path past the robot.
    start = np.where(_length(end - start) > _LEAP * stride, end, start)
    offsets = np.ascontiguousarray(np.hstack([start, end]))
    return Encounters(steps, offsets, lengths, stride, lost, count)


def _length(offsets: pm.Array) -> pm.Array:
    return np.asarray(np.sqrt(np.square(offsets).sum(axis=0)))
