"""Filters with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell.testing._standins import (
    Blank,
)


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
