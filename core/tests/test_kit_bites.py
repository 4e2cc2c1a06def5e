"""For every property of the kit, a component with one fault that it catches."""

import numpy as np
import pytest

import pellmell as pm
from pellmell import testing
from pellmell._trivial import NoMatcher, Pooled, Random, Sum
from pellmell.testing._standins import (
    Blank,
    Curved,
    Inert,
    InOrder,
    OneAction,
    Plane,
    Shared,
    Tracking,
)

BROKEN = []


def breaks(name, saying):
    """Record which property a class breaks, and words that the report must hold."""

    def record(cls):
        BROKEN.append(pytest.param(cls, name, saying, id=f"{name}-{cls.__name__}"))
        return cls

    return record


# Any kind


@breaks("declarations", "gate is not made with pellmell.option")
class Undocumented(NoMatcher):
    @pm.options
    class Options:
        gate: float = 1.0


@breaks("declarations", "'monotonee'")
class Misspelt(Sum):
    offers = ("monotonee",)


@breaks("repeatable", "two runs differ")
class Unseeded(Random):
    def choose(self, choices, belief, first):
        return self.schema.random_action(np.random.default_rng())


@breaks("keeps-inputs", "match changed argument.2.objects")
class Scribbles(NoMatcher):
    def match(self, before, action, after):
        after.objects[:] = after.objects[::-1]
        return super().match(before, action, after)


@breaks("keeps-inputs", "choose changed filter.mean")
class Meddles(Random):
    def choose(self, choices, belief, first):
        belief.filter.mean += 0.1
        return super().choose(choices, belief, first)


@breaks("finite", "result.reward is not finite")
class LogReward(Pooled):
    def attribute(self, step, belief):
        with np.errstate(all="ignore"):
            return super().attribute(step, belief)._replace(reward=np.log([step.reward]))


@breaks("empty-scenes", "zero-size array")
class NeedsAnObject(Sum):
    def fuse(self, view, actions, q):
        return q[:-1].max(axis=0)


@breaks("crowded-scenes", "IndexError")
class FixedSlots(NoMatcher):
    def match(self, before, action, after):
        return pm.Match(np.full(32, -1)[np.arange(len(before.objects))])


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


# Environments


class Ring(pm.Environment):
    offers = ("resumable", "truth", "reference")
    remembers = ("x",)

    def setup(self):
        self.schema = pm.Schema([pm.Field("x", 0, 4, "position", True)], actions=2, reward=(0, 1))
        self.x = 0

    def reset(self, seed):
        self.x = seed % 5
        return pm.Scene([[self.x], [0]])

    def step(self, action):
        self.x = (self.x + action) % 5
        return pm.Outcome(pm.Scene([[self.x], [0]]), float(self.x == 0))

    def truth(self):
        return pm.Truth(np.array([7, 8]), np.zeros(0, int))

    def reference(self):
        return 1


@breaks("fits-schema", "out of bounds")
class Overshoots(Ring):
    def step(self, action):
        return super().step(action)._replace(scene=pm.Scene([[self.x + 1]]))


@breaks("fits-schema", "no pellmell.Outcome")
class PlainTuple(Ring):
    def step(self, action):
        return tuple(super().step(action))


@breaks("reward-in-bounds", "outside [0.0, 1.0]")
class Overpays(Ring):
    def step(self, action):
        return super().step(action)._replace(reward=[1.0, action])


@breaks("replays", "played a second time")
class StickyAction(Ring):
    previous = 0

    def step(self, action):
        action, self.previous = self.previous, action
        return super().step(action)


@breaks("declares-endings", "it terminated")
class EndsUnannounced(Ring):
    def step(self, action):
        return super().step(action)._replace(terminated=self.x == 0)


@breaks("resumes-mid-episode", "saved and loaded halfway")
class LosesItsPlace(Ring):
    remembers = ()


@breaks("tells-the-truth", "share an identity")
class Twins(Ring):
    def truth(self):
        return pm.Truth(np.array([7, 7]), np.zeros(0, int))


@breaks("reference-is-legal", "2 is no legal action")
class BadAdvice(Ring):
    def reference(self):
        return 2


# Matchers


@breaks("one-to-one", "two old objects became the same")
class EachToItsNearest(pm.Matcher):
    def match(self, before, action, after):
        gaps = np.abs(before.objects[:, None] - after.objects).sum(axis=2)
        return pm.Match(gaps.argmin(axis=1) if gaps.size else np.full(len(gaps), -1))


@breaks("one-to-one", "out of range")
class NothingVanishes(pm.Matcher):
    def match(self, before, action, after):
        return pm.Match(np.arange(len(before.objects)))


@breaks("one-to-one", "no pellmell.Match")
class BareArray(pm.Matcher):
    def match(self, before, action, after):
        return np.full(len(before.objects), -1)


@breaks("tracked-fits-fields", "out of bounds")
class NarrowFields(Tracking):
    @property
    def fields(self):
        return [pm.Field(field.name, 0, 1, field.role) for field in super().fields]


@breaks("keeps-kinds", "kinds differ")
class KindBlind(InOrder):
    def match(self, before, action, after):
        rows = np.arange(len(before.objects))
        return pm.Match(np.where(rows < len(after.objects), rows, -1))


@breaks("gated", "apart")
class IgnoresItsGate(InOrder):
    @pm.options
    class Options:
        gate: float = pm.option(1.0, "The longest move.", above=0)

    offers = ("gated",)


@breaks("optimal", "costs less")
@breaks("recovers-shift", "the pairs moved differently")
class FirstComeFirstServed(pm.Matcher):
    offers = ("optimal", "recovers-shift")

    def match(self, before, action, after):
        position, free = self.schema.columns("position"), list(range(len(after.objects)))
        successor = np.full(len(before.objects), -1)
        for old, row in enumerate(before.objects[: len(free), position]):
            gaps = np.linalg.norm(after.objects[free][:, position] - row, axis=1)
            successor[old] = free.pop(gaps.argmin())
        return pm.Match(successor)


# Memories


class Lingers(pm.Memory):
    """Keep a vanished object for one more step, and count the episode's steps."""

    per_episode = ("steps",)
    context_fields = (pm.Field("steps", 0, 3),)

    def begin(self):
        self.steps = 0

    def recall(self, before, action, after, successor):
        self.steps += 1
        width, successor = after.objects.shape[1], successor.copy()
        lost = np.flatnonzero((successor < 0) & (before.objects[:, -1] == 0)) if width else []
        successor[lost] = len(after.objects) + np.arange(len(lost))
        return pm.Recall([self.shown()], before.objects[lost, :width], successor=successor)

    def shown(self):
        return 3 - 1 / self.steps


@breaks("recall-fits-fields", "`context` is out of bounds")
class CountsPastItsBound(Lingers):
    def shown(self):
        return self.steps


@breaks("keeps-pairs", "a pair was changed")
class Unpairs(Lingers):
    def recall(self, before, action, after, successor):
        return super().recall(before, action, after, np.full_like(successor, -1))


@breaks("forgets-between-episodes", "clear that in `begin`")
class NeverStartsAfresh(Lingers):
    steps = 0

    def begin(self):
        pass


# Attributors


@breaks("valid-labels", "with its own")
class ForgetsTheScenesRow(Pooled):
    def attribute(self, step, belief):
        before, after, reward = super().attribute(step, belief)
        return pm.Lessons(before[:-1], after, reward)


@breaks("lessons-have-rows", "one has none")
class SpareLesson(Pooled):
    def attribute(self, step, belief):
        return super().attribute(step, belief)._replace(reward=np.array([step.reward, 0]))


@breaks("conserves-reward", "they sum to")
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


# Parameterizations


@breaks("shapes", "the values are")
class ObjectsOnly(Curved):
    def values(self, theta, code, actions):
        return super().values(theta, code, actions)[..., :-1, :]


@breaks("batch-equals-loop", "batch differs")
class NormalisesTheBatch(Curved):
    def values(self, theta, code, actions):
        return super().values(theta / (1 + np.linalg.norm(theta)), code, actions)


@breaks("follows-rows", "they differ")
class SortsForItself(Plane):
    def encode(self, scene):
        return super().encode(scene._replace(objects=np.sort(scene.objects, axis=0)))


@breaks("rowwise", "when it is alone")
class Averages(Plane):
    def encode(self, scene):
        indices, values = super().encode(scene)
        return pm.Features(indices, values / len(values))


@breaks("linear", "its values differ")
class Squashes(Plane):
    def values(self, theta, code, actions):
        return np.tanh(super().values(theta, code, actions))


@breaks("constant", "they sum to")
class OnePerRow(Plane):
    def constant(self):
        weights = super().constant().reshape(self.feature_count, -1)
        weights[1] = weights[0]
        return weights.ravel()


@breaks("refines-actions", "is below")
class SkipsTheGrid(Plane):
    offers = ("refines-actions",)

    def actions(self, theta, code):
        return self.grid if self.schema.action_count else self.grid.mean(axis=0, keepdims=True)


# Filters


class Kalman(pm.Filter):
    @pm.options
    class Options:
        noise: float = pm.option(0.5, "The standard deviation of a reward.", above=0)

    offers = ("steady", "covariance", "kalman")
    needs = ("parameterization:linear",)
    remembers = ("mean", "covariance")

    def setup(self):
        root = self.parameterization.prior_root()
        self.mean, self.covariance = self.parameterization.prior(), root @ root.T

    def update(self, step, lessons, belief):
        features = step.before.code.dense(self.parameterization.feature_count)
        basis = self.parameterization.basis(np.array([step.action]))
        for lesson, reward in enumerate(lessons.reward):
            self.observe(np.outer(features[lessons.before == lesson].sum(0), basis).ravel(), reward)

    def observe(self, h, reward):
        gain = self.gain(h)
        self.mean = self.mean + gain * (reward - h @ self.mean)
        self.covariance = self.covariance - np.outer(gain, h @ self.covariance)

    def gain(self, h):
        return self.covariance @ h / (h @ self.covariance @ h + self.options.noise**2)


@breaks("stable-shape", "the mean is (1, ")
class GainsAnAxis(Blank):
    def update(self, step, lessons, belief):
        self.mean = np.atleast_2d(self.mean)


@breaks("accepts-no-lessons", "IndexError")
class ExpectsALesson(Blank):
    def update(self, step, lessons, belief):
        self.mean += lessons.reward[0]


@breaks("steady", "it moved by")
class Decays(Kalman):
    def observe(self, h, reward):
        super().observe(h, reward)
        self.mean *= 0.999


@breaks("spread", "equal generators gave different samples")
class SamplesWithItsOwnDice(Blank):
    def sample(self, rng):
        return super().sample(self.rng)


@breaks("covariance-stays-positive", "eigenvalue -")
class Overconfident(Kalman):
    def gain(self, h):
        return 4 * super().gain(h)


@breaks("equals-kalman", "the mean is off by")
class NoiseAsVariance(Kalman):
    def gain(self, h):
        return self.covariance @ h / (h @ self.covariance @ h + self.options.noise)


# Fusions


@breaks("value-per-action", "it is no")
class WrongAxis(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=1)


@breaks("ignores-row-order", "order [")
class FirstOfTheTied(Sum):
    def fuse(self, view, actions, q):
        return q[q.max(axis=1).argmax()]


@breaks("additive", "the sum is")
class Mean(Sum):
    def fuse(self, view, actions, q):
        return q.mean(axis=0)


@breaks("monotone", "gives")
class AverseToSpread(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=0) - 2 * np.ptp(q, axis=0)


@breaks("explains-its-plans", "the parts add up to")
class Undiscounted(OneAction):
    def search(self, view):
        plans, _ = super().search(view)
        return plans, self.model.predict(view, plans).rewards.sum(axis=(1, 2))


# Sensors


@breaks("learns-only-when-told", "it changed frames")
class AlwaysCounting(pm.Sensor):
    fields, remembers, frames = (pm.Field("x", 0, 1),), ("frames",), 0

    def see(self, frame, learn):
        self.frames += 1
        return np.zeros((0, 1))


# Models


@breaks("forecast-shapes", "rewards is not")
class ForgetsTheOwnRow(Inert):
    def predict(self, view, plans):
        forecast = super().predict(view, plans)
        return forecast._replace(rewards=forecast.rewards[..., :-1])


# Explorers


@breaks("legal-action", "no legal action")
class CountsFromOne(Random):
    def choose(self, choices, belief, first):
        return super().choose(choices, belief, first) + 1


@breaks("greedy-at-zero", "a worse one")
class HasAFloor(Random):
    @pm.options
    class Options:
        epsilon: float = pm.option(0.5, "The chance to explore.", at_least=0, at_most=1)

    offers = ("epsilon",)

    def choose(self, choices, belief, first):
        explores = self.rng.random() < max(self.options.epsilon, 0.2)
        return super().choose(choices, belief, first) if explores else choices.best(self.rng)


@breaks("tries-everything", "never gave")
class NeverTheLast(Random):
    def choose(self, choices, belief, first):
        return choices.action(int(self.rng.random() * (len(choices.values) - 1)))


@breaks("keeps-to-the-log", "it allows")
class ForgetsTheLog(pm.Support):
    def study(self, scenes, actions, merits):
        pass

    def allows(self, scene, actions):
        return np.ones(len(actions), bool)


@pytest.mark.parametrize(("cls", "name", "saying"), BROKEN)
def test_the_kit_catches_a_broken_component(cls, name, saying):
    [check] = [check for check in testing.checks(cls) if check.property.name == name]
    with pytest.raises(testing.ConformanceError, match=f"breaks {name}:") as failure:
        check.run(examples=200, shrinks=0)
    assert saying in str(failure.value)


def test_every_property_has_a_broken_component():
    assert {case.values[1] for case in BROKEN} == {one.name for one in testing.PROPERTIES}


# The broken ones fail by their own fault: what they are made from passes.
test_the_kit_passes_a_sound_component = testing.conformance(
    Ring, Tracking, Lingers, Shared, Plane, Curved, Blank, Kalman, Inert, OneAction, examples=5
)
