"""The one place where input is checked. Parts past it trust what they are given."""

import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from pellmell._errors import PellmellError
from pellmell._limits import MAX_OBJECTS
from pellmell._records import maker
from pellmell._schema import Action, Array, Field, Scene, Schema, bounds

_NOTHING, _FLOAT = np.zeros(0), np.dtype(np.float64)
_scene = maker(Scene)


def _numbers(values: object, what: str) -> Array:
    if type(values) is np.ndarray and values.dtype is _FLOAT:
        return values
    try:
        array = np.asarray(values)
        if array.dtype.kind in "USc":
            raise TypeError(f"found {array.dtype.name}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise PellmellError(f"{what} must be numbers, in rows of one length ({error})") from None


class _Columns:
    """Checks values against some fields, and clips them."""

    def __init__(self, what: str, fields: Sequence[Field]) -> None:
        self.what, self.fields = what, fields
        self.low, self.high = bounds(fields)
        self.whole = np.array([field.integer for field in fields], dtype=bool)
        self.all_whole, self.any_whole = bool(self.whole.all()), bool(self.whole.any())
        self._bounds = self._latest = self.low[None], self.high[None]
        ranges = (2 * np.maximum(-self.low, self.high) + 1).tolist()
        exact = self.all_whole and math.prod(ranges) < 2**53
        self._digits = np.cumprod([1.0, *ranges])[:-1] if exact else None

    def wrong_shape(self, shape: tuple[int, ...], wanted: str) -> PellmellError:
        names = ", ".join(field.name for field in self.fields) or "none"
        return PellmellError(f"{self.what} must have shape {wanted}, not {shape}; fields: {names}")

    def _like(self, values: Array) -> tuple[Array, Array]:
        """The bounds in the values' shape. Broadcasting short rows costs more than the sums."""
        if values.ndim == 1:
            return self.low, self.high
        count, (low, high) = len(values), self._bounds
        if count > len(low):
            self._bounds = low, high = low[:1].repeat(2 * count, 0), high[:1].repeat(2 * count, 0)
        self._latest = low[:count], high[:count]
        return self._latest

    def clip(self, values: Array) -> tuple[Array, int]:
        """A clipped copy, and how many values were out of bounds."""
        low, high = self._latest
        if low.shape != values.shape:
            low, high = self._like(values)
        inside = np.fmin(np.fmax(values, low), high)
        if self.all_whole:
            np.rint(inside, inside)
        elif self.any_whole:
            np.rint(inside, inside, where=self.whole)
        if inside.tobytes() == values.tobytes():
            return inside, 0
        rows = np.atleast_2d(values)
        for field, column in zip(self.fields, rows.T, strict=True):
            faults = {"is not a finite number": ~np.isfinite(column)}
            if field.integer:
                faults["is not a whole number"] = column != np.rint(column)
            if field.role == "kind":
                problem = f"is not a declared kind ({field.low:g} to {field.high:g})"
                faults[problem] = (column < field.low) | (column > field.high)
            for problem, wrong in faults.items():
                if wrong.any():
                    row = int(wrong.argmax())
                    where = f"{self.what} row {row}" if values.ndim == 2 else self.what
                    raise PellmellError(f"{where}, field {field.name!r}: {column[row]} {problem}")
        return inside, int(np.count_nonzero(inside != values))

    def vector(self, given: object) -> tuple[Array, int]:
        values = _numbers(() if given is None else given, self.what)
        if values.ndim > 1 or values.size != len(self.fields):
            raise self.wrong_shape(values.shape, f"({len(self.fields)},)")
        listed = values.reshape(-1).tolist()
        for value, field in zip(listed, self.fields, strict=True):
            if not field.low <= value <= field.high or (field.integer and value % 1):
                return self.clip(values.reshape(-1))
        return np.array(listed), 0

    def order(self, rows: Array) -> Array:
        """Sorts by the last column first. Small whole numbers make one key, which is quicker."""
        if self._digits is not None:
            order: Array = rows.dot(self._digits).argsort(kind="stable")
            return order
        return np.lexsort(rows.T) if rows.size else np.arange(len(rows))


class Border:
    """Checks and clips scenes, actions and rewards, and sorts them so that order cannot matter."""

    def __init__(self, schema: Schema) -> None:
        self._objects = _Columns("objects", schema.objects)
        self._context = _Columns("context", schema.context)
        self._action = _Columns("action", schema.action_fields)
        self._width, self._action_count = len(schema.objects), schema.action_count

    def scene(self, scene: Scene) -> tuple[Scene, Array, int]:
        """The sorted scene, the caller's row for each of its rows, and the values clipped."""
        if not isinstance(scene, Scene):
            raise PellmellError(f"expected a pellmell.Scene, not {type(scene).__name__}")
        objects = _numbers(scene.objects, "objects")
        if objects.ndim != 2 or objects.shape[1] != self._width:
            if objects.shape[:1] != (0,):
                raise self._objects.wrong_shape(objects.shape, f"(n, {self._width})")
            objects = objects.reshape(0, self._width)
        if len(objects) > MAX_OBJECTS:
            raise PellmellError(
                f"a scene has {len(objects):,} objects; the limit is {MAX_OBJECTS:,}"
            )
        objects, clipped = self._objects.clip(objects)
        context = _NOTHING
        if self._context.fields or scene.context is not None:
            context, clipped_context = self._context.vector(scene.context)
            clipped += clipped_context
        order = self._objects.order(objects)
        return _scene((objects.take(order, 0), context)), order, clipped

    def action(self, action: object) -> tuple[Action, int]:
        """The action as parts take it, and how many of its values were clipped."""
        if not self._action_count:
            return self._action.vector(action)
        if not isinstance(action, Integral) or not 0 <= int(action) < self._action_count:
            raise PellmellError(
                f"action must be a whole number from 0 to {self._action_count - 1}, not {action!r}"
            )
        return int(action), 0

    def reward(self, reward: object) -> tuple[float, Array]:
        """The total, and the rewards as a sorted vector."""
        if type(reward) is float and math.isfinite(reward):
            return reward, np.array([reward])
        rewards = _numbers(reward, "reward")
        if rewards.ndim > 1:
            raise PellmellError(f"reward must be a number or a vector, not shape {rewards.shape}")
        rewards = rewards.flatten()
        rewards.sort()
        total = sum(rewards.tolist(), 0.0)
        if not math.isfinite(total):
            raise PellmellError(f"reward must be finite, not {reward!r}")
        return total, rewards
