"""Kalman filters for a linear q."""

from typing import Literal, NamedTuple, cast

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.filters._lessons import action_features, fused_best, lesson_features
from pellmell_bayes.filters._square_root import (
    SquareRootFilter,
    SquareRootOptions,
    combine,
    observe,
    subtract_outer,
)


class Kalman(SquareRootFilter):
    """Learn from each lesson once, in time and memory that grow as the parameters squared.

    With z the features before, z' those after at the best action, and d = z - discount z', the
    error is reward - d.theta, and the forms differ in the gain that multiplies it:

    - residual observes d.theta, as Kalman temporal differences do. Random transitions bias it.
    - semi-gradient observes z.theta, and takes the next value as given. Values spread slowly.
    - fixed-point is recursive least-squares TD: M z / (R + d' M z). M is no covariance, so the
      spread is the semi-gradient form's.
    """

    @pm.options
    class Options(SquareRootOptions):
        form: Literal["fixed-point", "semi-gradient", "residual"] = pm.option(
            "fixed-point", "How the next value enters the update."
        )
        prior: float = pm.option(
            2.5, "Multiplies the parameterization's prior sd.", above=0, at_most=1e100
        )

    options: Options
    needs = ("parameterization:linear",)
    remembers = ("mean", "root", "inverse")
    matrices = 2

    @property
    def offers(self) -> tuple[str, ...]:
        exact = () if self.options.forgetting else ("kalman",)
        return ("spread", "uncalibrated", "covariance", "steady", *exact)

    def setup(self) -> None:
        super().setup()
        self.linear = cast(pm.Linear, self.parameterization)
        # M equals the covariance, which is the more precise, until a lesson has a next value.
        self.inverse: pm.Array = np.zeros((0, 0))

    def check(self) -> None:
        self.require(self.inverse.shape in ((0, 0), self.root.shape), "inverse")

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        linear, form = self.linear, self.options.form
        sizes = len(lessons.reward), linear.feature_count
        before = lesson_features(step.before, lessons.before, *sizes)
        after = self.discount * lesson_features(step.after, lessons.after, *sizes)
        if self.options.bootstrap == "own":
            following = belief.actions(step.after)
        else:
            following = fused_best(step, belief)
        if (growth := self.forget()) > 1:
            self.inverse *= growth
        if form == "fixed-point" and not self.inverse.size and after.any():
            self.inverse = self.covariance
        taken = linear.basis(np.array([step.action]))[0]
        batch = _Batch(before, taken, lessons.reward, after, linear.basis(following))
        _learn(self.mean, self.root, self.inverse, batch, self.options.noise**2, form == "residual")

    def spread(self, view: pm.View, actions: pm.Array) -> pm.Array:
        slopes = self.root @ action_features(self.linear, view, actions).T
        spread: pm.Array = np.linalg.norm(slopes, axis=0)
        return spread


class _Batch(NamedTuple):
    """A step's lessons, as features of scenes and bases of actions."""

    before: jit.Floats2
    taken: jit.Floats
    rewards: jit.Floats
    discounted_after: jit.Floats2
    following: jit.Floats2  # the actions to bootstrap on


@jit.entry
def _learn(
    mean: jit.Floats,
    root: jit.Floats2,
    inverse: jit.Floats2,
    batch: _Batch,
    noise: float,
    residual: bool,
) -> None:
    """Take in the lessons one by one, in place."""
    weights = mean.reshape(-1, len(batch.taken))
    for lesson, after in enumerate(batch.discounted_after):
        best = batch.following[_apply(batch.following, combine(after, weights)).argmax()]
        z = np.outer(batch.before[lesson], batch.taken).ravel()
        d = z - np.outer(after, best).ravel()
        error = batch.rewards[lesson] - (d * mean).sum()
        gain, _ = observe(root, _apply(root, d if residual else z), noise)
        if inverse.size:
            gain = _fixed_point_gain(inverse, z, d, noise, gain)
        mean += gain * error


@jit.inner
def _fixed_point_gain(
    inverse: pm.Array, z: pm.Array, d: pm.Array, noise: float, fallback: pm.Array
) -> pm.Array:
    """Update M in place. Where its denominator nears zero, take a semi-gradient step instead."""
    direction = _apply(inverse, z)
    for observed in (d, z):
        variance = noise + (observed * direction).sum()
        if variance >= noise / 2:
            gain: pm.Array = direction / variance
            subtract_outer(inverse, gain, combine(observed, inverse))
            return gain
    return fallback


@jit.inner
def _apply(matrix: pm.Array, vector: pm.Array) -> pm.Array:
    """matrix @ vector, for a vector that is mostly zeros."""
    used, product = np.flatnonzero(vector), np.empty(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in used:
            total += matrix[i, j] * vector[j]
        product[i] = total
    return product
