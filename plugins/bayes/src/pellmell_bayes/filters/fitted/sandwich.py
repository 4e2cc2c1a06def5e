"""How far a fit's weights may lie from those of the true values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

import pellmell as pm
from pellmell_bayes.filters.fitted import algebra
from pellmell_bayes.filters.fitted.algebra import Tiles
from pellmell_bayes.filters.fitted.blocks import Block
from pellmell_bayes.filters.fitted.regression import Fit, Regression

_DRAWS = 8  # of the weights' error, each used with both signs
_GREEDIEST = 0.25  # the share of the lessons that stand for the greedy policy
_ROUNDING = 1e-6


class _Equations(NamedTuple):
    """A block's Bellman equations at the estimate, one for each of its rows."""

    block: Block
    errors: pm.Array  # reward + discount max Q' - Q; 0 where no lesson starts
    values: pm.Array  # of each candidate action; -inf if it is masked
    shortfalls: pm.Array  # of the action taken, from the best; inf where no lesson starts


def error_root(regression: Regression, fit: Fit, noise: float) -> pm.Array:
    """R, where R R' is the expected square of the estimate's error. `noise` is the least sd.

    The weights should solve sum z e = ridge (weights - prior), for the lessons' features z and
    Bellman errors e. With z' the features of the best next action, the slope of that equation is
    A = sum z (z - discount z')' + ridge, which carries each error back to the states before it.
    The sandwich A^-1 M A^-T has two random parts in M: the measured sum z z' e^2, and the prior's
    noise^2 ridge where lessons are few. It also has the squares of three biases: what is left of
    the equation, the errors of the greedy actions, and the regret of choosing by uncertain values.
    """
    equations = [_equations(block, regression, fit.estimate) for block in fit.blocks]
    ridge = regression.ridge_for(fit.outlook).toarray()
    lessons = max(sum(int(block.bases.any(axis=1).sum()) for block in fit.blocks), 1)
    weighted = sum(some.block.trust @ some.errors**2 for some in equations) / lessons
    slope, scatter = _slope_and_scatter(equations, regression)
    middle = algebra.to_dense(scatter, *fit.estimate.shape)
    middle += max((noise * fit.outlook.caution) ** 2, weighted) * ridge
    carried = linalg.lu_factor(algebra.to_dense(slope, *fit.estimate.shape) + ridge)
    root = linalg.lu_solve(carried, np.linalg.cholesky(middle))

    draws = np.random.default_rng(0).standard_normal((_DRAWS, len(root))) @ root.T
    blur, biases = _greedy_error(equations), np.zeros((3, *fit.estimate.shape))
    biases[0].flat = ridge @ (regression.prior(fit.outlook) - fit.estimate).ravel()
    for some in equations:
        regrets = _regrets(some, regression, draws.reshape(_DRAWS, *fit.estimate.shape))
        biases += [some.block.project(errors) for errors in (some.errors, blur, regrets)]
    return np.column_stack([root, linalg.lu_solve(carried, biases.reshape(3, -1).T)])


def _equations(block: Block, regression: Regression, weights: pm.Array) -> _Equations:
    values = np.where(block.legal, _values(block, regression, weights), -np.inf)
    best, taken, is_lesson = values.max(axis=1), block.taken(weights), block.bases.any(axis=1)
    errors = block.rewards + regression.backup.discount * np.roll(best, -1) - taken
    return _Equations(block, errors * is_lesson, values, np.where(is_lesson, best - taken, np.inf))


def _values(block: Block, regression: Regression, weights: pm.Array) -> pm.Array:
    return np.asarray(algebra.predict(block.features, weights) @ regression.candidates.T)


def _slope_and_scatter(
    equations: Sequence[_Equations], regression: Regression
) -> tuple[Tiles, Tiles]:
    slope: Tiles = {}
    scatter: Tiles = {}
    for block, errors, values, _ in equations:
        greedy = regression.candidates[np.roll(values.argmax(axis=1), -1)]
        trusted, erring = block.weighted, block.weighted * errors[:, None]
        following = np.roll(block.features, -1, axis=0)
        _add(slope, (block.features, trusted), (block.features, block.bases))
        _add(slope, (block.features, trusted), (following, -regression.backup.discount * greedy))
        _add(scatter, (block.features, erring), (block.features, erring))
    return slope, scatter


def _greedy_error(equations: Sequence[_Equations]) -> float:
    """The mean error of the actions nearest to the best, less what chance explains of it.

    Errors cancel over all lessons, but a smooth fit lets a cliff pull down the values beside it.
    """
    errors = np.concatenate([[], *(some.errors for some in equations)])
    shortfalls = np.concatenate([[], *(some.shortfalls for some in equations)])
    if not len(lessons := shortfalls[shortfalls < np.inf]):
        return 0.0
    greedy = errors[shortfalls <= np.quantile(lessons, _GREEDIEST) + _ROUNDING * abs(errors).max()]
    return float(max(greedy.mean() ** 2 - greedy.var() / len(greedy), 0.0) ** 0.5)


def _regrets(equations: _Equations, regression: Regression, draws: pm.Array) -> pm.Array:
    """Per lesson, how much better than the chosen next action the truly best one may be.

    Neighbouring actions err alike, so a close choice between them costs little.
    """
    values, regrets = equations.values, np.zeros(len(equations.values))
    chosen = np.arange(len(values)), values.argmax(axis=1)
    for draw in draws:
        error = _values(equations.block, regression, draw)
        for possible in (values + error, values - error):
            regrets += possible.max(axis=1) - possible[chosen]
    return regression.backup.discount * np.roll(regrets, -1) / (2 * len(draws))


def _add(total: Tiles, left: tuple[pm.Array, pm.Array], right: tuple[pm.Array, pm.Array]) -> None:
    for place, tile, _ in algebra.products(*left, *right, lower=False):
        total[place] = total.get(place, 0.0) + tile
