"""The values that `td` learns, as functions of a group of features.

Each feature has a row of weights, and a group's rows are summed. The sum starts with the *heads*.
An action's value adds up a few of them, such as its own and one that all actions share:

    Q(a) = sum over heads k of basis[a, k] * (sums[k] + mix[k] . relu(hidden))

A linear q stops there. Otherwise one column predicts the reward that led to the scene, and the
rest are the `hidden` units. `mix` is random and fixed.

An action picks one *option* from each *block*. Discrete actions are the options of a single block,
and each field of a continuous action is a block of its own, so the best action is found exactly.
"""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

SEEN, PART = 0, 1  # the columns of `visits`
OFFSET = (0, 0)  # with hidden units, this weight is no feature's, and is added to every value


class Outputs(NamedTuple):
    """How the sums of weights become the values of actions."""

    heads: jit.Ints2  # (options, a few): the heads that each option adds up
    basis: jit.Floats2  # likewise: how much of each
    blocks: jit.Ints  # where each block's options start, and then where the last one's end
    mix: jit.Singles2  # (heads, hidden units)

    @classmethod
    def of(cls, basis: pm.Array, blocks: list[int], mix: pm.Array) -> "Outputs":
        """From a basis that is (options, heads), and mostly zeros."""
        used = basis != 0
        heads = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()].copy()
        amounts = np.take_along_axis(basis, heads, axis=1).astype(float)
        return cls(heads, amounts, np.array(blocks), mix.astype(np.float32))


@jit.inner
def add_rows(weights: pm.Array, indices: pm.Array, amounts: pm.Array, sums: pm.Array) -> None:
    """Two rows at a time, which halves the traffic to `sums`."""
    number, entries = weights.dtype.type, len(indices)
    for entry in range(0, entries - 1, 2):
        one, other = indices[entry], indices[entry + 1]
        of_one, of_other = number(amounts[entry]), number(amounts[entry + 1])
        for column in range(np.uint64(len(sums) if of_one or of_other else 0)):
            sums[column] += of_one * weights[one, column] + of_other * weights[other, column]
    for column in range(np.uint64(len(sums) if entries % 2 and amounts[entries - 1] else 0)):
        sums[column] += number(amounts[entries - 1]) * weights[indices[entries - 1], column]


@jit.inner
def head_values(outputs: Outputs, sums: pm.Array, gates: pm.Array, values: pm.Array) -> None:
    """A hidden unit counts where `gates` is positive. With the sums themselves, that is a relu."""
    mix, first = outputs.mix, np.uint64(len(sums) - outputs.mix.shape[1])
    for head in range(len(values)):
        total = np.float32(0)
        for unit in range(np.uint64(mix.shape[1])):
            active = np.float32(sums[first + unit]) if gates[first + unit] > 0 else np.float32(0)
            total += mix[head, unit] * active
        values[head] = sums[head] + total


@jit.inner
def option_value(outputs: Outputs, values: pm.Array, option: int) -> float:
    total = 0.0
    for slot in range(outputs.heads.shape[1]):
        total += outputs.basis[option, slot] * values[outputs.heads[option, slot]]
    return total


@jit.inner
def best_value(outputs: Outputs, values: pm.Array, legal: pm.Array, row: int) -> float:
    total = 0.0
    for block in range(len(outputs.blocks) - 1):
        best = -np.inf
        for option in range(outputs.blocks[block], outputs.blocks[block + 1]):
            if legal[row, option]:
                best = max(best, option_value(outputs, values, option))
        total += best
    return total


@jit.inner
def find_direction(
    outputs: Outputs, sums: pm.Array, options: pm.Array, paces: pm.Array, deep: float, out: pm.Array
) -> None:
    """The change of the sums that raises an action's value by about 1; exactly, if `deep` is 0.

    A share `deep` of it comes from the hidden units. Each head moves in proportion to its pace.
    """
    mix, first = outputs.mix, np.uint64(len(sums) - outputs.mix.shape[1])
    out.fill(0)
    for option in options:
        for slot in range(outputs.heads.shape[1]):
            head, amount = outputs.heads[option, slot], outputs.basis[option, slot]
            out[head] += amount
            for unit in range(np.uint64(mix.shape[1])):
                out[first + unit] += np.float32(amount) * mix[head, unit]
    reach = 0.0
    for head, pace in enumerate(paces):
        reach += pace * out[head] ** 2
    for head, pace in enumerate(paces):
        out[head] *= (1 - deep) * pace / reach if reach else 0.0
    # The closed units count for a part too, so that a scene with few open ones takes no huge step.
    deep_reach = np.float32(1e-9)
    for unit in range(first, np.uint64(len(out))):
        is_open = np.float32(sums[unit] >= 0)
        deep_reach += (np.float32(0.25) + np.float32(0.5) * is_open) * np.float32(out[unit]) ** 2
        out[unit] *= is_open
    for unit in range(first, np.uint64(len(out))):
        out[unit] *= np.float32(deep / deep_reach)


@jit.inner
def move(
    weights: pm.Array, visits: pm.Array, indices: pm.Array, amounts: pm.Array, change: pm.Array
) -> None:
    """Add exactly `change` to a group's sums. Each feature's share of it is as its part."""
    norm = 0.0
    for entry in range(len(indices)):
        norm += np.float64(amounts[entry]) ** 2 * visits[indices[entry], PART]
    for entry in range(len(indices) if norm > 0 else 0):
        # Dividing here gives a lone feature exactly 1, so that a table's ties stay ties.
        feature = indices[entry]
        share = weights.dtype.type(np.float64(amounts[entry]) * visits[feature, PART] / norm)
        for column in range(np.uint64(len(change))):
            weights[feature, column] += share * change[column]


@jit.inner
def visit(
    weights: pm.Array,
    visits: pm.Array,
    indices: pm.Array,
    own_heads: int,
    focus: float,
    power: float,
) -> None:
    """Count some features as seen: part = (1 + focus * stake / mean stake) / seen^power.

    A feature's stake is the range of its weights over the first `own_heads` heads.
    """
    total = 0.0
    for feature in indices:
        low = high = weights[feature, 0]
        for head in range(own_heads if focus else 0):
            low, high = min(low, weights[feature, head]), max(high, weights[feature, head])
        visits[feature, PART], total = high - low, total + high - low
    for feature in indices:
        visits[feature, SEEN] += 1
        emphasis = 1 + focus * len(indices) * visits[feature, PART] / total if total else 1.0
        visits[feature, PART] = emphasis * visits[feature, SEEN] ** np.float32(-power)
