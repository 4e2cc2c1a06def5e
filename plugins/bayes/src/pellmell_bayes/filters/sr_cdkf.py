"""The square-root central difference Kalman filter: section 4.4 of Geist, Pietquin and Fricout."""

import math
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.filters._lessons import fused_best
from pellmell_bayes.filters._square_root import SquareRootFilter, SquareRootOptions, observe

_H = math.sqrt(3)  # the step of the differences that suits a Gaussian
_QUIETEST = 1e-6  # adaptive noise stays above this share of its first variance


class SigmaPoint(SquareRootFilter):
    """Treat each reward as a noisy observation of the parameters, for any shape of q.

    reward = g(theta) + noise, where g = q(x, action) - discount max_b q(y, b). It needs no
    derivative: g is evaluated at the mean and a step either way along each axis of the belief.
    It minimises the Bellman residual, so it is biased where transitions are random.
    """

    @pm.options
    class Options(SquareRootOptions):
        adaptation: float = pm.option(
            0.0,
            "The rate at which the noise follows the residuals; 0 keeps it fixed.",
            at_least=0,
            below=1,
            examples=[0.01],
        )
        second_order: bool = pm.option(
            True, "Predict g's mean over the belief, rather than g at the mean."
        )

    options: Options
    remembers = ("mean", "root", "noise_variance")
    matrices = 3  # the root and the sigma points

    @property
    def offers(self) -> tuple[str, ...]:
        exact = () if self.options.adaptation or self.options.forgetting else ("kalman",)
        return ("spread", "uncalibrated", "covariance", *exact)

    def setup(self) -> None:
        super().setup()
        self.noise_variance: float = self.options.noise**2

    def check(self) -> None:
        self.require(self.noise_variance > 0, "noise_variance")

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        shape, options = self.parameterization, self.options
        self.forget()
        if options.bootstrap == "own":
            following = belief.actions(step.after)
        else:
            following = fused_best(step, belief)
        points = _sigma_points(self.mean, self.root)
        predictions = _predict(
            shape.values(points, step.before.code, np.array([step.action])),
            shape.values(points, step.after.code, following),
            lessons,
            self.discount,
        )
        rule = _Rule(self.noise_variance, options.adaptation, options.second_order)
        noise_variance = _correct(self.mean, self.root, predictions, lessons.reward, rule)
        self.noise_variance = max(noise_variance, _QUIETEST * options.noise**2)

    def spread(self, view: pm.View, actions: pm.Array) -> pm.Array:
        points = _sigma_points(self.mean, self.root)
        values = self.parameterization.values(points, view.code, actions).sum(axis=1)
        slopes, _, bend_variance = _differences(np.ascontiguousarray(values.T))
        spread: pm.Array = np.sqrt((slopes**2).sum(axis=1) + bend_variance)
        return spread


class _Rule(NamedTuple):
    noise_variance: float
    adaptation: float
    second_order: bool


@jit.entry
def _sigma_points(mean: jit.Floats, root: jit.Floats2) -> pm.Array:
    """(2p + 1, p): the mean, then a step forward and a step back along each axis."""
    points = np.empty((2 * len(root) + 1, len(mean)))
    points[0] = mean
    for axis in range(len(root)):
        for j in range(len(mean)):
            points[2 * axis + 1, j] = mean[j] + _H * root[axis, j]
        for j in range(len(mean)):
            points[2 * axis + 2, j] = mean[j] - _H * root[axis, j]
    return points


@jit.entry
def _predict(
    q_before: jit.Floats3, q_after: jit.Floats3, lessons: pm.Lessons, discount: float
) -> pm.Array:
    """g for each lesson and sigma point."""
    count, (points, _, actions) = len(lessons.reward), q_after.shape
    predictions, following = np.zeros((count, points)), np.zeros((count, points, actions))
    for row, lesson in enumerate(lessons.before):
        for point in range(points if lesson >= 0 else 0):
            predictions[lesson, point] += q_before[point, row, 0]
    for row, lesson in enumerate(lessons.after):
        for point in range(points if lesson >= 0 else 0):
            for action in range(actions):
                following[lesson, point, action] += q_after[point, row, action]
    for lesson in range(count):
        for point in range(points):
            best = -np.inf
            for action in range(actions):
                best = max(best, following[lesson, point, action])
            predictions[lesson, point] -= discount * best
    return predictions


@jit.entry
def _differences(values: jit.Floats2) -> tuple[pm.Array, pm.Array, pm.Array]:
    """For each row of values at the sigma points: its slopes, and its bends' mean and variance."""
    count, axes = len(values), values.shape[1] // 2
    slopes, bend_mean, bend_variance = np.empty((count, axes)), np.zeros(count), np.zeros(count)
    for i in range(count):
        for axis in range(axes):
            forward, back = values[i, 2 * axis + 1], values[i, 2 * axis + 2]
            slopes[i, axis] = (forward - back) / (2 * _H)
            bend = forward + back - 2 * values[i, 0]
            bend_mean[i] += bend / 6  # 1 / (2 h^2)
            bend_variance[i] += bend * bend / 18  # (h^2 - 1) / (4 h^4)
    return slopes, bend_mean, bend_variance


@jit.entry
def _correct(
    mean: jit.Floats, root: jit.Floats2, predictions: jit.Floats2, rewards: jit.Floats, rule: _Rule
) -> float:
    """Take in the lessons one by one, in place. Returns the noise's variance, adapted."""
    noise_variance, adaptation, second_order = rule
    slopes, bend_mean, bend_variance = _differences(predictions)
    errors = rewards - predictions[:, 0] - second_order * bend_mean
    for lesson in range(len(errors)):
        error, noise = errors[lesson], noise_variance + bend_variance[lesson]
        gain, variance = observe(root, slopes[lesson], noise)
        mean += gain * error
        # The belief has moved: carry the other lessons with it, rather than evaluate g again.
        for later in range(lesson + 1, len(errors)):
            overlap = (slopes[later] * slopes[lesson]).sum() / variance
            errors[later] -= overlap * error
            slopes[later] -= overlap / (1 + math.sqrt(noise / variance)) * slopes[lesson]
        # The expected square of the noise, given this lesson: an online EM step.
        share = noise_variance / variance
        expected = (share * error) ** 2 + noise_variance * (1 - share)
        noise_variance += adaptation * (expected - noise_variance)
    return noise_variance
