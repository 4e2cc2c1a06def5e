"""Attributors with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell._trivial import Pooled
from pellmell.testing._standins import (
    Shared,
)


@breaks("valid-labels", "with its own")
class ForgetsTheScenesRow(Pooled):
    def attribute(self, step, belief):
        before, after, reward = super().attribute(step, belief)
        return pm.Lessons(before[:-1], after, reward)


@breaks("lessons-have-rows", "one has none")
class SpareLesson(Pooled):
    def attribute(self, step, belief):
        return super().attribute(step, belief)._replace(reward=np.array([step.reward, 0]))


@breaks("conserves-reward", "their sum is off by")
class PaysEveryone(Shared):
    def attribute(self, step, belief):
        lessons = super().attribute(step, belief)
        return lessons._replace(reward=np.full(step.before.rows, step.reward))


@breaks("covers-objects", "left out")
class DropsTheVanished(Pooled):
    def attribute(self, step, belief):
        lessons = super().attribute(step, belief)
        lessons.before[:-1][step.successor < 0] = -1
        return lessons


@breaks("per-object", "two rows share a lesson")
class PoolsAfterAll(Pooled):
    offers = ("per-object",)


@breaks("ends-episodes", "a new row is in a lesson")
class TruncationWins(Pooled):
    def attribute(self, step, belief):
        ended = step.terminated and not step.truncated
        return super().attribute(step._replace(terminated=ended), belief)


@breaks("follows-the-pairs", "its successor is")
class KeepsTheRowNumbers(Shared):
    def attribute(self, step, belief):
        rows = np.arange(step.before.rows - 1)
        same = np.where(rows < step.after.rows - 1, rows, -1)
        return super().attribute(step._replace(successor=same), belief)


@breaks("tells-endings-apart", "truncation leaves 0")
class EndsWhenCut(Pooled):
    def attribute(self, step, belief):
        ended = step.terminated or step.truncated
        return super().attribute(step._replace(terminated=ended), belief)


@breaks("tells-endings-apart", "termination leaves all")
class NeverEnds(Pooled):
    def attribute(self, step, belief):
        return super().attribute(step._replace(terminated=False), belief)


@breaks("passes-on-the-reward", "they earn")
class TakesTheFirstReward(Pooled):
    def attribute(self, step, belief):
        return super().attribute(step._replace(reward=step.rewards[0]), belief)
