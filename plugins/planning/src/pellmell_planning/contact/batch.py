"""A sample of steps as a frame reads it: the robot's state before and after each."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_planning.contact import frame, rollout
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import AFTER, BEFORE, EARLIER, Sample
from pellmell_planning.contact.physics import Physics, Scale

FEW = 8  # samples, below which nothing is fitted
_USUAL = (0.005, 0.995)  # quantiles
_WILD = 3  # spans from the middle of the usual range


class Batch(NamedTuple):
    sample: Sample
    before: pm.Array  # (state, steps)
    after: pm.Array
    basis: pm.Array  # (features of the action, steps)
    ordinary: pm.Array  # the steps that neither end nor hold a wild reading
    blind: pm.Array  # flags the endings whose last scene a log left out, so `after` is predicted


def batch_of(layout: Layout, physics: Physics, sample: Sample) -> Batch:
    readings = frame.readings(sample, physics.frame.own_kind)
    slots = np.array([frame.slots(physics.frame, scene) for scene in readings])
    last, taken = sample.steps["actions"].transpose(1, 2, 0)
    before = np.vstack([slots[BEFORE], slots[BEFORE] - slots[EARLIER], last[: layout.controls]])
    after = np.vstack([slots[AFTER], slots[AFTER] - slots[BEFORE], taken[: layout.controls]])
    basis, contexts = layout.basis(taken), sample.steps["contexts"]
    found = np.bincount(sample.step_of, 1 - sample.sightings["lost"], len(sample.steps))
    blind = (
        (sample.steps["ended"] > 0)
        & (found == 0)
        & (contexts[:, AFTER] == contexts[:, BEFORE]).all(axis=1)
    )
    if blind.any():
        states, features = before.compress(blind, axis=1), basis.compress(blind, axis=1)
        change = rollout.evaluate(physics.drive, features, states, physics.scale, layout.slots)
        after[: 2 * layout.slots, blind] = np.vstack([states[: layout.slots] + change, change])
    low, span = (bound[: layout.slots, None] for bound in physics.scale)
    tame = (np.abs((slots - low) / span - 0.5) < _WILD).all(axis=(0, 1))
    ordinary = np.flatnonzero((tame | ~tame.any()) & (sample.steps["ended"] == 0))
    return Batch(sample, before, after, basis, ordinary, blind)


def fit_scale(batch: Batch) -> Scale:
    low, high = np.quantile(batch.after, _USUAL, axis=1)
    span = np.where(high > low, high - low, np.ptp(batch.after, axis=1))
    return Scale(low, np.where(span > 0, span, 1.0))
