"""Stepwise regression (Efroymson, 1960) on products of features of the action and the state.

It keeps only the few products that matter. A law such as "the goal comes nearer by the speed times
the step" is then found exactly, is cheap to run, and holds where the robot has never been.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

import pellmell as pm
from pellmell import jit

_SHORTLIST = 24  # new products that one fit tries
_HANDICAP = 0.5  # weighs the gain of any but the simplest products
_SIGNIFICANT = 16  # a term must explain this many times the noise's variance,
_WORTHWHILE = 0.012  # and this share of what is left,
_NEGLIGIBLE = 1e-7  # and this share of the whole
_COLLINEAR = 1e-6
_REWEIGHTINGS = 2


class Factors(NamedTuple):
    """A design whose column (i, j) is actions[i] * states[j]. Several are summed."""

    actions: pm.Array  # (action features, samples)
    states: pm.Array  # (state features, samples)


class Choice(NamedTuple):
    """Flags for each product, (action features, state features)."""

    plain: pm.Array  # always tried
    kept: pm.Array  # by the last fit
    barred: pm.Array | bool = False


class Fit(NamedTuple):
    actions: pm.Array  # per term, its feature of the action
    states: pm.Array  # and of the state
    weights: pm.Array


def stepwise(
    design: Sequence[Factors], target: pm.Array, choice: Choice, *, robust: bool = False
) -> Fit:
    """Choose among the plain products, those kept from the last fit, and a few new ones.

    The search thus goes on from fit to fit, and each takes a bounded time. If `robust`, wild
    samples count for little.
    """
    plain, kept, barred = choice
    pool = np.concatenate([np.flatnonzero(plain), np.flatnonzero(kept & ~plain)])
    columns = _columns(design, pool)
    trust = _trust(target, target) if robust else np.ones(len(target))
    for _ in range(_REWEIGHTINGS if robust else 1):
        residuals = target - _least_squares(columns * trust, target * trust) @ columns
        trust = _trust(residuals, target) if robust else trust
    newcomers = _shortlist(design, residuals, trust, plain | kept | barred)
    pool, columns = np.append(pool, newcomers), np.vstack([columns, _columns(design, newcomers)])
    products, lengths = _normal_equations(np.vstack([columns, target]) * trust)
    simplest = plain.ravel()[pool] & ((pool == 0) | (pool >= plain.shape[1]))
    weights = _select(products, simplest, len(target))
    weights *= lengths[-1] / lengths[:-1]
    actions, states = np.divmod(pool[weights != 0], plain.shape[1])
    return Fit(actions, states, weights[weights != 0])


def _columns(design: Sequence[Factors], products: pm.Array) -> pm.Array:
    actions, states = np.divmod(products, len(design[0].states))
    first, *rest = (part.actions[actions] * part.states[states] for part in design)
    return np.asarray(sum(rest, first))


def _trust(residuals: pm.Array, target: pm.Array) -> pm.Array:
    """The roots of Cauchy weights. The scale is wide, since a rare effect may be a real one."""
    scale = 2 * np.quantile(np.abs(residuals), 0.85) + 0.05 * np.quantile(np.abs(target), 0.98)
    trust: pm.Array = 1 / np.hypot(1, residuals / scale) if scale else np.ones(len(target))
    return trust


def _normal_equations(columns: pm.Array) -> tuple[pm.Array, pm.Array]:
    """The inner products of the columns at unit length, and their lengths."""
    products = columns @ columns.T
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    return products / np.outer(lengths, lengths), lengths


def _least_squares(columns: pm.Array, target: pm.Array) -> pm.Array:
    products, lengths = _normal_equations(columns)
    factor = scipy.linalg.cho_factor(products + _COLLINEAR * np.eye(len(products)))
    weights: pm.Array = scipy.linalg.cho_solve(factor, columns @ target / lengths) / lengths
    return weights


def _shortlist(
    design: Sequence[Factors], residuals: pm.Array, trust: pm.Array, excluded: pm.Array
) -> pm.Array:
    """The other products that are most correlated with the residuals."""
    pull = sum((part.actions * (residuals * trust**2)) @ part.states.T for part in design)
    size = sum(np.square(part.actions * trust) @ np.square(part.states).T for part in design)
    scores = np.ravel(pull**2 / (size + np.finfo(float).tiny))
    scores[excluded.ravel()] = 0
    best = np.argsort(-scores, kind="stable")[: min(_SHORTLIST, len(residuals) // 8)]
    shortlist: pm.Array = best[scores[best] > 0]
    return shortlist


@jit.entry
def _select(products: jit.Floats2, simplest: jit.Flags, samples: int) -> pm.Array:
    """Weights for the columns, most of them 0. The last row of `products` is the target's.

    It starts from the `simplest`, since a greedy start can settle on a roundabout law. Once a set
    is swept in, the last column holds its weights, and the corner what is left unexplained.
    """
    last, everything = len(simplest), products.copy()
    rank = _sweep_in(everything, np.ones(last, np.bool_), samples).sum()
    noise = everything[last, last] / (samples - rank)
    least_gain = max(noise * max(_SIGNIFICANT, _WORTHWHILE * samples), _NEGLIGIBLE)
    chosen = _sweep_in(products, simplest, samples)
    for _ in range(4 * last):
        best, best_gain, worst, worst_loss = -1, least_gain, -1, 0.9 * least_gain
        for column in range(last):
            spare = products[column, column]
            change = (
                products[column, last] ** 2 / abs(spare) * (1 if simplest[column] else _HANDICAP)
            )
            if chosen[column] and change < worst_loss:
                worst, worst_loss = column, change
            elif not chosen[column] and spare > _COLLINEAR and change > best_gain * (1 + 1e-6):
                best, best_gain = column, change
        pivot = worst if worst >= 0 else best
        if pivot < 0:
            break
        _sweep(products, pivot)
        chosen[pivot] = not chosen[pivot]
    weights = np.zeros(last)
    for column in range(last):
        weights[column] = products[column, last] if chosen[column] else 0.0
    return weights


@jit.inner
def _sweep_in(products: pm.Array, wanted: pm.Array, samples: int) -> pm.Array:
    """Take in as many of the wanted columns as the samples can bear, and say which."""
    chosen, room = np.zeros(len(wanted), np.bool_), 2 * samples // 3 - 1
    for column in range(len(wanted)):
        if wanted[column] and products[column, column] > _COLLINEAR and room > 0:
            _sweep(products, column)
            chosen[column], room = True, room - 1
    return chosen


@jit.inner
def _sweep(products: pm.Array, pivot: int) -> None:
    """Take a column into the regression, or out of it again (Goodnight, 1979)."""
    size, divisor = len(products), products[pivot, pivot]
    pivot_row = products[pivot].copy()
    for row in range(size):
        factor = products[row, pivot] / divisor
        for column in range(size):
            products[row, column] -= factor * pivot_row[column]
        products[row, pivot] = -factor
    for column in range(size):
        products[pivot, column] = pivot_row[column] / divisor
    products[pivot, pivot] = 1 / divisor
