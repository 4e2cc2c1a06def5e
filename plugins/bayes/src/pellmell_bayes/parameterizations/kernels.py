"""Gaussian kernels that move: sections 4.1 to 4.3 of Geist, Pietquin and Fricout."""

import math
from collections.abc import Collection
from functools import cached_property

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_bayes.parameterizations._inputs import (
    Inputs,
    Points,
    check_action_fields,
    correlated_root,
    low_and_span,
)
from pellmell_bayes.parameterizations._newton import NARROWEST, best_action


class Kernels(pm.Parameterization):
    """A few Gaussians whose weights, centres and widths are all parameters.

    q(x) = sum over kernels of weight exp(-sum_j (x_j - centre_j)^2 / width_j^2), with x scaled to
    the unit cube. A continuous action is more coordinates of x. Discrete actions and kinds share
    the centres and widths and have their own weights. theta holds, kernel by kernel, the centre,
    the width, and the weights by kind and then by action.
    """

    @pm.options
    class Options:
        width: float = pm.option(
            0.28, "A kernel's first width, as a share of each range.", at_least=1e-3, examples=[1.0]
        )
        samples: int = pm.option(
            100, "Uniform points offered to the dictionary.", at_least=1, at_most=1000, examples=[3]
        )
        sparsity: float = pm.option(
            0.9, "The novelty that makes a point a kernel.", at_least=1e-6, below=1
        )
        weight_prior: float = pm.option(
            0.1, "A weight's prior sd, as a share of the largest possible value.", above=0
        )
        centre_prior: float = pm.option(
            0.3, "A centre's prior sd, as a share of the kernels' spacing.", above=0
        )
        width_prior: float = pm.option(0.5, "A width's prior sd, as a share of it.", above=0)
        correlation: float = pm.option(
            0.0,
            "The prior correlation between discrete actions' weights.",
            at_least=0,
            below=1,
            examples=[0.999],
        )

    options: Options
    needs = ("schema:reward-bounds", "schema:bounds")
    reads_motion = False
    remembers = ("dictionary",)

    @property
    def offers(self) -> Collection[str]:
        return ("rowwise",) if self.schema.action_count else ("rowwise", "refines-actions")

    def setup(self) -> None:
        check_action_fields(self.schema)
        self.inputs = Inputs(self.schema)
        self._action_low, self._action_span = low_and_span(self.schema.action_fields)
        self._dimensions = len(self.inputs.fields) + len(self.schema.action_fields)
        self._weights_per_kind = self.schema.action_count or 1
        self._per_kernel = 2 * self._dimensions + self.inputs.kinds * self._weights_per_kind
        samples = self.rng.random((self.options.samples, self._dimensions))
        self.dictionary = sparse_dictionary(samples, self.options.width, self.options.sparsity)
        pm.check_memory("the weights", self.size, "use fewer kinds")

    @property
    def size(self) -> int:
        return len(self.dictionary) * self._per_kernel

    @cached_property
    def grid(self) -> pm.Array:
        return self.schema.action_grid(5)

    def prior(self) -> pm.Array:
        return self._theta(self.dictionary, self.options.width, 0.0)

    def prior_root(self) -> pm.Array:
        options, count = self.options, len(self.dictionary)
        largest_reward = max(map(abs, self.schema.reward or ())) or 1.0
        largest_value = largest_reward / max(1 - self.discount, 1e-3)
        spacing = count ** (-1 / max(self._dimensions, 1))
        deviations = self._theta(
            options.centre_prior * spacing,
            options.width_prior * options.width,
            options.weight_prior * largest_value,
        )
        kernel, shape = np.eye(self._per_kernel), 2 * self._dimensions
        actions = correlated_root(self._weights_per_kind, options.correlation)
        kernel[shape:, shape:] = np.kron(np.eye(self.inputs.kinds), actions)
        root: pm.Array = deviations[:, None] * np.kron(np.eye(count), kernel)
        return root

    def encode(self, scene: pm.Scene) -> Points:
        return self.inputs.points(scene)

    def actions(self, theta: pm.Array, code: Points) -> pm.Array:
        """The grid and, if actions are continuous, the peak nearest to the best of it."""
        if self.schema.action_count:
            return self.grid
        kernels = theta.reshape(-1, self._per_kernel)
        peak = best_action(kernels, *code, self._scaled(self.grid))
        action = np.clip(self._action_low + peak * self._action_span, self.grid[0], self.grid[-1])
        return np.concatenate([self.grid, action[None]])

    def values(self, theta: pm.Array, code: Points, actions: pm.Array) -> pm.Array:
        batch = theta.reshape(-1, len(self.dictionary), self._per_kernel)
        if self.schema.action_count:
            values = _discrete(batch, *code, actions, self._weights_per_kind)
        else:
            values = _continuous(batch, *code, self._scaled(actions))
        return values.reshape(theta.shape[:-1] + values.shape[1:])

    def _scaled(self, actions: pm.Array) -> pm.Array:
        scaled: pm.Array = (actions - self._action_low) / self._action_span
        return scaled

    def _theta(self, centres: pm.Array | float, widths: float, weights: float) -> pm.Array:
        kernels = np.full((len(self.dictionary), self._per_kernel), weights)
        kernels[:, : self._dimensions] = centres
        kernels[:, self._dimensions : 2 * self._dimensions] = widths
        return kernels.ravel()


def sparse_dictionary(samples: pm.Array, width: float, sparsity: float) -> pm.Array:
    """The samples whose novelty, 1 - k' K^-1 k against those kept before, passes `sparsity`."""
    # With K = C C', row i of `projections` is C^-1 k(sample i): a column for each one kept.
    projections = np.zeros((len(samples), len(samples)))
    kept: list[int] = []
    for index, sample in enumerate(samples):
        novelty = 1 - projections[index] @ projections[index]
        if novelty > sparsity:
            kernel = np.exp(-(((samples - sample) / width) ** 2).sum(axis=1))
            unexplained = kernel - projections @ projections[index]
            projections[:, len(kept)] = unexplained / math.sqrt(novelty)
            kept.append(index)
    return samples[kept]


@jit.entry
def _discrete(
    batch: jit.Floats3, states: jit.Floats2, kinds: jit.Ints, actions: jit.Ints, action_count: int
) -> pm.Array:
    values = np.zeros((len(batch), len(kinds), len(actions)))
    dimensions = states.shape[1]
    for row, kind in enumerate(kinds):
        weights = 2 * dimensions + kind * action_count
        for i in range(len(batch) if kind >= 0 else 0):
            for k in range(batch.shape[1]):
                distance = 0.0
                for axis in range(dimensions):
                    width = max(abs(batch[i, k, dimensions + axis]), NARROWEST)
                    distance += ((states[row, axis] - batch[i, k, axis]) / width) ** 2
                height = math.exp(-distance)
                for column, action in enumerate(actions):
                    values[i, row, column] += height * batch[i, k, weights + action]
    return values


@jit.entry
def _continuous(
    batch: jit.Floats3, states: jit.Floats2, kinds: jit.Ints, actions: jit.Floats2
) -> pm.Array:
    values = np.zeros((len(batch), len(kinds), len(actions)))
    dimensions = states.shape[1] + actions.shape[1]
    for row, kind in enumerate(kinds):
        for column in range(len(actions) if kind >= 0 else 0):
            point = np.concatenate((states[row], actions[column]))
            for i in range(len(batch)):
                for k in range(batch.shape[1]):
                    distance = 0.0
                    for axis in range(dimensions):
                        width = max(abs(batch[i, k, dimensions + axis]), NARROWEST)
                        distance += ((point[axis] - batch[i, k, axis]) / width) ** 2
                    weight = batch[i, k, 2 * dimensions + kind]
                    values[i, row, column] += weight * math.exp(-distance)
    return values
