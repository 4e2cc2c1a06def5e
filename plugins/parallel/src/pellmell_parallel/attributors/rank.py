"""Laurent and Piat's attributor: figure 8."""

import numpy as np
from numba import njit

import pellmell as pm
from pellmell_parallel.attributors.per_object import BINS_HELP, PerObject


class Rank(PerObject):
    """Give the smallest reward to the pair that expects least, and so on upwards.

    A pair expects q(y, u) - discount * max q(y', v) (equation 20), and this order makes the sum
    of |expected - given| least (equation 21). Ties break at random. Too few rewards are padded
    with zeros. Of too many, the smallest in size are dropped, and a run reports how many of
    those were not zero.
    """

    @pm.options
    class Options:
        vanished: bool = pm.option(
            False, "Also rank the objects that vanished. The paper does not."
        )
        bins: int = pm.option(8, BINS_HELP, at_least=1)

    options: Options
    offers = ("per-object", "ends-episodes")
    remembers = ("hazard",)

    def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
        earned, dropped = _rank(
            belief.q(step.before), belief.q(step.after), step.successor, step.action,
            step.rewards, self.discount, self.options.vanished or step.terminated,
            self.rng.random(len(cells)),
        )  # fmt: skip
        if dropped:
            self.count("dropped_rewards", dropped)
        return earned


@njit(cache=True)
def _rank(
    q_before: pm.Array, q_after: pm.Array, successor: pm.Array, action: int,
    rewards: pm.Array, discount: float, vanished: bool, draws: pm.Array,
) -> tuple[pm.Array, int]:  # fmt: skip
    rows, pairs = np.zeros(len(successor), np.int64), 0
    for row in range(len(successor)):
        if successor[row] >= 0 or vanished:
            slot = int(draws[row] * (pairs + 1))  # shuffled, so that the stable sort breaks ties
            rows[pairs] = rows[slot]
            rows[slot], pairs = row, pairs + 1
    expected = np.empty(pairs)
    for k in range(pairs):
        following = successor[rows[k]]
        future = q_after[following].max() if following >= 0 else 0.0
        expected[k] = q_before[rows[k], action] - discount * future
    order = np.argsort(expected, kind="mergesort")

    # Rewards come sorted. Hand them out from both ends, the largest in size first.
    earned = np.full(len(q_before), np.nan)
    low, high, bottom, top = 0, len(rewards) - 1, 0, pairs - 1
    while bottom <= top:
        if low <= high and -rewards[low] > rewards[high]:
            earned[rows[order[bottom]]] = rewards[low]
            low, bottom = low + 1, bottom + 1
        else:
            earned[rows[order[top]]] = rewards[high] if low <= high else 0.0
            high, top = high - 1, top - 1
    return earned, int(np.count_nonzero(rewards[low : max(low, high + 1)]))
