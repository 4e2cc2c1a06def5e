"""What holds for memories."""

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case, episodes
from pellmell.testing._data import difference, fingerprint
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Nearest
from pellmell.testing._trial import Trial
from pellmell.testing.strategies import Episode, Move


@holds_for("memory", stretch=20)
def recall_fits_fields(trial: Trial) -> None:
    """What it adds lies within the bounds of the schema, its `fields` and its `context_fields`."""
    schema, part = trial.schema, trial.part
    for call in trial.calls("recall"):
        trial.expect(isinstance(recall := call.result, pm.Recall), "it gave no pellmell.Recall")
        context = None if recall.context is None else np.atleast_2d(recall.context)
        for name, fields, rows in (
            ("objects", schema.objects, recall.objects),
            ("columns", part.fields, recall.columns),
            ("context", part.context_fields, context),
        ):
            if rows is not None:
                border = pm.Border(attrs.evolve(schema, objects=fields, context=()))
                trial.expect(not border.scene(pm.Scene(rows))[2], f"`{name}` is out of bounds")


@holds_for("memory")
def keeps_pairs(trial: Trial) -> None:
    """Objects that the matcher has paired stay paired."""
    for call in trial.calls("recall"):
        given, returned = call.arguments[3], call.result.successor
        kept = returned is None or (np.asarray(returned) == given)[given >= 0].all()
        trial.expect(kept, "a pair was changed")


def _lively(case: Case) -> Case:
    whole = "schema:integer-fields" in case.needs
    objects = [pm.Field("kind", 0, 1, "kind"), *axes(case.axes, -20, 20, whole)]
    context = [pm.Field("c", -5, 5, integer=whole)]
    actions = case.schema.action_fields or 3
    case = posed(case, pm.Schema(objects, context, actions=actions, reward=(-1, 1)), Nearest)
    return attrs.evolve(case, objects=max(case.objects, 4), churn=0.6, moves=12, episodes=1)


@purpose_of("memory", adapt=_lively, cost=15)
def recalls_the_past(trial: LearnerTrial) -> None:
    """What it adds to a scene depends on what came before that scene."""
    last, recalls = episodes(trial.case)[0].start, []
    for seed in range(8):
        one = trial.again()
        start, moves = episodes(attrs.evolve(trial.case, seed=seed))[0]
        episode = Episode(start, [*moves[seed:-1], Move(moves[-1].action, last, moves[-1].reward)])
        *_, call = one.calls("recall", playing=one.play([episode]))
        recalls.append(fingerprint(call.result._replace(successor=None)))
    differ = any(difference(recalls[0], other) for other in recalls)
    trial.expect(differ, "eight different pasts gave the same additions")


@purpose_of("memory", adapt=_lively, cost=15)
def recalls_only_the_unseen(trial: LearnerTrial) -> None:
    """While every object stays in sight, it recalls none."""
    objects = np.unique(episodes(attrs.evolve(trial.case, churn=0.0))[0].start.objects, axis=0)
    scene = pm.Scene(objects, [0])
    for moment in trial.play([Episode(scene, [Move(None, scene, 0.0)] * trial.case.moves)]):
        count = len(moment.get("tracked", objects))
        trial.expect(count == len(objects), f"{len(objects)} still objects became {count}")
