"""What holds for supports."""

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._players import LearnerTrial
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._trial import Trial

_ACTIONS = np.arange(4)
_LOGGED = 60  # steps
_MOST_ONLINE = 200_000


@holds_for("support", cost=2)
def allows_all_at_first(trial: Trial) -> None:
    """It gives a flag for each action that it is asked about. Before `study`, all are true."""
    for call in trial.calls("allows"):
        wanted = (len(call.arguments[1]),)
        trial.expect(np.shape(call.result) == wanted, f"the flags are not {wanted}")
        trial.expect(np.all(call.result), "it bars an action")


def _four_actions(case: Case) -> Case:
    schema = attrs.evolve(case.schema, actions=len(_ACTIONS))
    return attrs.evolve(case, schema=schema, moves=3, episodes=1, objects=min(case.objects, 40))


def _study(trial: LearnerTrial, taken: list[int], merits: list[float]) -> pm.Step:
    """A log that takes some actions in turn, each in the same few scenes. Gives one step of it."""
    steps = [call.arguments[0] for call in trial.calls("learn")]
    scenes = [steps[turn // len(taken) % len(steps)].before.scene for turn in range(_LOGGED)]
    trial.part.study(scenes, np.resize(taken, _LOGGED), np.resize(merits, _LOGGED))
    first: pm.Step = steps[0]
    return first


def _allowed(trial: LearnerTrial, step: pm.Step, actions: pm.Array = _ACTIONS) -> list[int]:
    return list(actions[np.asarray(trial.part.allows(step.before.scene, actions), bool)].tolist())


@purpose_of("support", adapt=_four_actions, cost=20)
def keeps_to_the_log(trial: LearnerTrial) -> None:
    """After a log that takes one discrete action, it allows that action and no other, whichever
    it is asked about and after a checkpoint too. If it has a `release`, it then comes to allow
    more."""
    step = _study(trial, [2], [1.0])
    for when in ("", " and a checkpoint"):
        for asked in (_ACTIONS, _ACTIONS[1:]):
            allowed = _allowed(trial, step, asked)
            trial.expect(allowed == [2], f"of {asked} it allows {allowed} after a log of 2{when}")
        trial.reload()
    if type(trial.part).release is not pm.Support.release:
        trial.part.release(_LOGGED)
        trial.reload()
        for _ in range(_MOST_ONLINE // 100):
            if len(_allowed(trial, step)) > 1:
                return
            for action in np.resize(_ACTIONS, 100).tolist():
                trial.part.learn(step._replace(action=action))
        trial.expect(
            False, f"{_MOST_ONLINE:,} steps after `release` and a checkpoint, it allows no more"
        )


@purpose_of("support", adapt=_four_actions, cost=60)
def keeps_the_best_of_the_log(trial: LearnerTrial) -> None:
    """Of two actions that a log takes as often, it allows the one that the best episodes take."""
    allowed = _allowed(trial, _study(trial, [1, 3], [0.0, 1.0]))
    trial.expect(3 in allowed, f"it allows {allowed}, though the best episodes take 3")
