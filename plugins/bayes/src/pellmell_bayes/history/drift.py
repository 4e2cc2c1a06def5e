"""How objects move from one scene to the next, learned from those in sight.

    move = the effect of the agent's push + share * the others' residual + momentum * own velocity

The effect is a robust regression, so an action that is sometimes blocked keeps its full effect,
and the objects in sight tell when it was.
"""

from typing import NamedTuple, Self

import numpy as np

from pellmell import jit
from pellmell.jit import Plain
from pellmell_bayes.history.tracks import AXES, Tracks

_KEPT = 0.997  # of the sums, at each step
_RIDGE = 1e-3  # as a share of each regressor's own sum of squares
_FINEST = 0.05  # in cells: a smaller error is never taken for an outlier
_FIRST_ERROR = 4.0  # in cells
_ERROR_WEIGHT = 0.02  # of a step in the running error
_SMOOTHING = 0.5  # the weight of the latest step in an object's own velocity
_SOLVE_EVERY = 8


class Push(NamedTuple):
    """What the agent did in a step."""

    table: int  # the action, if it is discrete
    terms: jit.Floats  # 1, and then the action's fields if it is continuous
    own_move: jit.Floats  # the change of the context's positions


class Drift(NamedTuple):
    squares: jit.Floats3  # (tables, regressors, regressors)
    products: jit.Floats3  # (tables, regressors, axes)
    weights: jit.Floats3  # (tables, regressors, axes)
    updates: jit.Floats  # per table
    share: jit.Floats  # the sums of x y and of x x for this slope
    momentum: jit.Floats  # likewise
    error: jit.Floats  # one number: the usual length, in cells, of what is left unexplained

    @classmethod
    def blank(cls, tables: int, terms: int) -> Self:
        size = terms * (1 + AXES) + AXES
        products, weights = np.zeros((2, tables, size, AXES))
        share, momentum = np.zeros((2, 2))
        error = np.full(1, _FIRST_ERROR)
        squares = np.zeros((tables, size, size))
        return cls(squares, products, weights, np.zeros(tables), share, momentum, error)

    def solve(self, table: int) -> None:
        """Now and then, bring a table's weights up to date with its sums."""
        self.updates[table] += 1
        if self.updates[table] % _SOLVE_EVERY == 1:
            ridge = np.diag(_RIDGE * np.abs(self.squares[table].diagonal()) + 1e-100)
            self.weights[table] = np.linalg.solve(self.squares[table] + ridge, self.products[table])


class Sightings(NamedTuple):
    """The tracks of two scenes in a row."""

    old: Tracks
    new: Tracks
    successor: jit.Ints


@jit.entry
def moved_on(drift: Plain[Drift], push: Plain[Push], sightings: Plain[Sightings]) -> Tracks:
    """The old tracks as they are expected now."""
    drift, push, sightings = Drift(*drift), Push(*push), Sightings(*sightings)
    common = _common(drift, _residuals(drift, push, sightings)[1])
    expected, regressors = sightings.old.copy(), np.empty(drift.weights.shape[1])
    for track in expected:
        _fill(regressors, push, track.place)
        for axis in range(AXES):
            track.velocity[axis] *= _slope(drift.momentum)
            effect = _effect(drift, push.table, regressors, axis)
            track.place[axis] += effect + common[axis] + track.velocity[axis]
        track.variance += drift.error[0] ** 2
    return expected


@jit.entry
def pass_on_velocities(drift: Plain[Drift], push: Plain[Push], sightings: Plain[Sightings]) -> None:
    """Set the own velocity of each new track that was in sight before."""
    drift, push, (old, new, successor) = Drift(*drift), Push(*push), sightings
    rows, residuals = _residuals(drift, push, Sightings(old, new, successor))
    common = _common(drift, residuals)
    for pair, was in enumerate(rows):
        for axis in range(AXES):
            velocity, own = old[was].velocity[axis], residuals[pair, axis] - common[axis]
            new[successor[was]].velocity[axis] = velocity + _SMOOTHING * (own - velocity)


@jit.entry
def learn(
    drift: Plain[Drift], push: Plain[Push], sightings: Plain[Sightings], cell: jit.Floats
) -> bool:
    """Add the objects that were in sight in both scenes to the sums. False if there are none."""
    drift, push, sightings = Drift(*drift), Push(*push), Sightings(*sightings)
    rows, residuals = _residuals(drift, push, sightings)
    if not len(rows):
        return False
    for sums in (drift.squares[push.table].ravel(), drift.products[push.table].ravel()):
        for at in range(len(sums)):
            sums[at] *= _KEPT
    regressors = np.empty(drift.weights.shape[1])
    for pair, was in enumerate(rows):
        _fill(regressors, push, sightings.old[was].place)
        _learn_effect(drift, push.table, regressors, residuals[pair], cell)
    _learn_slopes(drift, sightings.old, rows, residuals, cell)
    return True


@jit.inner
def _learn_effect(
    drift: Drift, table: int, regressors: jit.Floats, residual: jit.Floats, cell: jit.Floats
) -> None:
    oddness = 0.0
    for axis in range(AXES):
        oddness += (residual[axis] / cell[axis] / max(drift.error[0], _FINEST)) ** 2
    trust = 1 / (1 + oddness)  # Cauchy's weight
    for axis in range(AXES):
        move = residual[axis] + _effect(drift, table, regressors, axis)
        for i, one in enumerate(regressors):
            drift.products[table, i, axis] += trust * one * move
    for i, one in enumerate(regressors):
        for j, other in enumerate(regressors):
            drift.squares[table, i, j] += trust * one * other


@jit.inner
def _learn_slopes(
    drift: Drift, old: Tracks, rows: jit.Ints, residuals: jit.Floats2, cell: jit.Floats
) -> None:
    common, momentum, unexplained = _common(drift, residuals), _slope(drift.momentum), 0.0
    for sums in (drift.share, drift.momentum):
        sums[0], sums[1] = _KEPT * sums[0], _KEPT * sums[1]
    for pair, was in enumerate(rows):
        squares = 0.0
        for axis, side in enumerate(cell):
            own, velocity = residuals[pair, axis] - common[axis], old[was].velocity[axis]
            _add_point(drift.momentum, velocity / side, own / side)
            if pair:
                other = residuals[pair - 1, axis]
                _add_point(drift.share, other / side, residuals[pair, axis] / side)
            squares += ((own - momentum * velocity) / side) ** 2
        unexplained += squares**0.5 / len(rows)
    drift.error[0] += _ERROR_WEIGHT * (unexplained - drift.error[0])


@jit.inner
def _residuals(drift: Drift, push: Push, sightings: Sightings) -> tuple[jit.Ints, jit.Floats2]:
    """The old rows of the objects in sight in both scenes, and their moves less the effect."""
    old, new, successor = sightings
    rows, residuals, count = np.empty(len(old), np.int64), np.empty((len(old), AXES)), 0
    regressors = np.empty(drift.weights.shape[1])
    for was, row in enumerate(successor):
        if 0 <= row < len(new) and old[was].seen and new[row].seen:
            _fill(regressors, push, old[was].place)
            for axis in range(AXES):
                move = new[row].place[axis] - old[was].place[axis]
                residuals[count, axis] = move - _effect(drift, push.table, regressors, axis)
            rows[count], count = was, count + 1
    return rows[:count], residuals[:count]


@jit.inner
def _common(drift: Drift, residuals: jit.Floats2) -> jit.Floats:
    """What the residuals of the objects in sight say of every object's."""
    common = np.zeros(AXES)
    for axis in range(AXES if len(residuals) else 0):
        common[axis] = _slope(drift.share) * residuals[:, axis].mean()
    return common


@jit.inner
def _fill(regressors: jit.Floats, push: Push, place: jit.Floats) -> None:
    """The effect is affine in the object's place, which covers turning."""
    terms = len(push.terms)
    for term, amount in enumerate(push.terms):
        regressors[term] = amount
        for axis in range(AXES):
            regressors[(1 + axis) * terms + term] = amount * place[axis]
    for axis in range(AXES):
        regressors[axis - AXES] = push.own_move[axis]


@jit.inner
def _effect(drift: Drift, table: int, regressors: jit.Floats, axis: int) -> float:
    effect = 0.0
    for i, amount in enumerate(regressors):
        effect += amount * drift.weights[table, i, axis]
    return effect


@jit.inner
def _add_point(sums: jit.Floats, x: float, y: float) -> None:
    sums[0] += x * y
    sums[1] += x * x


@jit.inner
def _slope(sums: jit.Floats) -> float:
    return float(min(max(sums[0] / sums[1], 0.0), 1.0)) if sums[1] > 0 else 0.0
