"""What the rewards seen so far say about the values that are possible."""

_LONGEST_HORIZON = 1000  # stands in for 1 / (1 - discount) at a discount of 1


class ValueRange:
    """A reward that ends its lesson is paid once; any other may be paid at every step."""

    def __init__(self, discount: float, declared: tuple[float, float] | None) -> None:
        self._horizon = 1 / max(1 - discount, 1 / _LONGEST_HORIZON)
        self._promised = declared[1] if declared else 0.0
        self.seen: dict[str, float] = dict.fromkeys(
            ("worst", "best", "worst_repeatable", "best_repeatable", "life", "longest_life"), 0.0
        )

    def see(self, reward: float, repeatable: bool) -> None:
        seen = self.seen
        seen["worst"], seen["best"] = min(seen["worst"], reward), max(seen["best"], reward)
        if repeatable:
            seen["worst_repeatable"] = min(seen["worst_repeatable"], reward)
            seen["best_repeatable"] = max(seen["best_repeatable"], reward)

    def tick(self, terminated: bool) -> None:
        """Count the steps between terminations."""
        seen = self.seen
        seen["longest_life"] = max(seen["longest_life"], seen["life"] + 1)
        seen["life"] = 0.0 if terminated else seen["life"] + 1

    def limits(self) -> tuple[float, float]:
        """The lowest and the highest value. They always include 0."""
        return self._range(self._horizon)

    def in_reach(self) -> float:
        """The highest value to hope for, in episodes up to twice the longest so far."""
        return self._range(self._likely_horizon())[1]

    def scale(self) -> float:
        low, high = self._range(self._likely_horizon())
        return high - low

    def _likely_horizon(self) -> float:
        return min(self._horizon, 2 * self.seen["longest_life"])

    def _range(self, horizon: float) -> tuple[float, float]:
        seen = self.seen
        low = min(seen["worst"], horizon * seen["worst_repeatable"])
        high = max(seen["best"], horizon * seen["best_repeatable"], self._promised)
        # Until a first reward is seen, suppose that there is one to find.
        return low, high if high > low else 1.0
