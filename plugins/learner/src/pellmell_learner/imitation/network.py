"""A Deep Sets classifier (Zaheer and others, 2017), with its gradient and its training loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

import pellmell as pm

WIDTH = 64
_MAXIMA = 48  # channels that are pooled by their maximum. The others are summed.
_SUM_SCALE = 0.25
_RATE, _DECAY = 4e-3, 0.03
_MOMENTUM, _SMOOTHING = 0.9, 0.99  # Adam's betas
_NOT_QUITE_ZERO = 1e-12  # or an idle unit's means would decay into slow, subnormal numbers
_CHECKS = 20  # of the loss on held-back scenes, in one training


class Batch(NamedTuple):
    """Some scenes. Each has at least one row, and its context's features include a constant."""

    rows: pm.Array  # (rows, features)
    starts: pm.Array  # each scene's first row
    contexts: pm.Array  # (scenes, features)
    targets: pm.Array | None = None  # (scenes, heads, levels): a distribution for each head


class Weights(NamedTuple):
    row: pm.Array
    row_context: pm.Array
    second: pm.Array
    pooled: pm.Array
    context: pm.Array
    out: pm.Array


class _Layers(NamedTuple):
    scene_of: pm.Array
    first: pm.Array
    second: pm.Array
    pooled: pm.Array
    hidden: pm.Array
    logits: pm.Array


def shapes(row_features: int, context_features: int, outputs: int) -> list[tuple[int, int]]:
    inputs = (row_features, context_features, WIDTH, WIDTH, context_features)
    return [*((size, WIDTH) for size in inputs), (WIDTH, outputs)]


def initial(sizes: list[tuple[int, int]], rng: np.random.Generator) -> Weights:
    """The last layer starts at zero, so that every action starts equally likely."""
    *layers, out = (
        rng.standard_normal(size, np.float32) / np.float32(WIDTH) ** 0.5 for size in sizes
    )
    return Weights._make([*layers, 0 * out])


def log_chances(weights: Weights, batch: Batch, heads: int) -> pm.Array:
    """(scenes, heads, levels)"""
    logits = _forward(weights, batch).logits
    return np.asarray(log_softmax(logits.reshape(len(logits), heads, -1), axis=2))


def loss(weights: Weights, batch: Batch) -> float:
    """The mean cross-entropy."""
    assert batch.targets is not None
    chances = log_chances(weights, batch, batch.targets.shape[1])
    return float(-np.sum(batch.targets * chances) / len(chances))


def _forward(weights: Weights, batch: Batch) -> _Layers:
    sizes = np.diff(batch.starts, append=len(batch.rows))
    scene_of = np.repeat(np.arange(len(sizes)), sizes)
    first = np.maximum(
        batch.rows @ weights.row + (batch.contexts @ weights.row_context)[scene_of], 0
    )
    second = np.maximum(first @ weights.second, 0)
    maxima = np.maximum.reduceat(second[:, :_MAXIMA], batch.starts)
    pooled = np.hstack([maxima, _SUM_SCALE * np.add.reduceat(second[:, _MAXIMA:], batch.starts)])
    hidden = np.maximum(pooled @ weights.pooled + batch.contexts @ weights.context, 0)
    return _Layers(scene_of, first, second, pooled, hidden, hidden @ weights.out)


def gradient(weights: Weights, batch: Batch) -> Weights:
    """Of `loss`. Each `d_x` is its derivative by the input to the layer x."""
    assert batch.targets is not None
    scene_of, first, second, pooled, hidden, logits = _forward(weights, batch)
    chances = np.exp(log_softmax(logits.reshape(batch.targets.shape), axis=2))
    d_logits = (chances - batch.targets).reshape(logits.shape) / len(logits)
    d_hidden = (d_logits @ weights.out.T) * (hidden > 0)
    d_second = (d_hidden @ weights.pooled.T)[scene_of] * (second > 0)
    d_second[:, :_MAXIMA] *= second[:, :_MAXIMA] == pooled[scene_of, :_MAXIMA]
    d_second[:, _MAXIMA:] *= _SUM_SCALE
    d_first = (d_second @ weights.second.T) * (first > 0)
    return Weights(
        row=batch.rows.T @ d_first,
        row_context=batch.contexts.T @ np.add.reduceat(d_first, batch.starts),
        second=first.T @ d_second,
        pooled=pooled.T @ d_hidden,
        context=batch.contexts.T @ d_hidden,
        out=hidden.T @ d_logits,
    )


def train(weights: Weights, draw: Callable[[], Batch], held_back: Batch, updates: int) -> Weights:
    """AdamW with a falling rate. Returns the weights that did best on the scenes held back.

    Later ones may have learned a teacher's random actions by heart.
    """
    means, squares = ([np.zeros_like(layer) for layer in weights] for _ in range(2))
    best, least = weights, loss(weights, held_back)
    for update in range(1, updates + 1):
        rate = _RATE * (1 - (update - 1) / updates)
        step = rate * (1 - _SMOOTHING**update) ** 0.5 / (1 - _MOMENTUM**update)
        layers = []
        for layer, slope, mean, square in zip(
            weights, gradient(weights, draw()), means, squares, strict=True
        ):
            slope += _NOT_QUITE_ZERO
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SMOOTHING) * (slope * slope - square)
            layers.append((1 - rate * _DECAY) * layer - step * mean / (np.sqrt(square) + 1e-8))
        weights = Weights(*layers)
        if update % max(updates // _CHECKS, 1) == 0 and (error := loss(weights, held_back)) < least:
            best, least = weights, error
    return best
