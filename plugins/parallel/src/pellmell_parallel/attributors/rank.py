"""Laurent and Piat's attributor: figure 8."""

import numpy as np

import pellmell as pm
from pellmell_parallel.attributors.per_object import BINS_HELP, PerObject
from pellmell_parallel.compiled import allocating, loop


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
        earned, vanished = self.rng.random(len(cells)), self.options.vanished or step.terminated
        if _nothing_to_rank(step.rewards, step.successor, vanished, earned):
            return earned
        dropped = _rank(
            belief.q(step.before), belief.q(step.after), step.successor, step.action,
            step.rewards, self.discount, vanished, np.empty(len(cells), np.int64), earned,
        )  # fmt: skip
        if dropped:
            self.count("dropped_rewards", dropped)
        return earned


@loop
def _nothing_to_rank(
    rewards: pm.Array, successor: pm.Array, vanished: bool, earned: pm.Array
) -> bool:
    """Zeros can go out in any order. If that is all there is, put them in `earned`."""
    if len(rewards) and (rewards[0] or rewards[-1]):
        return False
    for row in range(len(successor)):
        earned[row] = 0.0 if successor[row] >= 0 or vanished else np.nan
    earned[-1] = np.nan
    return True


@loop
def _rank(
    q_before: pm.Array, q_after: pm.Array, successor: pm.Array, action: int,
    rewards: pm.Array, discount: float, vanished: bool, rows: pm.Array, earned: pm.Array,
) -> int:  # fmt: skip
    """Turn `earned` from a random draw for each row into its reward. Returns the dropped count."""
    pairs = 0
    for row in range(len(successor)):
        if successor[row] >= 0 or vanished:
            slot = int(earned[row] * (pairs + 1))  # shuffled, so that the stable sort breaks ties
            rows[pairs] = rows[slot]
            rows[slot], pairs = row, pairs + 1
    earned[:] = np.nan
    for row in rows[:pairs]:
        future = 0.0 if successor[row] < 0 else -np.inf
        for following in range(q_after.shape[1] if successor[row] >= 0 else 0):
            future = max(future, q_after[successor[row], following])
        earned[row] = q_before[row, action] - discount * future
    _sort(rows[:pairs], earned)

    # Rewards come sorted. Hand them out from both ends, the largest in size first.
    low, high, bottom, top = 0, len(rewards) - 1, 0, pairs - 1
    while bottom <= top:
        if low <= high and -rewards[low] > rewards[high]:
            earned[rows[bottom]] = rewards[low]
            low, bottom = low + 1, bottom + 1
        else:
            earned[rows[top]] = rewards[high] if low <= high else 0.0
            high, top = high - 1, top - 1
    dropped = 0
    for left in range(low, high + 1):
        dropped += rewards[left] != 0
    return dropped


@allocating
def _sort(rows: pm.Array, keys: pm.Array) -> None:
    for slot, row in enumerate(rows[np.argsort(keys[rows], kind="mergesort")]):
        rows[slot] = row
