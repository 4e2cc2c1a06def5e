"""What holds for parameterizations."""

import itertools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case, episodes, within
from pellmell.testing._data import show
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, expect_legal, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import near_prior
from pellmell.testing._trial import Trial

_LARGEST_SQUARE = 1000  # no filter asks a larger one for a (p, p) matrix
_SCENES = 6  # it learns little, so more of an episode adds little
_ROUNDING = 1e-3  # what a network in single precision may lose on large inputs
_ROWS = 5
_WARM_UP = 70  # steps from which a part may take the fields' scales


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
            shape = part.values(theta, code, some).shape
            wanted = (len(scene.objects) + 1, len(some))
            trial.expect(shape == wanted, f"the values are {shape}, not {wanted}")


@holds_for("parameterization")
def batch_equals_loop(trial: Trial) -> None:
    """A batch of parameters, or of actions, gives what each gives alone."""
    values = trial.part.values
    batch = np.array([near_prior(trial.part, trial.rng) for _ in range(2)])
    for _, code, _, actions in _scenes(trial):
        alone = np.array([values(one, code, actions) for one in batch])
        trial.expect_close(values(batch, code, actions), alone, "a (2, p) batch", _ROUNDING)
        nested = values(batch[:, None], code, actions)
        trial.expect_close(nested, alone[:, None], "a (2, 1, p) batch", _ROUNDING)
        last = values(batch[0], code, actions[-1:])
        trial.expect_close(last, alone[0][:, -1:], "the last action alone", _ROUNDING)


@holds_for("parameterization")
def follows_rows(trial: Trial) -> None:
    """Reordering the objects reorders their values and changes nothing else."""
    part = trial.part
    for given, _, theta, actions in _scenes(trial):
        # One of two twins may be singled out, as the agent is.
        scene = given._replace(objects=np.unique(given.objects, axis=0))
        order = trial.rng.permutation(len(scene.objects))
        shuffled = part.encode(scene._replace(objects=scene.objects[order]))
        wanted = part.values(theta, part.encode(scene), actions)[[*order, -1]]
        got = part.values(theta, shuffled, actions)
        trial.expect_close(got, wanted, f"in the order {show(order)}, a value", _ROUNDING)


@holds_for("parameterization", cost=4)
def keeps_its_answers_apart(trial: Trial) -> None:
    """A code or a table of values is not changed by the next one."""
    part, earlier = trial.part, None
    for _, code, theta, actions in _scenes(trial):
        values = part.values(theta, code, actions)
        if earlier:
            old_code, old_actions, old_values, kept = earlier
            trial.expect_close(old_values, kept, "an earlier table of values", _ROUNDING)
            again = part.values(theta, old_code, old_actions)
            trial.expect_close(again, kept, "the value of an earlier code", _ROUNDING)
        earlier = code, actions, values, values.copy()


@holds_for("parameterization", trait="rowwise")
def rowwise(trial: Trial) -> None:
    """A row's value depends on that row and the context alone."""
    part = trial.part
    for scene, code, theta, actions in _scenes(trial):
        for row, wanted in list(enumerate(part.values(theta, code, actions)))[-_ROWS:]:
            alone = part.encode(scene._replace(objects=scene.objects[row : row + 1]))
            got = part.values(theta, alone, actions)[0]
            trial.expect_close(got, wanted, f"when it is alone, row {row}", _ROUNDING)


@holds_for("parameterization", trait="linear")
def linear(trial: Trial) -> None:
    """It is a `pellmell.Linear`, whose values follow from its features and basis."""
    part = trial.part
    trial.expect(isinstance(part, pm.Linear), "it is no subclass of pellmell.Linear")
    for _, code, theta, actions in _scenes(trial):
        wanted = pm.Linear.values(part, theta, code, actions)
        trial.expect_close(part.values(theta, code, actions), wanted, "a value", _ROUNDING)


@holds_for("parameterization", trait="constant")
def constant(trial: Trial) -> None:
    """Under `constant()`, the rows of any scene sum to 1 for every action."""
    for _, code, _, actions in _scenes(trial):
        sums = trial.part.values(trial.part.constant(), code, actions).sum(axis=0)
        trial.expect_close(sums, np.ones(len(actions)), "their sum", _ROUNDING)


@holds_for("parameterization", trait="refines-actions")
def refines_actions(trial: Trial) -> None:
    """The best candidate action is no worse than the best on the grid."""
    for _, code, theta, actions in _scenes(trial):
        best, on_grid = (
            trial.part.values(theta, code, some).sum(axis=0).max()
            for some in (actions, trial.part.grid)
        )
        trial.expect_close(min(best, on_grid), on_grid, "against the grid's, its best")


def _moderate(case: Case) -> Case:
    """Fields of a size that needs no scaling, some of them all negative."""
    whole = "schema:integer-fields" in case.needs
    places = axes(case.axes, *((-4, 4), (-6, -1))[case.seed % 2], whole)
    objects = [pm.Field("kind", 0, 1, "kind"), *places, pm.Field("s", 1, 4, integer=whole)]
    context = [pm.Field("c", -2, 3, integer=whole)]
    actions = [pm.Field("u", -1, 2)] if case.schema.action_fields else 3
    return posed(case, pm.Schema(objects, context, actions=actions, reward=(-1, 1)))


def _distant_pairs(trial: LearnerTrial) -> Iterator[tuple[str, list[list[pm.Scene]]]]:
    """For each way in which two scenes can be far apart, a few such pairs."""
    schema, width = trial.case.schema, len(trial.case.schema.objects)
    fields = (*schema.objects, *schema.context)
    crowd = trial.rng.random((trial.case.objects, width))

    def pairs(count: int, columns: list[int], *ends: list[float]) -> list[list[pm.Scene]]:
        shares = trial.rng.random((_SCENES, 1, len(fields))).repeat(2, axis=1)
        shares[:, :, columns] = ends
        others = within(schema.objects, crowd)
        return [
            [pm.Scene(np.vstack([row[:width], others])[:count], row[width:]) for row in rows]
            for rows in within(fields, shares)
        ]

    everyone = 1 + len(crowd)
    for column, field in enumerate(fields):
        yield f"{field.name} is high or low", pairs(everyone, [column], [0.1], [0.8])
    for both in itertools.combinations(schema.columns("position"), 2):
        names = " and ".join(fields[column].name for column in both)
        yield f"{names} are swapped or not", pairs(everyone, list(both), [0.1, 0.8], [0.8, 0.1])
    yield "the context of an empty scene is high or low", pairs(0, [width], [0.1], [0.8])


@purpose_of("parameterization", adapt=_moderate, cost=10)
def tells_things_apart(trial: LearnerTrial) -> None:
    """Under arbitrary parameters, values differ between objects that are far apart along any
    field, between contexts that are, and between actions."""
    list(trial.play(episodes(attrs.evolve(trial.case, objects=6, moves=_WARM_UP, churn=0.6))))
    part, theta = trial.part, near_prior(trial.part, trial.rng)
    trial.log.clear()

    def values(scene: pm.Scene) -> pm.Array:
        trial.agent.begin(scene)
        return np.sort(part.values(theta, trial.agent.view().code, part.grid), axis=0)

    def differ(one: pm.Array, other: pm.Array) -> bool:
        return not np.allclose(one, other, rtol=1e-5, atol=0)

    for question, pairs in _distant_pairs(trial):
        told = any(differ(values(one), values(other)) for one, other in pairs)
        trial.expect(told, f"the values are the same whether {question}")
    tables = np.vstack([values(scene) for scene, _ in next(_distant_pairs(trial))[1]])
    for one, other in itertools.combinations((0, len(part.grid) // 2, -1), 2):
        alike = f"the actions {part.grid[one]} and {part.grid[other]} always have the same value"
        trial.expect(differ(tables[:, one], tables[:, other]), alike)
