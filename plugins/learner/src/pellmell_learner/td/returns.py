"""What `td` reads off the rewards: the usual one, and the range that values can have."""

import math

import attrs

_SAMPLES = 256
_MARGIN = 1.2  # values may pass the range of the sums seen so far by this factor
_SETTLED = 1024  # steps. A later change of the usual reward would shift all that has been learned.


@attrs.define
class Returns:
    """Values start at those of earning `usual` for ever.

    That is as much as the median reward pays until an episode ends. The median is of a sample that
    is spread evenly over all steps.
    """

    samples: list[float] = attrs.Factory(list)
    stride: int = 1  # steps between samples
    median: float = 0.0
    usual: float = 0.0
    varied: bool = False  # some reward has differed from the first, or an episode has terminated
    endings: int = 0
    windfalls: int = 0  # rewards above the median
    running: float = 0.0  # the discounted sum of what the rewards had beyond the median
    lowest: float = 0.0
    highest: float = 0.0

    def see(self, reward: float, ended: bool, cut: bool, discount: float, step: int) -> bool:
        """Take in a step. True if `limits` may have changed."""
        news, unsettled = ended and not self.endings, not self.varied or step < _SETTLED
        if step % self.stride == 0:
            news |= self._sample(reward)
        self.endings += ended
        self.windfalls += reward > self.median
        self.varied |= ended or reward != self.samples[0]
        if unsettled:
            before, self.usual = self.usual, self._usual(discount, self.endings / (step + 1))
            news |= self.usual != before
        total = self.running = discount * self.running + reward - self.median
        if cut and discount < 1:  # what was cut short might have gone on for ever
            total = (reward - self.median) / (1 - discount)
        if not self.lowest <= total <= self.highest:
            self.lowest, self.highest = min(self.lowest, total), max(self.highest, total)
            return True
        return news

    def _sample(self, reward: float) -> bool:
        self.samples.append(reward)
        if len(self.samples) == _SAMPLES:
            self.samples, self.stride = self.samples[::2], 2 * self.stride
        if due := len(self.samples).bit_count() == 1:
            self.median = sorted(self.samples)[len(self.samples) // 2]
        return due

    def _usual(self, discount: float, chance_to_end: float) -> float:
        if discount == 1:
            return 0.0
        if not self.varied:  # too high, so that whatever has been tried loses value
            return self.median + (abs(self.median) or 1.0)
        return self.median * ((1 - discount) / (1 - discount * (1 - chance_to_end)))

    def limits(self, usual: float, discount: float) -> tuple[float, float]:
        """The lowest and the highest value, less that of earning `usual` for ever."""
        if not self.varied or discount == 1:
            return -math.inf, math.inf
        going_on, ending = (self.median - usual) / (1 - discount), -usual / (1 - discount)
        levels = (going_on, ending) if self.endings else (going_on,)
        return min(levels) + _MARGIN * self.lowest, max(levels) + _MARGIN * self.highest
