"""What holds for fusions."""

from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell.testing._data import close
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Trial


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


@holds_for("fusion", unless="plans")
def value_per_action(trial: Trial) -> None:
    """It gives an array with one value per action."""
    for call in trial.calls("fuse"):
        wanted = (len(call.arguments[1]),)
        trial.expect(getattr(call.result, "shape", None) == wanted, f"it is no {wanted} array")


@holds_for("fusion", unless="plans")
def ignores_row_order(trial: Trial) -> None:
    """The order of the objects does not matter."""
    part = trial.part
    for view, actions, q in _questions(trial):
        order = trial.rng.permutation(view.rows - 1)
        scene = view.scene._replace(objects=view.scene.objects[order])
        shuffled = pm.View(scene, part.parameterization.encode(scene))
        values = part.fuse(shuffled, actions, q[[*order, -1]])
        trial.expect(close(values, part.fuse(view, actions, q)), f"order {order} gives {values}")


@holds_for("fusion", trait="additive")
def additive(trial: Trial) -> None:
    """The fused value is the sum of the rows."""
    for view, actions, q in _questions(trial):
        total = q.sum(axis=0)
        trial.expect(close(trial.part.fuse(view, actions, q), total), f"the sum is {total}")


@holds_for("fusion", trait="monotone")
def monotone(trial: Trial) -> None:
    """Raising one row's value of an action never lowers that action's fused value."""
    for view, actions, q in _questions(trial):
        row, action = trial.rng.integers(q.shape).tolist()
        raised, rise = q.copy(), trial.rng.choice([0.01, 1.0, 10.0])
        raised[row, action] += rise
        old, new = (trial.part.fuse(view, actions, values)[action] for values in (q, raised))
        trial.expect(new >= old or close(new, old), f"q[{row}, {action}] += {rise} gives {new}")


@holds_for("fusion", trait="plans")
def explains_its_plans(trial: Trial) -> None:
    """A planner gives a value for each of its plans, and its rows' parts add up to that value."""
    for call in trial.calls("search"):
        plans, values = call.result
        trial.expect(np.shape(values) == (len(plans),), "it is not one value for each plan")
        total = trial.part.explain(call.arguments[0]).sum(axis=0)
        now = trial.part.search(call.arguments[0])[1]
        trial.expect(close(total, now, 1e-5), f"the parts add up to {total}, not {now}")
