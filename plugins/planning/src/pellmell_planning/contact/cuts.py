"""The best threshold on one number: below what distance does something happen?"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import expit, xlogy

import pellmell as pm

_LEAST_CHANCE = 0.2  # of an event inside a cut
_SOFTNESSES = (0.001, 0.02, 0.05, 0.07, 0.1, 0.14, 0.2)  # in thresholds
_SHARPEST = 0.05  # a plan keeps this much of a margin from even the cleanest edge
_RADII = (1.0, 0.95, 0.9, 0.8, 1.05, 1.1)  # in thresholds
_TRUSTED = 0.95  # the share of near passes that are real, and no fault of tracking
_EXACT = 1e-3  # the share of the variance that counts as none


class Cut(NamedTuple):
    gain: float = 0.0  # in log likelihood
    threshold: float = 0.0
    inside: float = 0.0  # the mean of the targets below the threshold
    leeway: float = 0.0  # how far the threshold could move either way and split the values alike


def least(distances: pm.Array, steps: pm.Array, count: int) -> pm.Array:
    """Per step, the least of its distances. A step with none is as far as any."""
    nearest = np.full(count, distances.max())
    np.minimum.at(nearest, steps, distances)
    return nearest


def event_cut(values: pm.Array, events: pm.Array, weights: pm.Array) -> Cut:
    """The threshold below which events are likely, against one rate for all the rest."""
    if len(values) < 2 or not events.any():
        return Cut()
    order = np.argsort(values)
    values, hits, tries = values[order], (events * weights)[order].cumsum(), weights[order].cumsum()
    last = np.flatnonzero(events[order][:-1] & (hits >= _LEAST_CHANCE * tries)[:-1])
    last = np.searchsorted(values, values[last], side="right") - 1  # ties lie on one side
    last = last[last < len(values) - 1]
    inside, outside = (hits[last], tries[last]), (hits[-1] - hits[last], tries[-1] - tries[last])
    gains = _likelihood(*inside) + _likelihood(*outside) - _likelihood(hits[-1], tries[-1])
    gains[inside[0] * tries[-1] < hits[-1] * inside[1]] = 0
    return _best(gains, values, last, inside[0] / inside[1])


def softened(
    cut: Cut, values: pm.Array, events: pm.Array, weights: pm.Array
) -> tuple[float, float]:
    """The likeliest logistic edge near a cut on distances: its radius, and its softness."""
    near = values < 2 * cut.threshold
    elsewhere = (np.sum((events * weights)[~near]) + 1) / (weights[~near].sum() + 2)
    values, events, weights = values[near] / cut.threshold, events[near], weights[near]
    edges = np.array(list(itertools.product(_RADII, _SOFTNESSES)))
    radius, softness = edges.T[:, :, None]
    spared = (1 - elsewhere) * (1 - _TRUSTED * expit((radius - values) / softness))
    best = edges[(np.log(np.where(events, 1 - spared, spared)) @ weights).argmax()]
    return best[0] * cut.threshold, max(best[1], _SHARPEST) * cut.threshold


def mean_cut(values: pm.Array, targets: pm.Array) -> Cut:
    """The threshold in the lower half that best splits the targets into two means."""
    if len(values) < 2 or not (total := np.var(targets) * len(targets)):
        return Cut()
    order, count = np.argsort(values), len(values)
    values, sums = values[order], (targets[order] - targets.mean()).cumsum()
    last = np.flatnonzero(np.diff(values[: count // 2 + 1]) > 0)
    explained = sums[last] ** 2 * count / ((last + 1) * (count - last - 1))
    means = targets.mean() + sums[last] / (last + 1)
    return _best(gain_of(explained / total, count), values, last, means)


def gain_of(explained: pm.Array | float, count: int) -> pm.Array:
    """The gain in log likelihood from explaining a share of the variance of so many samples."""
    return np.asarray(-count / 2 * np.log1p(-(1 - _EXACT) * np.minimum(explained, 1)))


def _likelihood(hits: pm.Array, tries: pm.Array) -> pm.Array:
    misses = np.maximum(tries - hits, 0)
    return np.asarray(xlogy(hits, hits / tries) + xlogy(misses, misses / tries))


def _best(gains: pm.Array, values: pm.Array, last: pm.Array, means: pm.Array) -> Cut:
    if not len(gains):
        return Cut()
    best = gains.argmax()
    below, above = values[last[best] : last[best] + 2].tolist()
    return Cut(float(gains[best]), (below + above) / 2, float(means[best]), (above - below) / 2)
