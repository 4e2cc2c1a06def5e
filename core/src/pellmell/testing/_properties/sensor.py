"""What holds for sensors."""

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._data import difference, fingerprint
from pellmell.testing._players import LearnerTrial
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._trial import Trial

_FRAMES = ((40, 60, 3), (300, 40, 3), (40, 300, 3))
_COLOURS = ((255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255))
_SIDE = 5  # of a square
_SHARES = (0.1, 0.5, 0.95)  # of the way across a frame


@holds_for("sensor")
def fits_its_fields(trial: Trial) -> None:
    """It gives a row for each object, within the bounds of its `fields`."""
    border = pm.Border(pm.Schema(trial.part.fields, actions=1))
    for call in trial.calls("see"):
        trial.expect(not border.scene(pm.Scene(call.result))[2], "a value is out of bounds")


@holds_for("sensor", cost=2)
def learns_only_when_told(trial: Trial) -> None:
    """With `learn` false, seeing a frame changes nothing that it remembers."""
    for call in trial.calls("see"):
        earlier = fingerprint(trial.learned())
        trial.part.see(255 - call.arguments[0], False)
        where = difference(earlier, fingerprint(trial.learned()))
        trial.expect(not where, f"it changed {where}")


def _framed(case: Case) -> Case:
    frame = _FRAMES[case.seed % len(_FRAMES)]
    return attrs.evolve(case, schema=pm.Schema(actions=2, reward=(-1, 1), frame=frame))


def _sighting(trial: LearnerTrial, colour: tuple[int, ...], shares: pm.Array) -> pm.Array:
    """The mean of the objects found when a square appears, so far down and across a dark frame."""
    frame = np.zeros(trial.schema.frame, np.uint8)
    for _ in range(10):
        trial.part.see(frame.copy(), True)
    top, left = (shares * np.subtract(frame.shape[:2], _SIDE)).astype(int)
    frame[top : top + _SIDE, left : left + _SIDE] = colour
    rows = np.reshape(trial.part.see(frame, True), (-1, len(trial.part.fields)))
    return rows.mean(axis=0) if len(rows) else np.full(rows.shape[1], np.nan)


def _lost(trial: LearnerTrial, colour: tuple[int, ...]) -> str:
    """How it fails to follow a square of one colour, or nothing."""
    names = [field.name for field in trial.part.fields]
    for axis, (way, name) in enumerate((("down", "y"), ("across", "x"))):
        places = np.full((len(_SHARES), 2), 0.3)
        places[:, axis] = _SHARES
        found = np.array([_sighting(trial, colour, place) for place in places])
        changes = np.diff(found[:, [names.index(name)]] if name in names else found, axis=0)
        if not (changes[0] * changes[1] > 0).any():
            return f"as a square goes {way}, it finds {found.round(2).tolist()} for {names}"
    return ""


@purpose_of("sensor", adapt=_framed, cost=15)
def finds_a_square(trial: LearnerTrial) -> None:
    """It finds a white, red, green or blue square on black, and follows it down and across the
    frame. Fields named x and y go across and down."""
    reasons = [_lost(trial, colour) for colour in _COLOURS]
    trial.expect(not all(reasons), reasons[0])
