"""What holds for memories."""

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._data import difference, fingerprint
from pellmell.testing._property import holds_for
from pellmell.testing._trial import LearnerTrial, Trial


@holds_for("memory")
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


@holds_for("memory")
def forgets_between_episodes(trial: Trial) -> None:
    """While it is frozen, the same episode is extended in the same way every time."""
    assert isinstance(trial, LearnerTrial)
    trial.transcript()
    policy, (start, moves) = trial.agent.frozen(), trial.case.episodes[0]
    seen, usual = [], trial.schema.action_grid(2)[0]
    for _ in range(2):
        policy.begin(start)
        scenes = []
        for move in moves:
            policy.observe(*move[1:], action=usual if move.action is None else move.action)
            assert policy.trace
            scenes += [policy.trace.step.before.scene, policy.trace.step.after.scene]
        seen.append(fingerprint({"scenes": scenes}))
    where = difference(*seen)
    trial.expect(not where, f"a second time, it differs in {where}; clear that in `begin`")
