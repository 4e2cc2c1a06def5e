"""What training has earned and done. Its sums do not depend on how the steps are batched."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.runs.details import count_actions

POINTS = 100  # on a learning curve
REWARD, STEPS, RETURNS, EPISODES = range(4)  # a curve's columns: sums since the point before


class Ending(NamedTuple):
    step: int
    total: float
    terminated: bool


@attrs.define(eq=False)
class Ledger:
    """`late` is the first step of the last quarter, which the metrics cover."""

    schema: pm.Schema
    total: int
    late: int
    late_reward: float = attrs.field(init=False, default=0.0)
    terminations: int = attrs.field(init=False, default=0)
    rewards: list[float] = attrs.field(init=False, factory=list)  # the least and the greatest
    curve: pm.Array = attrs.field(init=False)
    late_actions: list[list[int]] = attrs.field(init=False, factory=list)

    remembers = ("late_reward", "terminations", "rewards", "curve", "late_actions")

    def __attrs_post_init__(self) -> None:
        self.curve = np.zeros((min(POINTS, self.total), 4))

    def point(self, step: int) -> int:
        return step * len(self.curve) // self.total

    def add(
        self,
        first: int,
        rewards: Sequence[float],
        actions: Sequence[pm.Action],
        endings: Sequence[Ending],
    ) -> None:
        """Take in some steps, from the one numbered `first`."""
        points = np.arange(first, first + len(rewards)) * len(self.curve) // self.total
        np.add.at(self.curve[:, REWARD], points, rewards)  # one by one, unlike a sum
        np.add.at(self.curve[:, STEPS], points, 1.0)
        extremes = [*self.rewards, min(rewards), max(rewards)]
        self.rewards = [min(extremes), max(extremes)]
        if endings:
            steps, totals, terminated = np.array(endings).T
            points = steps.astype(int) * len(self.curve) // self.total
            np.add.at(self.curve[:, RETURNS], points, totals)
            np.add.at(self.curve[:, EPISODES], points, 1.0)
            self.terminations += int(terminated.sum())
        if (early := max(0, self.late - first)) < len(rewards):
            self.late_reward = float(np.cumsum([self.late_reward, *rewards[early:]])[-1])
            counts = count_actions(self.schema, actions[early:])
            self.late_actions = (counts + np.array(self.late_actions or 0)).tolist()

    def finished_points(self, before: int, now: int) -> list[tuple[int, dict[str, float]]]:
        """The points that were completed between two steps: where each ends, and its means."""
        ends, points = self.curve[:, STEPS].cumsum(), []
        for point in range(self.point(before), self.point(now)):
            reward, steps, returns, episodes = self.curve[point].tolist()
            mean_return = {"return": returns / episodes} if episodes else {}
            points.append((int(ends[point]), {"reward_per_step": reward / steps} | mean_return))
        return points
