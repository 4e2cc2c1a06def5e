"""Components of any kind with one fault each."""

import random

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell._trivial import NoMatcher, Pooled, Random, Sum
from pellmell.testing._standins import (
    Blank,
)


@breaks("declarations", "gate is not made with pellmell.option")
class Undocumented(NoMatcher):
    @pm.options
    class Options:
        gate: float = 1.0


@breaks("declarations", "'monotonee'")
class Misspelt(Sum):
    offers = ("monotonee",)


@breaks("repeatable", "two runs differ in move")
class Unseeded(Random):
    def choose(self, choices, belief, first):
        return self.schema.random_action(np.random.default_rng())


@breaks("repeatable", "a global generator")
class GlobalDice(Random):
    def learn(self, step):
        random.random()


@breaks("keeps-inputs", "match changed argument.2.objects")
class Scribbles(NoMatcher):
    def match(self, before, action, after):
        after.objects[:] = after.objects[::-1]
        return super().match(before, action, after)


@breaks("keeps-inputs", "choose changed filter.mean by 0.1")
class Meddles(Random):
    def choose(self, choices, belief, first):
        belief.filter.mean += 0.1
        return super().choose(choices, belief, first)


@breaks("finite", "result.reward is not finite")
class LogReward(Pooled):
    def attribute(self, step, belief):
        with np.errstate(all="ignore"):
            return super().attribute(step, belief)._replace(reward=np.log([step.reward]))


@breaks("finite", "zero-size array")
class NeedsAnObject(Sum):
    def fuse(self, view, actions, q):
        return q[:-1].max(axis=0)


@breaks("finite", "IndexError")
class FixedSlots(NoMatcher):
    def match(self, before, action, after):
        return pm.Match(np.full(256, -1)[np.arange(len(before.objects))])


@breaks("resumes", "list what changes in `remembers`")
class Forgetful(Blank):
    def update(self, step, lessons, belief):
        self.mean += 1


@breaks("queries-learn-nothing", "fuse changed asked")
class CountsQuestions(Sum):
    remembers = ("asked",)
    asked = 0

    def fuse(self, view, actions, q):
        self.asked += 1
        return q.sum(axis=0)


@breaks("queries-learn-nothing", "each question put twice")
class CountsInSecret(Sum):
    asked = 0

    def fuse(self, view, actions, q):
        self.asked += 1
        return q.sum(axis=0) + self.asked


@breaks("finite", "ZeroDivisionError")
class TiresOut(Random):
    steps = 0

    def learn(self, step):
        self.steps += 1
        self.rate = 1 / (200 - self.steps)


@breaks("frozen-learns-nothing", "it changed total")
class LearnsAsItFollows(Sum):
    remembers, total = ("total",), 0

    def follow(self, step):
        self.total += 1


@breaks("episodes-are-apart", "`begin` changed held")
class OneHoldForAllStreams(Random):
    remembers = ("held",)

    def begin(self):
        self.held = 0

    def learn(self, step):
        self.held += 1


@breaks("any-order-of-calls", "an agent left alone differs")
class LosesWhatItChose(Random):
    """Only a checkpoint between `act` and `observe` shows that `chosen` is not remembered."""

    remembers, chosen, own = ("own",), False, 0

    def choose(self, choices, belief, first):
        self.chosen = True
        return choices.action(self.own % len(choices.values))

    def learn(self, step):
        self.own, self.chosen = self.own + self.chosen, False
