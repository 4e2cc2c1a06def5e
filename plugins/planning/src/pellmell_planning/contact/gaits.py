"""Fitting how each kind of object moves of itself."""

import numpy as np
import scipy.optimize

import pellmell as pm
from pellmell_planning.contact.batch import FEW, Batch
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import GAINS
from pellmell_planning.contact.motion import ego_moves, last_own_moves
from pellmell_planning.contact.physics import Gaits, Physics

_GAIT_PAIRS = 3_000
_OBEYS = 0.5  # the share of each kind's changes of course that the robot's own must explain
_MOST_INERTIA = 0.98
_TAME = 0.98  # the share of pairs that are trusted. The wildest may be wrong.
_COLLINEAR = 1e-3
_TINY = 1e-9


def fit_gaits(layout: Layout, physics: Physics, batch: Batch) -> Physics:
    """What is left of the objects' moves once the robot's own is taken out."""
    sample = batch.sample
    rows = np.flatnonzero(sample.sightings["lost"] == 0)[-_GAIT_PAIRS:]
    sightings, steps = sample.sightings[rows], sample.step_of[rows]
    earlier, before, after = sightings["places"].transpose(1, 0, 2)
    last_own = last_own_moves(layout, physics, batch, rows)
    # The ego move is taken where the object is going, so that its own is in the axes from before.
    own = after - before - ego_moves(physics, batch.basis, batch.after, steps, before + last_own)
    means = sightings["velocities"].transpose(0, 2, 1)
    means = means + last_own[:, :, None] - means[:, :, :1]  # as today's ego would have them
    gaits, known = Gaits(*(array.copy() for array in physics.gaits)), sightings["new"] == 0
    gaits.tried[np.count_nonzero(batch.basis[:, np.unique(steps)], axis=1) > 1] = True
    kinds, obeys = sightings["kind"].astype(np.int64), []
    for kind in np.flatnonzero(np.bincount(kinds[known]) >= FEW):
        members = (kinds == kind) & known
        gaits.measured[kind], gaits.pace[kind] = True, _spread(own[kinds == kind])
        gaits.blend[kind] = _blend(means[members], own[members])
        # A mean over 1 / gain steps that keeps a share `total` has lost the rest over those steps.
        total = gaits.blend[kind].sum(axis=1)
        gaits.inertia[kind] = np.minimum(total, 1) ** (
            (gaits.blend[kind] @ GAINS + _TINY) / (total + _TINY)
        )
        gaits.error[kind] = _spread(own[members] - (means[members] * gaits.blend[kind]).sum(axis=2))
        # Swerves are changes of course: as seen, and once the robot's own are taken out.
        seen, left = (after - 2 * before + earlier)[members], (own - last_own)[members]
        obeys.append(np.sum(_spread(left) ** 2) < (1 - _OBEYS) * np.sum(_spread(seen) ** 2))
    others = kinds[known & (kinds != physics.frame.own_kind)]
    inertia = gaits.inertia[others].mean(axis=0) if len(others) else physics.inertia
    inertia = np.minimum(inertia, _MOST_INERTIA)
    return physics._replace(gaits=gaits, inertia=inertia, obeys=bool(obeys) and all(obeys))


def _spread(errors: pm.Array) -> pm.Array:
    """The root mean square on each axis, with the wildest few, which may be wrong pairs, capped."""
    sizes = np.abs(errors)
    spread: pm.Array = np.sqrt(
        np.mean(np.minimum(sizes, np.quantile(sizes, _TAME, axis=0)) ** 2, 0)
    )
    return spread


def _blend(means: pm.Array, moves: pm.Array) -> pm.Array:
    """Per axis, the weights of (n, axes, gains) running means that give an object's velocity.

    Free weights would also undo the noise in its last position, which is no part of its velocity.
    So the proportions come from weights that are not negative, and only the total from free ones.
    """
    weights = np.zeros(means.shape[1:])
    for axis in range(len(weights)):
        sizes = np.abs(means[:, axis, 0]) + np.abs(moves[:, axis])
        tame = sizes <= np.quantile(sizes, _TAME)
        inputs, targets = means[tame, axis], moves[tame, axis]
        positive = scipy.optimize.nnls(inputs, targets)[0]
        if positive.any():
            total = np.linalg.lstsq(inputs, targets, rcond=_COLLINEAR)[0].sum()
            weights[axis] = positive / positive.sum() * np.clip(total, 0, 1)
    return weights
