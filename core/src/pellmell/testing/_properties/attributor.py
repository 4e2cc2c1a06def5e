"""What holds for attributors."""

from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell.testing._data import close
from pellmell.testing._property import holds_for
from pellmell.testing._trial import Trial


def _attributions(trial: Trial) -> Iterator[tuple[pm.Step, pm.Lessons]]:
    return ((call.arguments[0], call.result) for call in trial.calls("attribute"))


@holds_for("attributor")
def valid_labels(trial: Trial) -> None:
    """Each row, old and new, has an integer label: -1 or the index of a lesson."""
    for step, lessons in _attributions(trial):
        trial.expect(isinstance(lessons, pm.Lessons), "it gave no pellmell.Lessons")
        arrays = all(isinstance(array, np.ndarray) and array.ndim == 1 for array in lessons)
        trial.expect(arrays, "lessons are three arrays of one dimension")
        for labels, view in ((lessons.before, step.before), (lessons.after, step.after)):
            trial.expect(len(labels) == view.rows, f"the scene has {view.rows} rows, with its own")
            trial.expect(labels.dtype.kind == "i", f"the labels are {labels.dtype}")
            in_range = np.isin(labels, range(-1, len(lessons.reward))).all()
            trial.expect(in_range, "a label is out of range")


@holds_for("attributor")
def lessons_have_rows(trial: Trial) -> None:
    """Each lesson has an old row."""
    for _, lessons in _attributions(trial):
        trial.expect(np.isin(range(len(lessons.reward)), lessons.before).all(), "one has none")


@holds_for("attributor", trait="conserves-reward")
def conserves_reward(trial: Trial) -> None:
    """The lessons' rewards sum to the step's."""
    for step, lessons in _attributions(trial):
        total = lessons.reward.sum()
        trial.expect(close(total, step.reward), f"they sum to {total}, not {step.reward}")


@holds_for("attributor", trait="covers-objects")
def covers_objects(trial: Trial) -> None:
    """Every old object is in a lesson."""
    for step, lessons in _attributions(trial):
        if step.before.rows > 1:
            trial.expect((lessons.before[:-1] >= 0).all(), "one is left out")


@holds_for("attributor", trait="per-object")
def per_object(trial: Trial) -> None:
    """No lesson has more than one old row."""
    for step, lessons in _attributions(trial):
        labels = lessons.before[lessons.before >= 0].tolist()
        if step.before.rows > 1:
            trial.expect(len(set(labels)) == len(labels), "two rows share a lesson")


@holds_for("attributor", trait="ends-episodes")
def ends_episodes(trial: Trial) -> None:
    """At termination no lesson has a new row, so nothing is bootstrapped."""
    for step, lessons in _attributions(trial):
        if step.terminated:
            trial.expect((lessons.after < 0).all(), "a new row is in a lesson")
