"""The best continuous action under a sum of Gaussians: section 4.5 of Geist et al., safeguarded."""

import math

import numpy as np

import pellmell as pm
from pellmell import jit

NARROWEST = 1e-6  # a learned width may pass through zero
_STEPS, _RADIUS = 4, 0.125


@jit.entry
def best_action(
    kernels: jit.Floats2, states: jit.Floats2, kinds: jit.Ints, grid: jit.Floats2
) -> pm.Array:
    """Climb from the best of a grid, in the unit cube.

    The paper's bare Newton rule may leave the bounds or settle in a minimum. Here each field
    takes Newton's step where Q curves down and goes uphill elsewhere, within a radius that halves
    whenever Q fails to rise.
    """
    heights, centres, widths = _along_actions(kernels, states, kinds, grid.shape[1])
    values = np.array([_taylor(heights, centres, widths, action)[0] for action in grid])
    action, radius = grid[values.argmax()].copy(), _RADIUS
    value, slope, curvature = _taylor(heights, centres, widths, action)
    for _ in range(_STEPS):
        trial = action.copy()
        for axis in range(len(action)):
            step = -slope[axis] / curvature[axis] if curvature[axis] < 0 else np.sign(slope[axis])
            trial[axis] = min(max(action[axis] + min(max(step, -radius), radius), 0.0), 1.0)
        there = _taylor(heights, centres, widths, trial)
        if there[0] > value:
            action, (value, slope, curvature) = trial, there
        else:
            radius /= 2
    return np.asarray(action)


@jit.inner
def _along_actions(
    kernels: pm.Array, states: pm.Array, kinds: pm.Array, fields: int
) -> tuple[pm.Array, pm.Array, pm.Array]:
    """In one scene, the summed q is a sum of Gaussians in the action: their three parameters."""
    first, dimensions = states.shape[1], states.shape[1] + fields
    widths = np.maximum(np.abs(kernels[:, dimensions : 2 * dimensions]), NARROWEST)
    heights = np.zeros(len(kernels))
    for row, kind in enumerate(kinds):
        for k in range(len(kernels) if kind >= 0 else 0):
            distance = 0.0
            for axis in range(first):
                distance += ((states[row, axis] - kernels[k, axis]) / widths[k, axis]) ** 2
            heights[k] += kernels[k, 2 * dimensions + kind] * math.exp(-distance)
    return heights, kernels[:, first:dimensions], widths[:, first:]


@jit.inner
def _taylor(
    heights: pm.Array, centres: pm.Array, widths: pm.Array, action: pm.Array
) -> tuple[float, pm.Array, pm.Array]:
    """Q at an action, and its first and second derivatives along each field."""
    value, slope, curvature = 0.0, np.zeros(len(action)), np.zeros(len(action))
    for k in range(len(heights)):
        distance = 0.0
        for axis in range(len(action)):
            distance += ((action[axis] - centres[k, axis]) / widths[k, axis]) ** 2
        term = heights[k] * math.exp(-distance)
        value += term
        for axis in range(len(action)):
            sharpness = 2 / widths[k, axis] ** 2
            pull = (centres[k, axis] - action[axis]) * sharpness
            slope[axis] += term * pull
            curvature[axis] += term * (pull * pull - sharpness)
    return value, slope, curvature
