"""The tracker on its own: detections in, identities out."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

import pellmell as pm
from pellmell import jit
from pellmell_matching.pairing.neighbours import AXES
from pellmell_matching.tracking import records
from pellmell_matching.tracking.learning import learn
from pellmell_matching.tracking.step import advance

_LARGEST = 1e15
_BOX_COLUMNS = 4
_NUMBER = (int, float, np.integer, np.floating)
_NO_AGENT = np.zeros(AXES)  # so positions are relative to none
# The columns of the table that the compiled code reads. A point's coordinates come first.
_CENTRE, _SIZE, _KIND, _CONFIDENCE, _COLUMNS = slice(0, 2), slice(2, 4), 4, 5, 6


class Tracker:
    """Gives each detection the identity of its object. Call `update` once for each frame.

    A row is a point of 1 to 3 coordinates or, with `boxes`, (left, top, width, height), in any
    units. The tracker learns from the frames how fast things move and how well they are seen.
    `patience` is the most frames that it waits for a hidden object. `gate` is the farthest from
    its prediction that an object is found; unset, each track's own uncertainty decides.
    """

    def __init__(
        self, boxes: bool = False, *, patience: int = records.PATIENCE, gate: float | None = None
    ) -> None:
        if not isinstance(patience, int | np.integer) or not 0 <= patience <= _LARGEST:
            raise pm.PellmellError(f"patience must be a whole number from 0, not {patience!r}")
        if gate is not None and not (isinstance(gate, _NUMBER) and gate > 0):
            raise pm.PellmellError(f"gate must be a number above 0, not {gate!r}")
        self._boxes, self._patience, self._gate = bool(boxes), patience, gate or math.inf
        self._columns = _BOX_COLUMNS if boxes else 0  # for points, the first rows decide
        self._confident = False
        self._settings = self._settle()
        self._codes: dict[Hashable, int] = {None: 0}  # of the kinds
        self._times: tuple[float, float] | None = None  # the first and the latest
        self._tracks, self._frame = np.zeros(0, records.TRACK), records.first_frame()
        self._habits = records.first_habits(records.KINDS)
        self._drifts = np.zeros((1, records.KINDS), records.DRIFT)
        jit.prepare()

    def update(
        self,
        rows: ArrayLike,
        kinds: Iterable[Hashable] | None = None,
        confidence: ArrayLike | None = None,
        time: float | None = None,
    ) -> pm.Array:
        """An identity for each row: a number from 1, or -1 while the object may not be real.

        `kinds` are labels, such as a detector's classes, and an object keeps its own. Each
        `confidence` is from 0 to 1. `time` is in any unit; give it with every frame or with none.
        Bad input raises `pellmell.PellmellError` and leaves the tracker as it was.
        """
        given = self._checked_rows(rows)
        table = np.zeros((len(given), _COLUMNS))
        table[:, : given.shape[1]] = given
        if self._boxes:
            table[:, _CENTRE] += table[:, _SIZE] / 2
        if confidence is not None:
            table[:, _CONFIDENCE] = _checked_confidence(confidence, len(given))
        times = self._checked_times(time)
        if kinds is not None:
            table[:, _KIND] = self._coded(kinds, len(given))

        if len(given) and (given.shape[1], confidence is not None) != (
            self._columns,
            self._confident,
        ):
            self._columns, self._confident = given.shape[1], confidence is not None
            self._settings = self._settle()
        if times:
            self._times, self._frame["time"] = times, times[1] - times[0]
        self._tracks = records.with_room(self._tracks, self._frame, len(given))
        model = self._settings, self._habits, self._drifts, _NO_AGENT
        _, identities, _ = advance(self._tracks, self._frame, table, *model)
        learn(self._tracks, self._frame, *model)
        return identities

    def _settle(self) -> records.OneSettings:
        columns = list(range(self._columns or 1))
        sizes = columns[_SIZE] if self._boxes else []
        return records.settings_for(
            positions=columns[_CENTRE] if self._boxes else columns,
            looks=sizes,
            sizes=sizes,
            kind=_KIND,
            confidence=_CONFIDENCE if self._confident else -1,
            gate=self._gate,
            patience=self._patience,
        )

    def _checked_rows(self, rows: ArrayLike) -> pm.Array:
        given = _numbers(rows, "rows")
        if given.shape[:1] == (0,):
            return np.zeros((0, 0))
        allowed = [self._columns] if self._columns else range(1, AXES + 1)
        if given.ndim != 2 or given.shape[1] not in allowed:
            raise pm.PellmellError(f"rows have the shape {given.shape}, but {self._expected()}")
        if not np.abs(given).max() <= _LARGEST:
            row = int(np.argmin((np.abs(given) <= _LARGEST).all(axis=1)))
            problem = f"every value must be a number within ±{_LARGEST:g}"
            raise pm.PellmellError(f"row {row} is {given[row].tolist()}: {problem}")
        if self._boxes and given[:, _SIZE].min() <= 0:
            row = int(given[:, _SIZE].min(axis=1).argmin())
            problem = f"has no area, as {self._expected()}"
            raise pm.PellmellError(f"row {row}, {given[row].tolist()}, {problem}")
        return given

    def _expected(self) -> str:
        if self._boxes:
            return "each box is (left, top, width, height)"
        if self._columns:
            return f"those of earlier frames were (n, {self._columns})"
        return "points are (n, 1), (n, 2) or (n, 3). For boxes, use Tracker(boxes=True)"

    def _checked_times(self, time: float | None) -> tuple[float, float] | None:
        if (time is None) != (self._times is None) and self._frame["count"][0]:
            raise pm.PellmellError("give a time with every frame, or with none")
        if time is None:
            return None
        if not isinstance(time, _NUMBER) or not math.isfinite(time):
            raise pm.PellmellError(f"time must be a finite number, not {time!r}")
        if self._times and time <= self._times[1]:
            raise pm.PellmellError(f"time must go forward, but {time} follows {self._times[1]}")
        return self._times[0] if self._times else time, time

    def _coded(self, kinds: Iterable[Hashable], count: int) -> list[int]:
        try:
            labels = kinds.tolist() if hasattr(kinds, "tolist") else list(kinds)
            distinct = dict.fromkeys(labels)
        except TypeError:
            raise pm.PellmellError("kinds must be a list of labels, such as words") from None
        if isinstance(kinds, str) or len(labels) != count:
            raise pm.PellmellError(f"kinds must be a list of {count} labels, one for each row")
        if any(isinstance(label, float) and math.isnan(label) for label in distinct):
            raise pm.PellmellError("a kind is NaN")
        for label in distinct:
            self._codes.setdefault(label, len(self._codes))
        return [self._codes[label] for label in labels]


def _numbers(values: ArrayLike, name: str) -> pm.Array:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise pm.PellmellError(f"{name} must be an array of numbers: {error}") from None


def _checked_confidence(confidence: ArrayLike, count: int) -> pm.Array:
    chances = _numbers(confidence, "confidence")
    if chances.shape != (count,):
        raise pm.PellmellError(f"confidence has the shape {chances.shape}, for {count} rows")
    if count and not 0 <= chances.min() <= chances.max() <= 1:
        row = int(np.argmin((chances >= 0) & (chances <= 1)))
        raise pm.PellmellError(f"row {row} has the confidence {chances[row]}, not from 0 to 1")
    return chances
