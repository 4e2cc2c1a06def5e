"""What holds for models."""

import itertools
from collections.abc import Callable, Iterator

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, doubling, posed
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._standins import Blank, Nearest, Shared
from pellmell.testing._trial import Trial
from pellmell.testing.strategies import Episode, Move

# On the conveyor, each of two actions shifts every object and pays a little.
_SHIFTS = np.array([[1, 0, -1], [-1, 1, 0]])
_PAY = (1.0, 1.5)
_SEEN, _AHEAD = 3, 3  # steps before a forecast, and in it
_SPACING = 5


@holds_for("model")
def forecast_shapes(trial: Trial) -> None:
    """A forecast covers each plan, step and row, and its hazards are chances."""
    axes = len(trial.schema.columns("position"))
    for call in trial.calls("predict"):
        (view, plans), forecast = call.arguments, call.result
        everything = np.arange(view.rows - 1)
        covered = everything if forecast.objects is None else forecast.objects
        distinct = len(np.intersect1d(covered, everything)) == len(covered)
        trial.expect(distinct, "`objects` are not different objects of the scene")
        per_row = (*plans.shape[:2], len(covered) + 1)
        places = (*per_row[:2], len(covered), axes or np.shape(forecast.positions)[-1])
        wanted = places, per_row, per_row, (len(plans), len(covered) + 1)
        for name, shape in zip(("positions", "rewards", "hazards", "outlook"), wanted, strict=True):
            trial.expect(np.shape(getattr(forecast, name)) == shape, f"{name} is not {shape}")
        chances = ((forecast.hazards >= 0) & (forecast.hazards <= 1)).all()
        trial.expect(chances, "a hazard is not between 0 and 1")


def _conveyor(case: Case) -> Case:
    reach, whole = _SEEN + _AHEAD + _SPACING, "schema:integer-fields" in case.needs
    actions = [pm.Field("u", -1, 1)] if case.schema.action_fields else 2
    schema = pm.Schema(axes(case.axes, -reach, reach, whole), actions=actions, reward=(0, 2))
    return attrs.evolve(posed(case, schema, Nearest, Shared, Blank), discount=0.95)


def _episode(trial: LearnerTrial, side: int) -> Episode:
    """One action is held until the time is up."""
    count, action = trial.case.axes, trial.schema.action_grid(2)[side]
    start = _SPACING * np.array(list(itertools.product((-1, 0, 1), repeat=count)))
    start = start[: max(trial.case.objects, 1)]
    moves = [
        Move(action, pm.Scene(start + turn * _SHIFTS[side, :count]), _PAY[side])
        for turn in range(1, _SEEN + _AHEAD + 1)
    ]
    return Episode(pm.Scene(start), [*moves[:-1], moves[-1]._replace(truncated=True)])


Judge = Callable[[pm.Forecast, pm.Array, int], tuple[float, str]]


def _errors(trial: LearnerTrial, judge: Judge) -> Iterator[tuple[float, str]]:
    """After more and more training, judge the forecasts for holding each action a while longer."""
    played = [_episode(trial, side) for side in (0, 1)]
    plans = trial.schema.action_grid(2)[:, None].repeat(_AHEAD, axis=1)
    for rounds in doubling(4, 6):
        trial.learn_from(played * rounds)
        errors = []
        for side, (start, moves) in enumerate(played):
            trial.learn_from([Episode(start, moves[:_SEEN])])
            view = trial.agent.view()
            forecast = trial.part.predict(view, plans)
            covered = slice(None) if forecast.objects is None else forecast.objects
            errors.append(judge(forecast, view.scene.objects[covered, : trial.case.axes], side))
        trial.log.clear()
        error, words = max(errors)
        yield error, f"after {trial.agent.steps:,} steps, {words}"


@purpose_of("model", adapt=_conveyor, cost=20)
def predicts_moves(trial: LearnerTrial) -> None:
    """Where an action shifts every object alike, it comes to foresee where they will be."""

    def judge(forecast: pm.Forecast, places: pm.Array, side: int) -> tuple[float, str]:
        wanted = np.arange(1, _AHEAD + 1)[:, None, None] * _SHIFTS[side, : trial.case.axes]
        moved = np.nan_to_num(forecast.positions[side] - places, nan=99)
        error = np.abs(moved - wanted).max(initial=0)
        got = moved[:, :1].round(2).tolist()
        return error, f"it expects the moves {got}, not {wanted.tolist()}: off by {error:.3g}"

    trial.expect_learns(_errors(trial, judge), 0.7)


@purpose_of("model", adapt=_conveyor, cost=20)
def predicts_rewards(trial: LearnerTrial) -> None:
    """Where every step pays about the same and episodes are only ever truncated, its rows' rewards
    come to add up to that pay, and its hazards to almost nothing."""

    def judge(forecast: pm.Forecast, places: pm.Array, side: int) -> tuple[float, str]:
        pay, risk = forecast.rewards[side].sum(axis=1), forecast.hazards[side].sum()
        words = f"it expects {pay.round(3)} for {_PAY[side]} a step, and a hazard of {risk:.3g}"
        return max(np.abs(pay - _PAY[side]).max(), 2 * risk), words

    trial.expect_learns(_errors(trial, judge), 0.4)
