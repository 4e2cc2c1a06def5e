"""For every property of the kit, a component with one fault that it catches."""

import random

import numpy as np
import pytest

import pellmell as pm
from pellmell import testing
from pellmell._trivial import NoMatcher, NoMemory, Pooled, Random, Sum
from pellmell.testing._standins import (
    Blank,
    Curved,
    Inert,
    Nearest,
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
        return int(self.x != 0)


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


@breaks("replays", "played again")
class StickyAction(Ring):
    previous = 0

    def step(self, action):
        action, self.previous = self.previous, action
        return super().step(action)


@breaks("declares-endings", "it terminated")
class EndsUnannounced(Ring):
    def step(self, action):
        return super().step(action)._replace(terminated=self.x == 0)


@breaks("time-limit-truncates", "terminated after 21 steps")
class TimeKills(Ring):
    offers = ("episodic",)

    def reset(self, seed):
        self.steps = 0
        return super().reset(seed)

    def step(self, action):
        self.steps += 1
        return super().step(action)._replace(terminated=self.steps > 20)


@breaks("resumes-mid-episode", "saved and loaded, it differs")
class LosesItsPlace(Ring):
    remembers = ()


@breaks("tells-the-truth", "share an identity")
class Twins(Ring):
    def truth(self):
        return pm.Truth(np.array([7, 7]), np.zeros(0, int))


@breaks("keeps-its-answers", "hand out a copy")
class OneBuffer(Ring):
    def setup(self):
        super().setup()
        self.buffer = np.zeros((2, 1))

    def step(self, action):
        self.buffer[0] = super().step(action).scene.objects[0]
        return pm.Outcome(pm.Scene(self.buffer), 0.0)


@breaks("seed-matters", "the same episodes")
class IgnoresTheSeed(Ring):
    def reset(self, seed):
        return super().reset(0)


@breaks("actions-matter", "the same episodes")
class IgnoresTheAction(Ring):
    def step(self, action):
        return super().step(1)


@breaks("reference-is-good", "where chance earns")
class AvoidsTheGoal(Ring):
    def reference(self):
        return int(self.x == 0)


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
class KindBlind(Nearest):
    def match(self, before, action, after):
        rows = np.arange(len(before.objects))
        return pm.Match(np.where(rows < len(after.objects), rows, -1))


@breaks("gated", "apart")
class IgnoresItsGate(Nearest):
    @pm.options
    class Options:
        gate: float = pm.option(3.0, "The longest move.", above=0)

    offers = ("gated",)


@breaks("optimal", "costs less")
@breaks("recovers-shift", "the first pair's move")
class FirstComeFirstServed(pm.Matcher):
    offers = ("optimal", "recovers-shift")

    def match(self, before, action, after):
        position, free = self.schema.columns("position"), list(range(len(after.objects)))
        successor = np.full(len(before.objects), -1)
        for old, row in enumerate(before.objects[: len(free), position]):
            gaps = np.linalg.norm(after.objects[free][:, position] - row, axis=1)
            successor[old] = free.pop(gaps.argmin())
        return pm.Match(successor)


@breaks("follows-distant-objects", "was left unpaired")
class NeverPairs(NoMatcher):
    offers = ()


@breaks("follows-distant-objects", "Field(name='z'")
class Flat(Nearest):
    def match(self, before, action, after):
        scenes = [scene._replace(objects=scene.objects.copy()) for scene in (before, after)]
        for scene in scenes:
            scene.objects[:, self.schema.columns("position")[2:]] = 0
        return super().match(scenes[0], action, scenes[1])


@breaks("follows-distant-objects", "was paired with the one at")
class Inverted(Nearest):
    def match(self, before, action, after):
        if len(before.objects) == len(after.objects):
            before, after = after, before
        return super().match(before, action, after)


@breaks("reaches-its-gate", "was left unpaired")
class SquaresTheDistanceAlone(IgnoresItsGate):
    def match(self, before, action, after):
        successor = super().match(before, action, after).successor
        for old in np.flatnonzero(successor >= 0):
            move = before.objects[old] - after.objects[successor[old]]
            if move @ move > self.options.gate:
                successor[old] = -1
        return pm.Match(successor)


@breaks("lets-go", "objects are tracked, where one is seen")
class CarriesForEver(Nearest):
    def match(self, before, action, after):
        successor = super().match(before, action, after).successor
        lost = np.flatnonzero(successor < 0)
        successor[lost] = len(after.objects) + np.arange(len(lost))
        return pm.Match(successor, np.vstack([after.objects, before.objects[lost]]))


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


@breaks("episodes-are-apart", "clear its state in `begin`")
class NeverStartsAfresh(Lingers):
    steps = 0

    def begin(self):
        pass


@breaks("recalls-the-past", "the same additions")
class OnlyThePresent(NoMemory):
    offers, context_fields = (), (pm.Field("count", 0, 1000),)

    def recall(self, before, action, after, successor):
        return pm.Recall([len(after.objects)])


@breaks("recalls-only-the-unseen", "still objects became")
class SeesDouble(Lingers):
    def recall(self, before, action, after, successor):
        return pm.Recall([0], after.objects)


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


# Parameterizations


@breaks("shapes", "the values are")
class ObjectsOnly(Curved):
    def values(self, theta, code, actions):
        return super().values(theta, code, actions)[..., :-1, :]


@breaks("batch-equals-loop", "batch is off by")
class NormalisesTheBatch(Curved):
    def values(self, theta, code, actions):
        return super().values(theta / (1 + np.linalg.norm(theta)), code, actions)


@breaks("follows-rows", "in the order")
class SortsForItself(Plane):
    def encode(self, scene):
        return super().encode(scene._replace(objects=np.sort(scene.objects, axis=0)))


@breaks("rowwise", "when it is alone")
class Averages(Plane):
    def encode(self, scene):
        indices, values = super().encode(scene)
        return pm.Features(indices, values / len(values))


@breaks("linear", "a value is off by")
class Squashes(Plane):
    def values(self, theta, code, actions):
        return np.tanh(super().values(theta, code, actions))


@breaks("constant", "their sum")
class OnePerRow(Plane):
    def constant(self):
        weights = super().constant().reshape(self.feature_count, -1)
        weights[1] = weights[0]
        return weights.ravel()


@breaks("refines-actions", "its best is off by")
class SkipsTheGrid(Plane):
    offers = ("refines-actions",)

    def actions(self, theta, code):
        return self.grid if self.schema.action_count else self.grid.mean(axis=0, keepdims=True)


@breaks("keeps-its-answers-apart", "an earlier code")
class ReusesItsCode(Curved):
    reads_motion = False

    def setup(self):
        super().setup()
        self.code = {}

    def encode(self, scene):
        self.code.update(super().encode(scene))
        return self.code


@breaks("tells-things-apart", "whether z is high or low")
class TwoAxesOnly(Plane):
    def encode(self, scene):
        code = super().encode(scene)
        code.values[:, 2 + self.schema.columns("position")[2:]] = 0
        return code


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


@breaks("steady", "the mean is off by")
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


class Traces(pm.Filter):
    """Watkins's Q(lambda), over the sum of a step's lessons."""

    needs = ("parameterization:linear",)
    remembers, per_episode = ("mean",), ("trace",)

    def setup(self):
        self.mean = self.parameterization.prior()

    def begin(self):
        self.trace = np.zeros(len(self.mean))

    def update(self, step, lessons, belief):
        shape = self.parameterization
        features = step.before.code.dense(shape.feature_count)[lessons.before >= 0].sum(axis=0)
        h = np.outer(features, shape.basis(np.array([step.action]))).ravel()
        error = lessons.reward.sum() + self.future(step, lessons, belief) - h @ self.mean
        self.trace = step.greedy * 0.5 * self.discount * self.trace + h / (1 + h @ h)
        self.mean += 0.5 * error * self.trace

    def future(self, step, lessons, belief):
        return self.discount * belief.q(step.after)[lessons.after >= 0].sum(axis=0).max()


@breaks("finds-optimal-values", "off by 0.4")
class IgnoresTheDiscount(Traces):
    def future(self, step, lessons, belief):
        return super().future(step, lessons, belief) / self.discount


@breaks("finds-optimal-values", "masks = True")
class IgnoresTheMask(Traces):
    def future(self, step, lessons, belief):
        unmasked = step.after._replace(scene=step.after.scene._replace(mask=None))
        return super().future(step._replace(after=unmasked), lessons, belief)


@breaks("finds-optimal-values", "off by")
class StopsAtTruncation(Traces):
    def future(self, step, lessons, belief):
        return 0 if step.truncated else super().future(step, lessons, belief)


@breaks("nothing-crosses-episodes", "states that never lead to a reward moved")
class KeepsItsTrace(Traces):
    def begin(self):
        self.trace = getattr(self, "trace", np.zeros(len(self.mean)))


@breaks("spread-is-the-samples", "samples give")
class VarianceAsSpread(Traces):
    offers, width = ("spread",), 1.0

    def update(self, step, lessons, belief):
        super().update(step, lessons, belief)
        self.width = 0.1

    def sample(self, rng):
        return self.mean + self.width * rng.standard_normal(len(self.mean))

    def spread(self, view, actions):
        return np.full(len(actions), self.width**2)


# Fusions


@breaks("value-per-action", "it is no")
class WrongAxis(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=1)


@breaks("ignores-row-order", "in the order")
class FirstOfTheTied(Sum):
    def fuse(self, view, actions, q):
        return q[q.max(axis=1).argmax()]


@breaks("additive", "the sum is")
class Mean(Sum):
    def fuse(self, view, actions, q):
        return q.mean(axis=0)


@breaks("monotone", "the value is off by")
class AverseToSpread(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=0) - 2 * np.ptp(q, axis=0)


@breaks("explains-its-plans", "the forecast's parts")
class Undiscounted(OneAction):
    def search(self, view):
        plans, _ = super().search(view)
        return plans, self.model.predict(view, plans).rewards.sum(axis=(1, 2))


@breaks("prefers-what-all-prefer", "every row prefers")
class ByMagnitude(Sum):
    def fuse(self, view, actions, q):
        return np.abs(q).sum(axis=0)


@breaks("plans-for-the-better", "less than the best")
class KeepsTheWorst(OneAction):
    def search(self, view):
        plans, values = super().search(view)
        return plans[[values.argmin()]], values[[values.argmin()]]


# Sensors


class Brightest(pm.Sensor):
    @property
    def fields(self):
        height, width, _ = self.schema.frame
        return pm.Field("x", 0, width, "position"), pm.Field("y", 0, height, "position")

    def see(self, frame, learn):
        return np.argwhere(frame.any(axis=2))[:5, ::-1]


@breaks("fits-its-fields", "out of bounds")
@breaks("finds-a-square", "as a square goes down")
class RowsAsX(Brightest):
    def see(self, frame, learn):
        return np.argwhere(frame.any(axis=2))


@breaks("learns-only-when-told", "it changed frames")
class AlwaysCounting(pm.Sensor):
    fields, remembers, frames = (pm.Field("x", 0, 1),), ("frames",), 0

    def see(self, frame, learn):
        self.frames += 1
        return np.zeros((0, 1))


# Models


class Drifts(Inert):
    """Expect each action to do what it did last."""

    needs = ("schema:discrete-actions", "schema:positions")
    remembers = ("shifts", "pay")

    def setup(self):
        self.axes, count = self.schema.columns("position"), self.schema.action_count
        self.shifts, self.pay = np.zeros((count, len(self.axes))), np.zeros(count)

    def learn(self, step, lessons):
        self.pay[step.action] = step.reward
        for old in np.flatnonzero(step.successor >= 0)[:1]:
            move = step.after.scene.objects[step.successor[old]] - step.before.scene.objects[old]
            self.shifts[step.action] = move[self.axes]

    def predict(self, view, plans):
        positions, rewards, _, outlook, _ = super().predict(view, plans)
        rewards[:] = self.pay[plans][..., None] / view.rows
        moved = self.shifts[plans].cumsum(axis=1)[:, :, None]
        return pm.Forecast(positions + moved, rewards, 0 * rewards, outlook)


@breaks("predicts-moves", "it expects the moves")
class Backwards(Drifts):
    def learn(self, step, lessons):
        super().learn(step, lessons)
        self.shifts[step.action] *= -1


@breaks("predicts-rewards", "it expects [")
class PaysEachRow(Drifts):
    def predict(self, view, plans):
        forecast = super().predict(view, plans)
        return forecast._replace(rewards=forecast.rewards * view.rows)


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


@breaks("greedy-at-zero", "the best is worth")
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


@breaks("legal-action", "is masked")
class PlaceAsAction(Random):
    def choose(self, choices, belief, first):
        return int(choices.values.argmax()) if self.schema.action_count else choices.action(0)


@breaks("prefers-the-better", "its actions are worth")
class PrefersTheWorst(pm.Explorer):
    def choose(self, choices, belief, first):
        return choices.action(choices.values.argmin())


@breaks("exploits-when-frozen", "its actions are worth")
class ExploresOn(Random):
    def exploit(self, choices, belief):
        return self.choose(choices, belief, False)


# Supports


class Taken(pm.Support):
    needs, remembers = ("schema:discrete-actions",), ("taken",)

    def setup(self):
        self.taken = np.ones(self.schema.action_count, bool)

    def study(self, scenes, actions, merits):
        self.taken = np.isin(range(len(self.taken)), actions[merits >= np.median(merits)])

    def allows(self, scene, actions):
        return self.taken[actions]


@breaks("allows-all-at-first", "the flags are not")
class FlagsEveryAction(Taken):
    def allows(self, scene, actions):
        return self.taken


@breaks("keeps-to-the-log", "and a checkpoint")
class ForgetsTheLog(Taken):
    remembers = ()


@breaks("keeps-the-best-of-the-log", "the best episodes take 3")
class CopiesTheWorst(Taken):
    def study(self, scenes, actions, merits):
        super().study(scenes, actions, 1 - merits)


@pytest.mark.parametrize(("cls", "name", "saying"), BROKEN)
def test_the_kit_catches_a_broken_component(cls, name, saying, monkeypatch):
    monkeypatch.setattr("pellmell.testing._search._SECONDS", 1000)  # whatever the machine's speed
    [check] = [check for check in testing.checks(cls) if check.property.name == name]
    with pytest.raises(testing.ConformanceError, match=f"breaks {name}:") as failure:
        check.run(examples=30, shrinks=0)
    assert saying in str(failure.value)


def test_every_property_has_a_broken_component():
    assert {case.values[1] for case in BROKEN} == {one.name for one in testing.PROPERTIES}


# The broken ones fail by their own fault: what they are made from passes.
@pytest.mark.parametrize("cls", [Ring, Brightest, Tracking, Lingers, Shared, Traces, Drifts, Taken])
def test_the_kit_passes_a_sound_component(cls):
    testing.check(cls, examples=1)
