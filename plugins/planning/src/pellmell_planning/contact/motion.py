"""Fitting what actions do to the robot's own state, and the scene around it."""

import numpy as np

import pellmell as pm
from pellmell_planning.contact import products, rollout
from pellmell_planning.contact.batch import FEW, Batch
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.physics import (
    LINEAR,
    SHAPES,
    Physics,
    Terms,
)
from pellmell_planning.contact.regression import Choice, Factors, stepwise

_PAIRS = 1_000
_MOST_CELLS = 180_000  # of the features of the pairs
_UNDIFFERENCED = 10  # one pair in so many
_INTERLEAVE = 7


def _with_outputs(terms: Terms, outputs: list[int], new: Terms) -> Terms:
    """The terms with those of some outputs replaced."""
    others = ~np.isin(terms.output, outputs)
    return Terms(*(np.append(old[others], more) for old, more in zip(terms, new, strict=True)))


def fit_drive(layout: Layout, physics: Physics, batch: Batch, slot: int) -> Terms:
    """How one slot of the state changes."""
    if slot not in products.moving_slots(layout, physics, batch) or len(batch.ordinary) < FEW:
        return Terms(*(column[physics.drive.output != slot] for column in physics.drive))
    features, steps = products.offered(layout, physics, batch), batch.ordinary
    states = rollout.state_features(batch.before.take(steps, axis=1), physics.scale, features)
    plain = products.plain(layout, features)
    if slot >= layout.goal.start:  # turning moves the goal in proportion to its offset
        lines = 1 + SHAPES * np.arange(layout.goal.start, layout.goal.stop) + LINEAR
        plain[: layout.plain_basis, np.isin(features, lines)] = True
    fit = stepwise(
        [Factors(batch.basis[:, steps], states)],
        batch.after[layout.slots + slot, steps],
        Choice(plain, products.kept(layout, physics.drive, slot, features)),
        robust=True,
    )
    terms = Terms(np.full(len(fit.weights), slot), fit.actions, features[fit.states], fit.weights)
    return _with_outputs(physics.drive, [slot], terms)


def fit_ego(layout: Layout, physics: Physics, batch: Batch, axis: int) -> Terms:
    """How the robot's own move shifts and turns the scene, along one axis.

    An object moves by ego + its own move, and its own move is mostly its last one again. So, after
    Cochrane and Orcutt (1949), regress move - inertia * last move on ego - inertia * last ego.
    """
    features, first = products.offered(layout, physics, batch), axis * (layout.axes + 1)
    others = [other for other in range(layout.axes) if other != axis]
    outputs = first + np.array([0, *(1 + other for other in others)])
    rows = _followed(physics, batch)[: min(_PAIRS, _MOST_CELLS // (len(features) * len(outputs)))]
    if len(rows) < FEW:
        return physics.ego
    sightings, steps = batch.sample.sightings[rows], batch.sample.step_of[rows]
    earlier, before, after = sightings["places"].transpose(1, 2, 0)
    own = (physics.inertia * last_own_moves(layout, physics, batch, rows)).T
    halfway, last_halfway = (before + own + after)[others] / 2, (earlier + before - own)[others] / 2
    # Differences say little of a constant shift, so some objects are treated as if they were new.
    new = (sightings["new"] > 0) | (np.arange(len(rows)) % _UNDIFFERENCED == 0)
    inertia = physics.inertia[axis] * ~new
    weight = np.where(new, np.sqrt(1 - physics.inertia[axis] ** 2), 1)  # Prais and Winsten, 1954
    last_basis = layout.basis(batch.sample.steps["actions"][steps, 0].T)
    now, last = (
        rollout.state_features(states.take(steps, axis=1), physics.scale, features)
        for states in (batch.after, batch.before)
    )
    design = [
        Factors(weight * batch.basis[:, steps], np.vstack([now, *(now * x for x in halfway)])),
        Factors(-inertia * last_basis, np.vstack([last, *(last * x for x in last_halfway)])),
    ]
    target = weight * (after - before - inertia * (before - earlier))[axis]
    fit = stepwise(design, target, _ego_choice(layout, physics, features, outputs), robust=True)
    part, feature = np.divmod(fit.states, len(features))
    terms = Terms(outputs[part], fit.actions, features[feature], fit.weights)
    return _with_outputs(physics.ego, outputs.tolist(), terms)


def _ego_choice(layout: Layout, physics: Physics, features: pm.Array, outputs: pm.Array) -> Choice:
    """For the shift and then each turn, one block of the features of the state."""
    plain = np.zeros((layout.basis_size, len(outputs) * len(features)), bool)
    plain[:, : len(features)] = products.plain(layout, features)
    plain[: layout.plain_basis, :: len(features)] = True
    kept = np.hstack([products.kept(layout, physics.ego, output, features) for output in outputs])
    barred = np.zeros_like(plain)
    barred[0] = np.tile(products.of_places(layout, physics, features), len(outputs))
    return Choice(plain & ~barred, kept & ~barred, barred)


def _followed(physics: Physics, batch: Batch) -> pm.Array:
    """The sightings of others than the robot that were seen again, on ordinary steps."""
    sightings, ordinary = batch.sample.sightings, np.zeros(len(batch.sample.steps), bool)
    ordinary[batch.ordinary] = True
    others = (sightings["kind"] != physics.frame.own_kind) & (sightings["lost"] == 0)
    rows = np.flatnonzero(others & ordinary[batch.sample.step_of])
    # Objects of one scene share its action, so one from each of many scenes says more.
    return rows[np.argsort(np.arange(len(rows)) % _INTERLEAVE, kind="stable")]


def last_own_moves(layout: Layout, physics: Physics, batch: Batch, rows: pm.Array) -> pm.Array:
    """(rows, axes): each sighting's last move, less the ego move as it is now known."""
    sample, sightings = batch.sample, batch.sample.sightings[rows]
    earlier, before, _ = sightings["places"].transpose(1, 0, 2)
    basis = layout.basis(sample.steps["actions"][:, 0].T)
    moves = (
        before - earlier - ego_moves(physics, basis, batch.before, sample.step_of[rows], earlier)
    )
    return np.where(sightings["new"][:, None], 0.0, moves)


def ego_moves(
    physics: Physics, basis: pm.Array, states: pm.Array, steps: pm.Array, places: pm.Array
) -> pm.Array:
    axes = places.shape[1]
    maps = rollout.evaluate(physics.ego, basis, states, physics.scale, axes * (axes + 1))
    maps = maps.reshape(axes, 1 + axes, -1)
    rollout.make_rigid(maps)
    maps = maps.transpose(2, 0, 1)[steps]
    moves: pm.Array = maps[:, :, 0] + np.einsum("nij,nj->ni", maps[:, :, 1:], places)
    return moves
