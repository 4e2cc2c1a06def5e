"""What holds for fusions."""

from collections.abc import Iterator

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._data import show
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, doubling, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Nearest, payoff
from pellmell.testing._trial import Trial
from pellmell.testing.strategies import Episode, Move


def _questions(trial: Trial) -> Iterator[tuple[pm.View, pm.Array, pm.Array]]:
    """The arguments of each call, and the same with a q full of ties and with a wide one."""
    for call in trial.calls("fuse"):
        view, actions, q = call.arguments
        for values in (
            q,
            trial.rng.integers(-1, 2, q.shape) * 1.0,
            trial.rng.normal(0, 9, q.shape),
        ):
            result = trial.part.fuse(view, actions, values)
            trial.latest = call._replace(arguments=(view, actions, values), result=result)
            yield view, actions, values


@holds_for("fusion", unless=["plans"], stretch=1)
def value_per_action(trial: Trial) -> None:
    """It gives an array with one value per action."""
    for call in trial.calls("fuse"):
        wanted = (len(call.arguments[1]),)
        trial.expect(getattr(call.result, "shape", None) == wanted, f"it is no {wanted} array")


@holds_for("fusion", unless=["plans"], stretch=1)
def ignores_row_order(trial: Trial) -> None:
    """The order of the objects does not matter."""
    part = trial.part
    for view, actions, q in _questions(trial):
        order = trial.rng.permutation(view.rows - 1)
        scene = view.scene._replace(objects=view.scene.objects[order])
        shuffled = pm.View(scene, part.parameterization.encode(scene))
        values = part.fuse(shuffled, actions, q[[*order, -1]])
        trial.expect_close(values, part.fuse(view, actions, q), f"in the order {show(order)}, it")


@holds_for("fusion", trait="additive", stretch=1)
def additive(trial: Trial) -> None:
    """The fused value is the sum of the rows."""
    for view, actions, q in _questions(trial):
        trial.expect_close(trial.part.fuse(view, actions, q), q.sum(axis=0), "the sum")


@holds_for("fusion", trait="monotone", stretch=1)
def monotone(trial: Trial) -> None:
    """Raising one row's value of an action never lowers that action's fused value."""
    for view, actions, q in _questions(trial):
        row, action = trial.rng.integers(q.shape).tolist()
        raised, rise = q.copy(), trial.rng.choice([0.01, 1.0, 10.0])
        raised[row, action] += rise
        old, new = (trial.part.fuse(view, actions, values)[action] for values in (q, raised))
        trial.expect_close(min(new, old), old, f"after q[{row}, {action}] += {rise}, the value")


@holds_for("fusion", trait="plans", cost=2, stretch=2)
def explains_its_plans(trial: Trial) -> None:
    """A planner gives a value for each of its plans, and its rows' parts add up to that value."""
    for call in trial.calls("search"):
        plans, values = call.result
        trial.expect(np.shape(values) == (len(plans),), "it is not one value for each plan")
        total = trial.part.explain(call.arguments[0]).sum(axis=0)
        now = trial.part.search(call.arguments[0])[1]
        trial.expect_close(now, total, "against the sum of the forecast's parts, a value")


@purpose_of("fusion", unless=["plans"], stretch=1)
def prefers_what_all_prefer(trial: Trial) -> None:
    """An action that every row values most is the best, whatever the values' sign. Where values
    are large, it may tie."""
    for call in trial.calls("fuse"):
        view, actions, q = call.arguments
        best, scale = trial.rng.integers(len(actions)), trial.rng.choice([0.1, 0.1, 10.0, 1000.0])
        q = trial.rng.uniform(-1, 1, q.shape) + trial.rng.choice([0, -3, 3])
        q[:, best] = q.max(axis=1) + 0.5
        values = trial.part.fuse(view, actions, scale * q)
        trial.latest = call._replace(arguments=(view, actions, scale * q), result=values)
        lead = values[best] - np.delete(values, best).max(initial=-np.inf)
        holds = lead > 0 or (lead == 0 and scale > 1)
        trial.expect(holds, f"every row prefers column {best}, and its lead is {lead:.3g}")


def _bandit(case: Case) -> Case:
    actions = [pm.Field("u", -1, 2)] if case.schema.action_fields else 4
    schema = pm.Schema(axes(case.axes, 0, 3, whole=True), actions=actions, reward=(-1, 1))
    return attrs.evolve(posed(case, schema, Nearest), discount=0.5, objects=min(case.objects, 40))


@purpose_of("fusion", trait="plans", adapt=_bandit, cost=10)
def plans_for_the_better(trial: LearnerTrial) -> None:
    """Where one action earns most at no later cost, a planner's best plan starts with it."""
    actions, mask = trial.schema.action_grid(7), None
    if trial.case.masks and trial.schema.action_count:
        mask = payoff(actions) < payoff(actions).max()
        actions = actions[mask]
    scene = pm.Scene(trial.rng.integers(4, size=(trial.case.objects, trial.case.axes)), mask=mask)
    paid = payoff(actions)
    moves = [Move(action, scene, reward) for action, reward in zip(actions, paid, strict=True)]

    def errors() -> Iterator[tuple[float, str]]:
        for rounds in doubling(2, 6):
            trial.learn_from([Episode(scene, moves)] * rounds)
            chosen = trial.agent.actions()[[trial.agent.values().argmax()]]
            loss = paid.max() - payoff(chosen).item()
            yield loss, f"it starts with {chosen[0]}, which earns {loss:.3g} less than the best"

    trial.expect_learns(errors(), 0.2)
