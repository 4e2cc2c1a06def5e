"""What holds for parameterizations."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import pellmell as pm
from pellmell.testing._data import close
from pellmell.testing._properties.common import expect_legal
from pellmell.testing._property import holds_for
from pellmell.testing._standins import near_prior
from pellmell.testing._trial import Trial

_LARGEST_SQUARE = 1000  # no filter asks a larger one for a (p, p) matrix
_SCENES = 6  # it learns nothing, so repeats of an episode add nothing


def _scenes(trial: Trial) -> Iterator[tuple[pm.Scene, Any, pm.Array, pm.Array]]:
    """The first scenes, each with its code, some parameters and the candidate actions."""
    theta = near_prior(trial.part, trial.rng)
    for _, call in zip(range(_SCENES), trial.calls("encode"), strict=False):
        yield call.arguments[0], call.result, theta, trial.part.actions(theta, call.result)


@holds_for("parameterization")
def shapes(trial: Trial) -> None:
    """The prior is (p,) and its root (p, p), candidate actions are legal, and values are
    (objects + 1, actions)."""
    part, size = trial.part, trial.part.size
    trial.expect(part.prior().shape == (size,), f"the prior is not ({size},)")
    if size <= _LARGEST_SQUARE:
        trial.expect(part.prior_root().shape == (size, size), f"the root is not ({size}, {size})")
    for scene, code, theta, actions in _scenes(trial):
        for action in actions:
            expect_legal(trial, action)
        if count := trial.schema.action_count:
            trial.expect(list(actions) == list(range(count)), "discrete actions come in order")
        for some in (actions, actions[-1:]):
            shape, wanted = (
                part.values(theta, code, some).shape,
                (len(scene.objects) + 1, len(some)),
            )
            trial.expect(shape == wanted, f"the values are {shape}, not {wanted}")


@holds_for("parameterization")
def batch_equals_loop(trial: Trial) -> None:
    """A batch of parameters, or of actions, gives what each gives alone."""
    values, other = trial.part.values, near_prior(trial.part, trial.rng)
    for _, code, theta, actions in _scenes(trial):
        alone = np.array([values(one, code, actions) for one in (theta, other)])
        batch = np.array([theta, other])
        trial.expect(close(values(batch, code, actions), alone), "a (2, p) batch differs")
        nested = values(batch[:, None], code, actions)
        trial.expect(close(nested, alone[:, None]), "a (2, 1, p) batch differs")
        last = values(theta, code, actions[-1:])
        trial.expect(close(last, alone[0][:, -1:]), "the last action alone differs")


@holds_for("parameterization")
def follows_rows(trial: Trial) -> None:
    """Reordering the objects reorders their values and changes nothing else."""
    part = trial.part
    for scene, _, theta, actions in _scenes(trial):
        if len(np.unique(scene.objects, axis=0)) < len(scene.objects):
            continue  # one of two twins may be singled out, as the agent is
        order = trial.rng.permutation(len(scene.objects))
        shuffled = part.encode(scene._replace(objects=scene.objects[order]))
        wanted = part.values(theta, part.encode(scene), actions)[[*order, -1]]
        same = close(part.values(theta, shuffled, actions), wanted)
        trial.expect(same, f"in the order {order} they differ")


@holds_for("parameterization", trait="rowwise")
def rowwise(trial: Trial) -> None:
    """A row's value depends on that row and the context alone."""
    part = trial.part
    for scene, code, theta, actions in _scenes(trial):
        for row, wanted in enumerate(part.values(theta, code, actions)):
            alone = part.encode(scene._replace(objects=scene.objects[row : row + 1]))
            same = close(part.values(theta, alone, actions)[0], wanted)
            trial.expect(same, f"row {row} has another value when it is alone")


@holds_for("parameterization", trait="linear")
def linear(trial: Trial) -> None:
    """It is a `pellmell.Linear`, whose values follow from its features and basis."""
    part = trial.part
    trial.expect(isinstance(part, pm.Linear), "it is no subclass of pellmell.Linear")
    for _, code, theta, actions in _scenes(trial):
        indices, values = code
        types = (indices.dtype, values.dtype, indices.shape)
        trial.expect(types == (np.int32, np.float64, values.shape), "features are int32, float64")
        in_range = ((indices >= 0) & (indices < part.feature_count)).all()
        trial.expect(in_range, f"an index is not below feature_count, {part.feature_count}")
        wanted = pm.Linear.values(part, theta, code, actions)
        trial.expect(close(part.values(theta, code, actions), wanted), "its values differ")


@holds_for("parameterization", trait="constant")
def constant(trial: Trial) -> None:
    """Under `constant()`, the rows of any scene sum to 1 for every action."""
    for _, code, _, actions in _scenes(trial):
        sums = trial.part.values(trial.part.constant(), code, actions).sum(axis=0)
        trial.expect(close(sums, np.ones(len(actions))), f"they sum to {sums}")


@holds_for("parameterization", trait="refines-actions")
def refines_actions(trial: Trial) -> None:
    """The best candidate action is no worse than the best on the grid."""
    for _, code, theta, actions in _scenes(trial):
        best, on_grid = (
            trial.part.values(theta, code, some).sum(axis=0).max()
            for some in (actions, trial.part.grid)
        )
        trial.expect(best >= on_grid or close(best, on_grid), f"{best} is below {on_grid}")
