"""What holds for attributors."""

from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, doubling, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Blank, Nearest
from pellmell.testing._trial import Trial
from pellmell.testing.strategies import Episode, Move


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
        trial.expect_close(lessons.reward.sum(), step.reward, "their sum")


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


@purpose_of("attributor")
def follows_the_pairs(trial: Trial) -> None:
    """Unless the episode terminates, an object's own lesson goes on with its successor, and the
    scene's row goes on with the next scene's."""
    for step, lessons in _attributions(trial):
        following = np.append(step.successor, step.after.rows - 1)
        for row, lesson in enumerate(() if step.terminated else lessons.before):
            alone = np.count_nonzero(lessons.before == lesson) == 1
            if lesson < 0 or not (alone or row == step.before.rows - 1):
                continue
            new = np.flatnonzero(lessons.after == lesson).tolist()
            if following[row] >= 0:
                holds, wanted = following[row] in new, f"its successor is {following[row]}"
            else:
                holds, wanted = not set(new) & set(step.successor), "it has vanished"
            trial.expect(holds, f"old row {row} goes on with the new rows {new}, though {wanted}")


@purpose_of("attributor", cost=2)
def tells_endings_apart(trial: LearnerTrial) -> None:
    """Termination takes some of the future away, and truncation takes none."""

    def futures(step: pm.Step, terminated: bool, truncated: bool) -> int:
        ended = step._replace(terminated=terminated, truncated=truncated)
        return int(np.count_nonzero(trial.part.attribute(ended, trial.agent.belief).after >= 0))

    for step, _ in _attributions(trial):
        usual, cut = futures(step, False, False), futures(step, False, True)
        trial.expect(cut == usual, f"truncation leaves {cut} new rows in lessons, not {usual}")
        for truncated in (False, True) if usual else ():
            left = futures(step, True, truncated)
            trial.expect(left < usual, f"termination leaves all {left} new rows in lessons")


def _bystanders(case: Case) -> Case:
    objects = [pm.Field("kind", 0, 1, "kind"), *axes(case.axes, -4, 4, whole=True)]
    return posed(case, pm.Schema(objects, actions=2, reward=(-1, 1)), Nearest, Blank)


@purpose_of("attributor", adapt=_bystanders, cost=10)
def passes_on_the_reward(trial: LearnerTrial) -> None:
    """On average, the lessons of a gain earn more than those of a quiet step, and those of a loss
    earn less. That holds whether or not an object vanishes, and if the reward is a vector."""
    count, vanishes = int(np.clip(trial.case.objects, 2, 40)), trial.case.churn > 0
    objects = trial.rng.integers(-4, 5, (count, 1 + trial.case.axes))
    objects[:, 0] = np.arange(count) == 0
    scene, emptier = pm.Scene(objects), pm.Scene(objects[1:] if vanishes else objects)
    rewards = (0.0, 1.0, 0.0, -1.0)
    moves = [
        Move(0, emptier if reward else scene, [reward, 0.0] if trial.case.masks else reward)
        for reward in rewards
    ]

    def errors() -> Iterator[tuple[float, str]]:
        for rounds in doubling(10, 6):
            earned = dict.fromkeys(rewards, 0.0)
            for step, lessons, *_ in trial.teach([Episode(scene, moves)] * rounds):
                assert lessons
                earned[step.reward] += lessons.reward.sum() / rounds / rewards.count(step.reward)
            least = min(earned[1] - earned[0], earned[0] - earned[-1])
            yield -least, f"for rewards of 0, 1 and -1 they earn {np.round([*earned.values()], 3)}"

    trial.expect_learns(errors(), -1e-3)
