"""How far a fit's weights may lie from those of the true values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

import pellmell as pm
from pellmell_bayes.filters.fitted import algebra
from pellmell_bayes.filters.fitted.algebra import Tiles
from pellmell_bayes.filters.fitted.blocks import Block
from pellmell_bayes.filters.fitted.regression import Fit, Regression


class _Equations(NamedTuple):
    """A block's Bellman equations at the estimate, one for each of its rows."""

    block: Block
    errors: pm.Array  # reward + discount max Q' - Q; 0 where no lesson starts
    greedy: pm.Array  # the basis of the best next action
    margins: pm.Array  # by how much that action beats the second best


def error_root(regression: Regression, fit: Fit, noise: float) -> pm.Array:
    """R, where R R' is the expected square of the estimate's error. `noise` is the least sd.

    The weights should solve sum z e = ridge (weights - prior), for the lessons' features z and
    Bellman errors e. With z' the features of the best next action, the slope of that equation is
    A = sum z (z - discount z')' + ridge, which carries each error back to the states before it.
    The sandwich A^-1 M A^-T has four parts in M: the measured sum z z' e^2, the prior's
    noise^2 ridge where lessons are few, the square of what is left of the equation, and the square
    of what choosing among close actions may have added to it.
    """
    equations = [_equations(block, regression, fit.estimate) for block in fit.blocks]
    ridge = regression.ridge_for(fit.outlook).toarray()
    lessons = max(sum(int(block.bases.any(axis=1).sum()) for block in fit.blocks), 1)
    weighted = sum(some.block.trust @ some.errors**2 for some in equations) / lessons
    slope, scatter = _slope_and_scatter(equations, regression.backup.discount)
    middle = algebra.to_dense(scatter, *fit.estimate.shape)
    middle += max((noise * fit.outlook.caution) ** 2, weighted) * ridge

    left = ridge @ (regression.prior(fit.outlook) - fit.estimate).ravel()
    left += sum(some.block.project(some.errors).ravel() for some in equations)
    # A fitted value's variance is, on average, that of the errors x degrees of freedom / lessons.
    freedom = len(ridge) - np.trace(linalg.cho_solve((fit.lower, True), ridge))
    variance = sum(some.errors @ some.errors for some in equations) * freedom / lessons**2
    root = np.column_stack([np.linalg.cholesky(middle), left, _choosing(equations, variance, left)])
    return np.linalg.solve(algebra.to_dense(slope, *fit.estimate.shape) + ridge, root)


def _equations(block: Block, regression: Regression, weights: pm.Array) -> _Equations:
    values = algebra.predict(block.features, weights) @ regression.candidates.T
    following = np.roll(np.where(block.legal, values, -np.inf), -1, axis=0)
    ranked = np.sort(np.pad(following, ((0, 0), (1, 0)), constant_values=-np.inf))
    errors = block.rewards + regression.backup.discount * ranked[:, -1] - block.taken(weights)
    ends = ~np.roll(block.features.any(axis=1), -1)  # after which there is nothing to choose
    margins = np.where(ends, np.inf, ranked[:, -1] - ranked[:, -2])
    greedy = regression.candidates[following.argmax(axis=1)]
    return _Equations(block, errors * block.bases.any(axis=1), greedy, margins)


def _slope_and_scatter(equations: Sequence[_Equations], discount: float) -> tuple[Tiles, Tiles]:
    slope: Tiles = {}
    scatter: Tiles = {}
    for block, errors, greedy, _ in equations:
        trusted, erring = block.weighted, block.weighted * errors[:, None]
        following = np.roll(block.features, -1, axis=0)
        _add(slope, (block.features, trusted), (block.features, block.bases))
        _add(slope, (block.features, trusted), (following, -discount * greedy))
        _add(scatter, (block.features, erring), (block.features, erring))
    return slope, scatter


def _choosing(equations: Sequence[_Equations], variance: float, like: pm.Array) -> pm.Array:
    """sum z b, where b is the bias of taking the better of two noisy values.

    It is sd / sqrt(pi) at a tie, and fades as the margin grows. It does not average out.
    """
    total = np.zeros_like(like)
    for some in equations if variance > 0 else ():
        bias = math.sqrt(variance / math.pi) * np.exp(-(some.margins**2) / (4 * variance))
        total += some.block.project(bias).ravel()
    return total


def _add(total: Tiles, left: tuple[pm.Array, pm.Array], right: tuple[pm.Array, pm.Array]) -> None:
    for place, tile, _ in algebra.products(*left, *right, lower=False):
        total[place] = total.get(place, 0.0) + tile
