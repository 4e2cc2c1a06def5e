"""The one place where a caller's input is checked. Parts past it trust what they are given."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple

import numpy as np

from pellmell import jit
from pellmell._errors import PellmellError, suggest
from pellmell._limits import MAX_BOUND, MAX_OBJECTS
from pellmell._schema import Action, Array, Field, Scene, Schema

_NOTHING, _FLOAT = np.zeros(0), np.dtype(np.float64)
_TALLY = [("least", float), ("most", float), ("seen", int), ("clipped", int), ("far", int)]
_RULE = np.dtype(
    [("low", float), ("high", float), ("whole", bool), ("strict", bool), *_TALLY], align=True
)
_UNSEEN = (math.inf, -math.inf, 0, 0, 0)
_NEAR = 0.1  # of the span between the bounds
_Rules = Annotated[Array, jit.Layout(_RULE, 1)]
_FAULTY = -1


class Sighting(NamedTuple):
    """The values of one field that an agent was given, before any clipping."""

    group: str  # "objects" or "context"
    name: str
    least: float
    most: float
    seen: int
    clipped: int
    far: int  # of those, the ones that were not just outside


def _numbers(values: object, what: str) -> Array:
    """A new array of floats."""
    if type(values) is np.ndarray and values.dtype is _FLOAT:
        return values.copy()
    try:
        array = np.asarray(values)
        if array.dtype.kind in "USc":
            raise TypeError(f"found {array.dtype.name}")
        return array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise PellmellError(f"{what} must be numbers, in rows of one length ({error})") from None


def _names(values: Any) -> list[str]:
    """The names of a data frame's columns, of a mapping's keys or of a record's fields."""
    if hasattr(values, "keys"):
        names = values.keys()
    elif isinstance(values, np.ndarray):
        names = values.dtype.names or ()
    else:
        names = getattr(values, "columns", ())
    return [name for name in names if isinstance(name, str)]


class _Columns:
    """Checks values against some fields, and clips them."""

    def __init__(self, what: str, fields: Sequence[Field]) -> None:
        self.what, self.fields = what, fields
        rules = [
            (max(f.low, -MAX_BOUND), min(f.high, MAX_BOUND), f.integer, f.role == "kind", *_UNSEEN)
            for f in fields
        ]
        self.rules = np.array(rules, _RULE)

    def numbers(self, given: Any) -> Array:
        """A new array. Values that have names, as in a data frame or a dict, are read by them."""
        if type(given) is np.ndarray and given.dtype is _FLOAT:
            return given.copy()
        if not (names := _names(given)) or not self.fields:
            return _numbers(given, self.what)
        for field in self.fields:
            if field.name not in names:
                raise PellmellError(
                    f"{self.what} is read by name, and lacks the field {field.name!r}. "
                    + suggest(field.name, names)
                )
        return _numbers([given[field.name] for field in self.fields], self.what).T.copy()

    def sightings(self) -> list[Sighting]:
        tallies = zip(self.fields, self.rules[[name for name, _ in _TALLY]].tolist(), strict=True)
        return [Sighting(self.what, field.name, *tally) for field, tally in tallies]

    def wrong_shape(self, shape: tuple[int, ...], wanted: str) -> PellmellError:
        names = ", ".join(field.name for field in self.fields) or "none"
        return PellmellError(f"{self.what} must have shape {wanted}, not {shape}; fields: {names}")

    def fault(self, rows: Array) -> PellmellError:
        """Names the first value that `_clip` refused."""
        for field, column in zip(self.fields, rows.T, strict=True):
            faults = {"is not a finite number": ~np.isfinite(column)}
            if field.integer:
                faults["is not a whole number"] = column != np.rint(column)
            if field.role == "kind":
                problem = f"is not a declared kind ({field.low:g} to {field.high:g})"
                outside = (column < field.low) | (column > field.high)
                faults[problem] = outside | (np.abs(column) > MAX_BOUND)
            for problem, wrong in faults.items():
                if wrong.any():
                    row = int(wrong.argmax())
                    where = f"objects row {row}" if self.what == "objects" else self.what
                    return PellmellError(f"{where}, field {field.name!r}: {column[row]} {problem}")
        raise AssertionError("no value is faulty")

    def vector(self, given: object) -> tuple[Array, int]:
        values = self.numbers(() if given is None else given)
        if values.ndim > 1 or values.size != len(self.fields):
            raise self.wrong_shape(values.shape, f"({len(self.fields)},)")
        row = values.reshape(1, values.size)
        if (clipped := _clip(row, self.rules)) == _FAULTY:
            raise self.fault(row)
        return row[0], clipped


class Border:
    """Checks and clips scenes, actions and rewards, and sorts them so that order cannot matter."""

    def __init__(self, schema: Schema) -> None:
        self._objects = _Columns("objects", schema.objects)
        self._context = _Columns("context", schema.context)
        self._action = _Columns("action", schema.action_fields)
        self._frame = schema.frame
        self._width, self._action_count = len(schema.objects), schema.action_count

    def scene(self, scene: Scene) -> tuple[Scene, Array, int]:
        """The sorted scene, the caller's row for each of its rows, and the values clipped."""
        if not isinstance(scene, Scene):
            raise PellmellError(f"expected a pellmell.Scene, not {type(scene).__name__}")
        objects = self._table(scene.objects)
        order = np.empty(len(objects), np.int64)
        if (clipped := _clip_and_sort(objects, self._objects.rules, order)) == _FAULTY:
            raise self._objects.fault(objects)
        context, mask, time = _NOTHING, scene.mask, scene.time
        if self._context.fields or scene.context is not None:
            context, clipped_context = self._context.vector(scene.context)
            clipped += clipped_context
        if mask is not None:
            mask = self._mask(mask)
        if time is not None:
            time = self._time(time)
        return Scene(objects, context, mask, time), order, clipped

    def frame(self, given: object) -> Array:
        """A scene's frame, as contiguous bytes."""
        frame = np.asarray(given)
        if frame.shape != self._frame or frame.dtype != np.uint8:
            raise PellmellError(
                f"a scene needs a frame of uint8 with shape {self._frame}, "
                f"not {'None' if given is None else f'{frame.dtype} {frame.shape}'}"
            )
        return frame if frame.flags.carray else frame.copy()

    def _table(self, given: Any) -> Array:
        objects = self._objects.numbers(given)
        if objects.ndim != 2 or objects.shape[1] != self._width:
            if objects.shape[:1] != (0,):
                raise self._objects.wrong_shape(objects.shape, f"(n, {self._width})")
            objects = objects.reshape(0, self._width)
        if len(objects) > MAX_OBJECTS:
            raise PellmellError(
                f"a scene has {len(objects):,} objects; the limit is {MAX_OBJECTS:,}"
            )
        return objects

    def _mask(self, given: object) -> Array:
        if not self._action_count:
            raise PellmellError("a mask needs discrete actions")
        mask = _numbers(given, "mask")
        if mask.shape != (self._action_count,) or not set(mask.tolist()) <= {0, 1}:
            raise PellmellError(
                f"mask must be true or false for each of {self._action_count} actions, "
                f"not {given!r}"
            )
        return mask.astype(bool)

    def _time(self, time: object) -> float:
        if not isinstance(time, Real) or not math.isfinite(time):
            raise PellmellError(f"time must be a finite number, not {time!r}")
        return float(time)

    def plain(self, scene: Scene) -> Scene:
        """A copy of a scene's numbers as arrays, neither sorted nor clipped."""
        context = self._context.numbers(() if scene.context is None else scene.context)
        mask = None if scene.mask is None else self._mask(scene.mask)
        return Scene(self._table(scene.objects), context, mask, scene.time)

    def sightings(self) -> list[Sighting]:
        """What has been seen of each field."""
        return [*self._objects.sightings(), *self._context.sightings()]

    def forget(self) -> None:
        """Start the sightings afresh."""
        for columns in (self._objects, self._context):
            columns.rules[[name for name, _ in _TALLY]] = _UNSEEN

    def clipped(self, objects: Array) -> Array:
        """A copy of some objects within their bounds, in the same order."""
        objects = objects.copy()
        if _clip(objects, self._objects.rules) == _FAULTY:
            raise self._objects.fault(objects)
        return objects

    def within_bounds(self, scene: Scene) -> Scene:
        """As `clipped`, for a scene's objects and its context."""
        context, _ = self._context.vector(scene.context)
        return scene._replace(objects=self.clipped(scene.objects), context=context)

    def action(self, action: object, mask: Array | None = None) -> tuple[Action, int]:
        """The action as parts take it, and how many of its values were clipped."""
        if not self._action_count:
            return self._action.vector(action)
        whole = type(action) is int or isinstance(action, Integral)
        if not 0 <= (number := int(action) if whole else -1) < self._action_count:  # type: ignore[call-overload]
            raise PellmellError(
                f"action must be a whole number from 0 to {self._action_count - 1}, not {action!r}"
            )
        if mask is not None and not mask[number]:
            raise PellmellError(f"action {number} is masked in this scene")
        return number, 0

    def reward(self, reward: object) -> tuple[float, Array]:
        """The total, and the rewards as a sorted vector."""
        if type(reward) is float and abs(reward) <= MAX_BOUND:
            return reward, np.array([reward])
        rewards = _numbers(reward, "reward")
        if rewards.ndim > 1:
            raise PellmellError(f"reward must be a number or a vector, not shape {rewards.shape}")
        rewards = rewards.ravel()
        rewards.sort()
        total = sum(rewards.tolist(), 0.0)
        if not abs(total) <= MAX_BOUND:
            raise PellmellError(f"reward must be finite and within ±{MAX_BOUND:g}, not {reward!r}")
        return total, rewards


@jit.entry
def _clip(rows: jit.Floats2, rules: _Rules) -> int:
    """Clip in place, and keep the tally. Returns how many values were out of bounds, or _FAULTY."""
    clipped = 0
    for row in range(len(rows)):
        for column in range(len(rules)):
            value, rule = rows[row, column], rules[column]
            inside = min(max(value, rule.low), rule.high) + 0.0  # adding 0 turns -0 into 0
            if not abs(value) < np.inf or (rule.whole and value != np.rint(value)):
                return _FAULTY
            if inside != value:
                if rule.strict:
                    return _FAULTY
                clipped += 1
                rule.clipped += 1
                span = rule.high - rule.low
                rule.far += span > MAX_BOUND / 2 or abs(value - inside) > _NEAR * span
            rule.least, rule.most = min(rule.least, value), max(rule.most, value)
            rule.seen += 1
            rows[row, column] = inside
    return clipped


@jit.entry
def _clip_and_sort(rows: jit.Floats2, rules: _Rules, order: jit.Ints) -> int:
    """As `_clip`, and then sort the rows in place. `order` gets each one's former place."""
    clipped = _clip(rows, rules)
    if clipped != _FAULTY:
        _merge_sort(rows, order)
        unsorted = rows.copy()
        for row in range(len(rows)):
            for column in range(len(rules)):
                rows[row, column] = unsorted[order[row], column]
    return clipped


@jit.inner
def _merge_sort(rows: Array, order: Array) -> None:
    """As `numpy.lexsort` of the columns, which Numba lacks and which is slow on small scenes."""
    count, run = len(rows), 1
    for row in range(count):
        order[row] = row
    while run < count:
        runs = order.copy()
        for start in range(0, count, 2 * run):
            middle, stop = min(start + run, count), min(start + 2 * run, count)
            left, right = start, middle
            for place in range(start, stop):
                if left == middle or (right < stop and _precedes(rows, runs[right], runs[left])):
                    order[place], right = runs[right], right + 1
                else:
                    order[place], left = runs[left], left + 1
        run *= 2


@jit.inline
def _precedes(rows: Array, one: int, other: int) -> bool:
    column = rows.shape[1] - 1
    while column > 0 and rows[one, column] == rows[other, column]:
        column -= 1
    return bool(column >= 0 and rows[one, column] < rows[other, column])
