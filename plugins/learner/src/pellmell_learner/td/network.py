"""The values that `td` learns, as functions of a stored record's features.

Each feature has a weight in each *head*, and an action's value is a sum of a few heads, such as
its own and one that all actions share:

    Q(a) = sum over heads h of basis[a, h] * sum over features f of amount[f] * weights[f, h]
"""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

SEEN, PART = 0, 1  # the columns of `visits`


class Network(NamedTuple):
    weights: jit.Floats2  # (features, heads), a view of the filter's mean
    visits: jit.Singles2  # per feature: how often it was seen, and its part in a step
    heads: jit.Ints2  # (actions, a few): the heads that each action sums
    basis: jit.Floats2  # likewise: how much of each
    steps: jit.Floats2  # likewise: how far each moves when the action's value rises by 1


def build(weights: pm.Array, visits: pm.Array, basis: pm.Array, sharing: float) -> Network:
    """`basis` is (actions, heads). A head that all actions share takes `sharing` times the step."""
    used = basis != 0
    heads = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()].copy()
    shared = used.all(axis=0) & (used.sum(axis=1).min() > 1) & (np.arange(used.shape[1]) > 0)
    steps = basis * np.where(shared, sharing, 1.0)
    steps /= np.maximum((steps * basis).sum(axis=1, keepdims=True), np.finfo(float).tiny)
    basis, steps = (np.take_along_axis(table, heads, axis=1) for table in (basis, steps))
    return Network(weights, visits, heads, basis, steps)


@jit.inline
def sum_heads(network: Network, indices: pm.Array, amounts: pm.Array, sums: pm.Array) -> float:
    """Fill in each head's sum over some features. Returns the sum of amount^2 * part."""
    norm = 0.0
    sums.fill(0)
    for entry, feature in enumerate(indices):
        amount = np.float64(amounts[entry])
        norm += amount * amount * network.visits[feature, PART]
        for head in range(len(sums)):
            sums[head] += amount * network.weights[feature, head]
    return norm


@jit.inline
def value(network: Network, sums: pm.Array, action: int) -> float:
    total = 0.0
    for slot in range(network.heads.shape[1]):
        total += network.basis[action, slot] * sums[network.heads[action, slot]]
    return total


@jit.inline
def best_value(network: Network, sums: pm.Array, legal: pm.Array) -> float:
    best = -np.inf
    for action in range(len(legal)):
        if legal[action]:
            best = max(best, value(network, sums, action))
    return best


@jit.inline
def move(
    network: Network, indices: pm.Array, amounts: pm.Array, norm: float, action: int, change: float
) -> None:
    """Change an action's value by exactly `change`. Each feature's step is as its part."""
    for slot in range(network.heads.shape[1] if norm > 0 else 0):
        head, step = network.heads[action, slot], change * network.steps[action, slot]
        for entry, feature in enumerate(indices):
            # Dividing here gives a lone feature exactly 1, so that a table's ties stay ties.
            share = np.float64(amounts[entry]) * network.visits[feature, PART] / norm
            network.weights[feature, head] += step * share


@jit.inline
def visit(network: Network, indices: pm.Array, amounts: pm.Array, focus: float) -> None:
    """Count some features as seen: part = (1 + focus * stake / mean stake) / sqrt(times seen).

    A feature's stake is how much its weights differ between actions.
    """
    visits, total = network.visits, 0.0
    for feature in indices:
        stake = _stake(network, feature) if focus else 0.0
        visits[feature, PART], total = stake, total + stake
    for entry, feature in enumerate(indices):
        visits[feature, SEEN] += abs(amounts[entry])
        emphasis = 1 + focus * len(indices) * visits[feature, PART] / total if total else 1.0
        visits[feature, PART] = emphasis / np.sqrt(max(visits[feature, SEEN], 1))


@jit.inline
def _stake(network: Network, feature: int) -> float:
    low, high = np.inf, -np.inf
    for action in range(len(network.heads)):
        weight = network.weights[feature, network.heads[action, 0]]
        low, high = min(low, weight), max(high, weight)
    return high - low
