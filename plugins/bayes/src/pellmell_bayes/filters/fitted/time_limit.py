"""The discount that `fitted` takes where the spec says "auto"."""

import attrs

_USUAL = 100  # a horizon, in steps
_SHARE = 1 / 3  # of the time limit
_SHORTEST_LIMIT = 20  # episodes that are cut sooner are only samples of a longer task


@attrs.define
class TimeLimit:
    """Shortens the horizon of an agent that runs out the clock in a task that can end.

    A step's delay costs only 1 / horizon of the value. Where that is less than the noise in the
    values, wandering looks as good as arriving.
    """

    longest: int = 0  # of the episodes
    terminated: bool = False  # whether any has
    truncated: bool = False

    def see(self, age: int, terminated: bool, truncated: bool) -> None:
        self.longest = max(self.longest, age)
        self.terminated |= terminated
        self.truncated |= truncated and not terminated

    def discount(self) -> float:
        pressed = self.terminated and self.truncated and self.longest >= _SHORTEST_LIMIT
        return 1 - 1 / (min(_SHARE * self.longest, _USUAL) if pressed else _USUAL)
