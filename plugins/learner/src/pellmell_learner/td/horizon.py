"""A discount that follows the length of the episodes."""

import attrs

_SHARE = 0.25  # of an episode, that the agent looks ahead
_SHORTEST, _USUAL, _MORTAL, _LONGEST = 1 / 0.15, 1 / 0.03, 60, 100  # in steps
_MEMORY = 20  # episodes


@attrs.define
class Horizon:
    """1 / (1 - discount) is a quarter of the recent episodes' length, from 7 to 33 steps.

    In a task that can end it may grow to 60 steps, since an ending costs all that would follow. An
    agent that also runs out the clock may not be looking far enough ahead, so it may have 100.
    """

    steps: float = 0.0  # this and `episodes` are sums that fade with each episode
    episodes: float = 0.0
    terminated: bool = False
    truncated: bool = False

    def see(self, terminated: bool, truncated: bool) -> None:
        self.steps += 1
        if terminated or truncated:
            self.steps *= 1 - 1 / _MEMORY
            self.episodes = (1 - 1 / _MEMORY) * (self.episodes + 1)
            self.terminated |= terminated
            self.truncated |= not terminated

    def discount(self) -> float:
        longest = (_LONGEST if self.truncated else _MORTAL) if self.terminated else _USUAL
        horizon = _SHARE * self.steps / self.episodes if self.episodes else longest
        return 1 - 1 / min(max(horizon, _SHORTEST), longest)
