"""Laurent and Piat's attributor: figure 8."""

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_parallel.attributors.per_object import PerObject


class Rank(PerObject):
    """Give the smallest reward to the pair that expects least, and so on upwards.

    A pair expects q(y, u) - discount * max q(y', v) (equation 20), and this order makes the sum
    of |expected - given| least (equation 21). Ties break at random. Too few rewards are padded
    with zeros. Of too many, the smallest in size are dropped, and a run reports how many of
    those were not zero.
    """

    @pm.options
    class Options(PerObject.Options):
        vanished: bool = pm.option(
            False, "Also rank the objects that vanished. The paper does not."
        )

    options: Options
    offers = ("per-object", "ends-episodes")
    remembers = ("hazard",)
    vouches = True

    def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
        earned, rewards = np.empty(len(cells)), step.rewards
        _zero_the_ranked(step.successor, self.options.vanished or step.terminated, earned)
        if len(rewards) and (rewards[0] or rewards[-1]):  # zeros can go out in any order
            future = np.append(belief.q(step.after)[:-1].max(axis=1), 0.0)[step.successor]
            expected = belief.q(step.before)[:-1, int(step.action)] - self.discount * future
            order = np.lexsort((self.rng.random(len(expected)), expected))
            if dropped := _hand_out(rewards, order[earned[order] == 0], earned):
                self.count("dropped_rewards", dropped)
        return earned


@jit.entry
def _zero_the_ranked(successor: jit.Ints, vanished: bool, earned: jit.Floats) -> None:
    """Give 0 to the rows that take part, and NaN to the others."""
    for row in range(len(successor)):
        earned[row] = 0.0 if successor[row] >= 0 or vanished else np.nan
    earned[-1] = np.nan


@jit.entry
def _hand_out(rewards: jit.Floats, rows: jit.Ints, earned: jit.Floats) -> int:
    """Give sorted rewards to sorted rows from both ends, the largest in size first.

    Returns how many that were not zero found no row.
    """
    low, high, bottom, top = 0, len(rewards) - 1, 0, len(rows) - 1
    while bottom <= top and low <= high:
        if -rewards[low] > rewards[high]:
            earned[rows[bottom]] = rewards[low]
            low, bottom = low + 1, bottom + 1
        else:
            earned[rows[top]] = rewards[high]
            high, top = high - 1, top - 1
    dropped = 0
    for left in range(low, high + 1):
        dropped += rewards[left] != 0
    return dropped
