"""The purpose of matchers: to follow things that are easy to follow."""

import itertools
from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._players import LearnerTrial
from pellmell.testing._properties.common import axes, posed
from pellmell.testing._property import purpose_of
from pellmell.testing.strategies import Episode, Move

_SETTLING = 6  # steps in which a tracker may still be confirming its tracks
_LONGEST_CARRY = 250
_SPEED = 0.004  # of the distance between neighbours, each step


def _open_space(case: Case) -> Case:
    """Positions are whole numbers only for a part that needs that. Some cases have identities."""
    whole = "schema:integer-fields" in case.needs
    objects = [pm.Field("kind", 0, 1, "kind"), pm.Field("s", 0, 1, integer=True)]
    objects += [pm.Field("id", 0, 999, "memory", True)] * case.masks
    reach = _spacing(case) * (_side(case) + 3) + _SPEED * _spacing(case) * (case.moves + 20)
    reach = 2_000 if whole else reach
    objects += axes(case.axes, -reach, reach, whole)
    return posed(case, pm.Schema(objects, actions=2, reward=(-1, 1)))


def _spacing(case: Case) -> float:
    return 8.0 if "schema:integer-fields" in case.needs else (5.0, 0.1)[case.seed % 2]


def _side(case: Case) -> int:
    return int(max(np.ceil(case.objects ** (1 / case.axes)), 3))


def _flock(trial: LearnerTrial, moves: int) -> Iterator[pm.Array]:
    """Objects that drift and tremble on a lattice, where one axis alone tells neighbours apart."""
    case, rng = trial.case, trial.rng
    lattice = np.array(list(itertools.product(range(_side(case)), repeat=case.axes)))
    if "follows-few" in trial.part.offers:
        lattice = lattice[:32]
    lattice = lattice[: max(case.objects, 27)] - _side(case) // 2
    looks = np.column_stack([rng.integers(2, size=(len(lattice), 2)), np.arange(len(lattice))])
    heading = rng.choice([-1, 1], case.axes) * rng.uniform(0.3, 0.6, case.axes)
    for turn in range(moves + 1):
        places = lattice + _SPEED * (turn * heading + rng.uniform(-0.25, 0.25, lattice.shape))
        places *= _spacing(case)
        if "schema:integer-fields" in case.needs:
            places = lattice * _spacing(case) + rng.integers(2, size=lattice.shape)
        yield np.column_stack([looks[:, : 2 + case.masks], places])


def _followed(trial: LearnerTrial, frames: list[pm.Array], shown: list[pm.Array]) -> None:
    """Every stream is shown the `shown` rows of each frame, and must pair each with itself."""
    scenes = [pm.Scene(frame[rows]) for frame, rows in zip(frames, shown, strict=True)]
    moves = [Move(0, scene, 0.0) for scene in scenes[1:]]
    played = trial.teach([Episode(scenes[0], moves)] * trial.case.streams)
    for number, (step, _, before_rows, after_rows) in enumerate(played):
        turn = number // trial.case.streams
        was, now = shown[turn][before_rows], shown[turn + 1][after_rows]
        settled = np.isin(was, shown[max(turn - _SETTLING, 0)]) & (turn >= _SETTLING)
        became = np.append(now, -1)[np.where(step.successor < len(now), step.successor, -1)]
        for row in np.flatnonzero(settled & np.isin(was, now) & (became[: len(was)] != was)):
            old, new = (
                frames[at][was[row], -trial.case.axes :].round(4) for at in (turn, turn + 1)
            )
            other = frames[turn + 1][became[row], -trial.case.axes :].round(4)
            outcome = f"paired with the one at {other}" if became[row] >= 0 else "left unpaired"
            trial.log.clear()
            trial.expect(False, f"the object that went from {old} to {new} was {outcome}")
        trial.expect(True, "")


@purpose_of("matcher", adapt=_open_space, cost=6, stretch=10)
def follows_distant_objects(trial: LearnerTrial) -> None:
    """It follows slow objects that are far apart along any one axis. One that offers `follows-few`
    is given no more than 32."""
    frames = list(_flock(trial, trial.case.moves + 2 * _SETTLING))
    _followed(trial, frames, [np.arange(len(frames[0]))] * len(frames))


def _wide(case: Case) -> Case:
    return posed(case, pm.Schema(axes(case.axes, -1e4, 1e4), actions=2, reward=(-1, 1)))


@purpose_of(
    "matcher",
    trait="gated",
    when=lambda options: 0 < (getattr(options, "gate", None) or 0) <= 400,
    adapt=_wide,
    cost=10,
)
def reaches_its_gate(trial: LearnerTrial) -> None:
    """It follows objects that are five gates apart and move by most of a gate each step, while
    another comes and another goes."""
    everyone, axis = np.arange(5), np.eye(trial.case.axes)[-1:] * trial.part.options.gate
    frames = [(5 * everyone[:, None] - 0.8 * turn) * axis for turn in range(3 * _SETTLING)]
    shown = [everyone[1:]] * 8 + [everyone] * (len(frames) - 10) + [np.delete(everyone, 1)] * 2
    _followed(trial, frames, shown)


@purpose_of("matcher", adapt=_open_space, cost=60, stretch=0)
def lets_go(trial: LearnerTrial) -> None:
    """An object that has been gone for 250 steps is no longer carried."""
    frames = [pm.Scene(frame[:3]) for frame in _flock(trial, 2 * _SETTLING)]
    frames += [pm.Scene(frames[-1].objects[:1])] * _LONGEST_CARRY
    *_, last = trial.teach([Episode(frames[0], [Move(0, scene, 0.0) for scene in frames[1:]])])
    count = len(last.step.after.scene.objects)
    trial.expect(count == 1, f"{count} objects are tracked, where one is seen")
