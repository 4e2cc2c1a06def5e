"""How far a fit's weights may lie from those of the true values."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_bayes.filters.fitted import algebra
from pellmell_bayes.filters.fitted.algebra import Tiles
from pellmell_bayes.filters.fitted.blocks import Block
from pellmell_bayes.filters.fitted.regression import Fit, Regression


class _Errors(NamedTuple):
    """A block's Bellman equations at the estimate."""

    errors: pm.Array  # (lessons,): reward + discount max Q' - Q
    greedy: pm.Array  # (lessons, B): the basis of the best next action


def error_root(regression: Regression, fit: Fit, noise: float) -> pm.Array:
    """R, where R R' is the expected square of the estimate's error. `noise` is the least sd.

    The weights should solve sum z e = ridge (weights - prior), for the lessons' features z and
    Bellman errors e. With z' the features of the best next action, the slope of that equation is
    A = sum z (z - discount z')' + ridge, which carries each error back to the states before it.
    The sandwich A^-1 M A^-T then has three parts in M: the measured sum z z' e^2, the prior's
    noise^2 ridge where lessons are few, and the square of what is left of the equation.
    """
    shape, discount = fit.estimate.shape, regression.backup.discount
    slope: Tiles = {}
    scatter: Tiles = {}
    squares: list[float] = []
    ridge = regression.ridge_for(fit.outlook).toarray()
    left = ridge @ (regression.prior(fit.outlook) - fit.estimate).ravel()
    for block in fit.blocks:
        errors, greedy = _errors(block, regression, fit.estimate)
        before, after, taken = block.features[:-1], block.features[1:], block.bases[:-1]
        trusted = block.weighted[:-1]
        weighted = trusted * errors[:, None]
        _add(slope, (before, trusted), (before, taken))
        _add(slope, (before, trusted), (after, -discount * greedy))
        _add(scatter, (before, weighted), (before, weighted))
        left += algebra.project(before, weighted).ravel()
        squares += (block.trust[:-1] * errors**2)[taken.any(axis=1)].tolist()
    noise = max(noise * fit.outlook.caution, np.mean(squares or 0) ** 0.5)
    root = np.linalg.cholesky(algebra.to_dense(scatter, *shape) + noise**2 * ridge)
    return np.linalg.solve(algebra.to_dense(slope, *shape) + ridge, np.column_stack([root, left]))


def _errors(block: Block, regression: Regression, weights: pm.Array) -> _Errors:
    per_basis = algebra.predict(block.features, weights)
    values = np.where(block.legal, per_basis @ regression.candidates.T, -np.inf)[1:]
    taken = (per_basis * block.bases).sum(axis=1)[:-1]
    errors = block.rewards[:-1] + regression.backup.discount * values.max(axis=1) - taken
    return _Errors(errors, regression.candidates[values.argmax(axis=1)])


def _add(total: Tiles, left: tuple[pm.Array, pm.Array], right: tuple[pm.Array, pm.Array]) -> None:
    for place, tile, _ in algebra.products(*left, *right, lower=False):
        total[place] = total.get(place, 0.0) + tile
