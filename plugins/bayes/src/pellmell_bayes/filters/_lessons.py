"""From rows to lessons."""

import numpy as np

import pellmell as pm
from pellmell import jit


def lesson_features(view: pm.View, labels: pm.Array, lessons: int, features: int) -> pm.Array:
    """The features of each lesson's rows, summed: (lessons, features)."""
    return _summed(view.code.indices, view.code.values, labels, lessons, features)


@jit.entry
def _summed(
    indices: jit.Indices2, values: jit.Floats2, labels: jit.Ints, lessons: int, features: int
) -> pm.Array:
    summed = np.zeros((lessons, features))
    for row, lesson in enumerate(labels):
        for column in range(indices.shape[1] if lesson >= 0 else 0):
            summed[lesson, indices[row, column]] += values[row, column]
    return summed


def action_features(linear: pm.Linear, view: pm.View, actions: pm.Array) -> pm.Array:
    """(K, p): the vectors whose products with theta are each action's summed value."""
    scene = view.code.dense(linear.feature_count).sum(axis=0)
    joint: pm.Array = scene[:, None] * linear.basis(actions)[:, None, :]
    return joint.reshape(len(actions), -1)


def fused_best(step: pm.Step, belief: pm.Belief) -> pm.Array:
    """The new scene's best action, as a list of one."""
    _, actions, values = belief.choices(step.after)
    best: pm.Array = actions[values.argmax()][None]
    return best
