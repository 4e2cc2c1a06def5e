"""A Gaussian belief whose covariance is kept as a factor, so that it cannot turn negative."""

import math
from typing import Literal

import numpy as np

import pellmell as pm
from pellmell import jit


@pm.options
class SquareRootOptions:
    noise: float = pm.option(
        0.5, "The observation's sd, in the reward's units.", at_least=1e-6, at_most=1e100
    )
    forgetting: float = pm.option(
        0.0,
        "The process noise of a step, as a share of the covariance.",
        at_least=0,
        at_most=1,
        examples=[0.01],
    )
    bootstrap: Literal["own", "fused"] = pm.option(
        "own", "The next action: each lesson's own best, or the whole scene's."
    )
    prior: float = pm.option(
        1.0, "Multiplies the parameterization's prior sd.", above=0, at_most=1e100
    )


class SquareRootFilter(pm.Filter):
    """The covariance is root' root: each row of `root` is one axis of the belief."""

    options: SquareRootOptions
    matrices: int  # of the covariance's size, held at once

    def setup(self) -> None:
        check_covariance(self.parameterization.size, self.matrices)
        self.mean = np.array(self.parameterization.prior(), dtype=np.float64)
        self.root = np.ascontiguousarray(self.options.prior * self.parameterization.prior_root().T)
        self.first_trace = trace(self.root)

    @property
    def covariance(self) -> pm.Array:
        covariance: pm.Array = self.root.T @ self.root
        return covariance

    def sample(self, rng: np.random.Generator) -> pm.Array:
        theta: pm.Array = self.mean + rng.standard_normal(len(self.root)) @ self.root
        return theta

    def forget(self) -> float:
        """Add the process noise, and return the factor by which the covariance grew.

        Directions that no lesson touches would grow for ever, so the growth pauses while the
        trace is above the prior's.
        """
        if not self.options.forgetting or trace(self.root) > self.first_trace:
            return 1.0
        growth: float = 1 + self.options.forgetting
        self.root *= math.sqrt(growth)
        return growth


def check_covariance(size: int, matrices: int) -> None:
    pm.check_memory(
        f"a covariance of {size:,} parameters",
        matrices * size**2,
        "use fewer parameters",
        other="parameterization",
    )


@jit.entry_with(fastmath={"reassoc"})
def trace(root: jit.Floats2) -> float:
    total = 0.0
    for i in range(root.shape[0]):
        for j in range(root.shape[1]):
            total += root[i, j] ** 2
    return total


@jit.inner
def combine(weights: pm.Array, matrix: pm.Array) -> pm.Array:
    """weights @ matrix. Rows of weight zero cost nothing."""
    total = np.zeros(matrix.shape[1])
    for i, weight in enumerate(weights):
        if weight != 0:
            for j in range(len(total)):
                total[j] += weight * matrix[i, j]
    return total


@jit.inner
def subtract_outer(matrix: pm.Array, left: pm.Array, right: pm.Array) -> None:
    """matrix -= left right'."""
    for i, weight in enumerate(left):
        if weight != 0:
            for j in range(len(right)):
                matrix[i, j] -= weight * right[j]


@jit.inner
def observe(root: pm.Array, slopes: pm.Array, noise: float) -> tuple[pm.Array, float]:
    """Potter's update: shrink `root` in place, and return the Kalman gain and the variance S.

    `slopes` (a) is the prediction's change along each axis, and `noise` (R) is a variance.
    """
    variance = noise + (slopes * slopes).sum()  # S = R + |a|^2
    gain = combine(slopes, root) / variance  # K = L a / S
    subtract_outer(root, slopes / (1 + math.sqrt(noise / variance)), gain)
    return gain, variance
