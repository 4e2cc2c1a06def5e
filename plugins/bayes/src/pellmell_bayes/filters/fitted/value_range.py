"""What the rewards and returns seen so far say about the values that are possible."""

from typing import NamedTuple

import attrs

_LONGEST_HORIZON = 1000  # stands in for 1 / (1 - discount) at a discount of 1
_MARGIN = 0.1  # how far a value may lie outside the returns seen, as a share of their range


class Outlook(NamedTuple):
    """What one fit assumes about the values."""

    hope: float  # the value of a state that is like none seen
    scale: float  # the range of the returns
    low: float  # the next value in a target is clipped to these
    high: float
    caution: float = 1.0  # the noise that it assumes, over the least that it may


@attrs.define
class ValueRange:
    """The extremes of what has been earned. They always include 0."""

    worst: float = 0.0  # of the rewards
    best: float = 0.0
    worst_repeatable: float = 0.0  # of the rewards that did not end their lesson
    best_repeatable: float = 0.0
    worst_return: float = 0.0
    best_return: float = 0.0
    mean_return: float = 0.0
    returns: float = 0.0  # how many have been seen

    def see_reward(self, reward: float, repeatable: bool) -> None:
        self.worst, self.best = min(self.worst, reward), max(self.best, reward)
        if repeatable:
            self.worst_repeatable = min(self.worst_repeatable, reward)
            self.best_repeatable = max(self.best_repeatable, reward)

    def see_return(self, earned: float) -> None:
        self.worst_return = min(self.worst_return, earned)
        self.best_return = max(self.best_return, earned)
        self.returns += 1
        self.mean_return += (earned - self.mean_return) / self.returns

    def limits(self, discount: float, promised: float) -> tuple[float, float]:
        """The lowest and the highest value that the rewards allow."""
        steps = horizon(discount)
        low = min(self.worst, self.worst_return, steps * self.worst_repeatable)
        return low, max(self.best, self._best_hope(promised), steps * self.best_repeatable)

    def outlook(self, discount: float, optimism: float, promised: float) -> Outlook:
        """`promised` is a reward that the schema says there is, though none has been seen.

        The best of several noisy values is too high, and backups compound that error up to
        1 / (1 - discount) times. So targets are kept near to returns that were really earned.
        """
        best, (low, high) = self._best_hope(promised), self.limits(discount, promised)
        hope = self.mean_return + optimism * (best - self.mean_return)
        margin = _MARGIN * (self.best_return - self.worst_return)
        low = max(low, self.worst_return - margin)
        high = min(high, max(hope, self.best_return + margin))
        return Outlook(hope, best - self.worst_return, low, high)

    def _best_hope(self, promised: float) -> float:
        """Until a first reward is seen, suppose that there is one to find."""
        best = max(self.best_return, promised)
        return best if best > self.worst_return else 1.0


def horizon(discount: float) -> float:
    """The value of a reward of 1 at every step."""
    return 1 / max(1 - discount, 1 / _LONGEST_HORIZON)
