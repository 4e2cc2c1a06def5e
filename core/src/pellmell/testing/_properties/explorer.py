"""What holds for explorers."""

from collections.abc import Iterator

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case, scenes
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import doubling, expect_legal, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Blank, Plane
from pellmell.testing._trial import Trial

_DRAWS = 10_000
_EPISODE = 20  # steps
_CLEAR_GAP = 10.0  # between the best value and the mean one
_LEVELS = (-1000.0, 1000.0, 0.0)  # of all values


@holds_for("explorer")
def legal_action(trial: Trial) -> None:
    """It chooses a legal action, which under a mask is not the same as a place in `choices`."""
    for call in trial.calls("choose"):
        expect_legal(trial, call.result, call.arguments[0].view.scene.mask)


@holds_for("explorer", trait="epsilon", options={"epsilon": 0, "decay": 0})
def greedy_at_zero(trial: Trial) -> None:
    """With `options.epsilon` at 0, and `options.decay` if it has one, it chooses a best action."""
    for call in trial.calls("choose"):
        choices = call.arguments[0]
        trial.expect(choices.is_best(call.result), f"the best is worth {choices.values.max():.3g}")


def _known_values(case: Case) -> Case:
    """The schema has a choice of actions, and the values are the kit's to set."""
    actions = case.schema.action_fields or case.schema.action_count + 1
    return posed(case, attrs.evolve(case.schema, actions=actions), Plane, Blank)


def _choices(trial: LearnerTrial, gap: float, level: float = 0.0) -> pm.Choices:
    """A scene in which the filter is sure that the best action is `gap` above the mean one."""
    parts, scene = trial.agent.parts, next(scenes(trial.case, trial.rng))
    count = trial.schema.action_count
    trial.begin(
        0, scene._replace(mask=np.arange(count) > 0 if trial.case.masks and count > 2 else None)
    )
    view, theta = trial.agent.view(), trial.rng.standard_normal(parts.parameterization.size)
    values = trial.agent.belief.choices(view, theta).values
    assert isinstance(parts.parameterization, Plane) and isinstance(parts.filter, Blank)
    parts.filter.mean = theta * gap / (values.max() - values.mean())
    parts.filter.mean += level * parts.parameterization.constant()
    parts.filter.width = 0.01
    return trial.agent.belief.choices(view)


def _explore(trial: LearnerTrial, choices: pm.Choices, steps: int) -> Iterator[pm.Action]:
    """Its choices in a scene that never changes, where each action pays its value."""
    part, view, belief = trial.part, choices.view, trial.agent.belief
    stays = np.arange(view.rows - 1)
    for turn in range(steps):
        if first := turn % _EPISODE == 0:
            part.begin()
        yield (action := part.choose(choices, belief, first))
        gaps = np.abs(choices.actions - action).reshape(len(choices.values), -1).sum(axis=1)
        paid = choices.values[gaps.argmin()]
        last, best = (turn + 1) % _EPISODE == 0, paid == choices.values.max()
        step = pm.Step(view, action, view, stays, paid, np.array([paid]), False, last, first, best)
        part.follow(step)
        part.learn(step)


@holds_for("explorer", trait="tries-everything", adapt=_known_values, cost=2)
def tries_everything(trial: LearnerTrial) -> None:
    """Where values are almost equal, every action can be chosen; if they are continuous, each
    half of each field."""
    choices, fields = _choices(trial, 1e-9), trial.schema.action_fields
    middle = np.mean(pm.bounds(fields), axis=0)
    halves = {f"{field.name} {side}" for field in fields for side in ("low", "high")}
    untried = halves or {str(action) for action in choices.actions}
    for action in _explore(trial, choices, _DRAWS):
        sides = zip(fields, np.where(action < middle, "low", "high"), strict=True)
        untried -= {f"{field.name} {side}" for field, side in sides} or {str(action)}
        if not untried:
            break
    trial.expect(not untried, f"{_DRAWS:,} choices never gave {', '.join(sorted(untried))}")


def _regret(
    trial: LearnerTrial, choices: pm.Choices, actions: list[pm.Action]
) -> tuple[float, str]:
    """What some actions lose against the best, as a share of what uniform ones would."""
    values = trial.agent.belief.q(choices.view, np.array(actions)).sum(axis=0)
    share = (choices.values.max() - values.mean()) / _CLEAR_GAP
    best, mean = choices.values.max(), choices.values.mean()
    words = (
        f"its actions are worth {values.mean():.5g}; the best is {best:.5g}, the mean {mean:.5g}"
    )
    return share, words


@purpose_of("explorer", adapt=_known_values, cost=15, stretch=150)
def prefers_the_better(trial: LearnerTrial) -> None:
    """Where some actions are surely far better, it comes to favour them, however high or low all
    the values are."""
    choices = _choices(trial, _CLEAR_GAP, _LEVELS[trial.case.seed % len(_LEVELS)])
    list(_explore(trial, choices, trial.case.moves))  # so that a schedule shows which way it goes
    windows = (list(_explore(trial, choices, steps)) for steps in doubling(200, 8))
    trial.expect_learns((_regret(trial, choices, actions) for actions in windows), 0.7)


@holds_for("explorer", adapt=_known_values, cost=6)
def exploits_when_frozen(trial: LearnerTrial) -> None:
    """For a frozen agent, it takes the best action or one that is nearly as good."""
    choices = _choices(trial, _CLEAR_GAP)
    actions = []
    for _ in range(100):
        trial.part.begin()
        actions.append(trial.part.exploit(choices, trial.agent.belief))
        expect_legal(trial, actions[-1], choices.view.scene.mask)
    share, words = _regret(trial, choices, actions)
    trial.expect(share < 0.25, words)
