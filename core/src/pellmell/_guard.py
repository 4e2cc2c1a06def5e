"""Checks on what each part returns. Compiled code takes indices on trust, so they come first."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from pellmell import _recall, jit
from pellmell._assembly import Parts
from pellmell._border import Border
from pellmell._contracts import Linear, Parameterization, Support
from pellmell._errors import PellmellError
from pellmell._limits import MAX_OBJECTS
from pellmell._records import Features, Lessons, Match, Recall, Step, View
from pellmell._schema import Action, Array, Scene, Schema

_FLOAT, _INT, _INDEX = np.dtype(np.float64), np.dtype(np.int64), np.dtype(np.int32)
_MOST_TRACKED = 4 * MAX_OBJECTS


class Guard:
    """Each method returns a part's answer in its standard form, or names the part and the rule."""

    def __init__(self, names: Mapping[str, str], tracked: Schema, parts: Parts) -> None:
        """`tracked` is the schema with the matcher's own fields."""
        self.names, self._border = names, Border(tracked)
        self._width, self._actions = len(tracked.objects), tracked.action_count
        self._vouched = {part.kind for part in parts if vars(type(part)).get("vouches")}
        parameterization = parts.parameterization
        self._memory, self._extended = parts.memory, Border(parameterization.schema)
        self._shape = (parameterization.size,)
        self._feature_count = (
            parameterization.feature_count if isinstance(parameterization, Linear) else 0
        )

    def fault(self, kind: str, rule: str) -> PellmellError:
        return PellmellError(f"{kind} {self.names[kind]!r} broke its contract: {rule}")

    def _array(self, kind: str, what: str, value: Any, dtype: np.dtype[Any], *shape: int) -> Array:
        if type(value) is np.ndarray and value.dtype is dtype and value.shape == shape:
            return value if value.flags.carray else value.copy()
        try:
            given = np.asarray(value)
            with np.errstate(invalid="ignore"):
                array = given.astype(dtype, order="C")
        except (TypeError, ValueError, OverflowError):
            raise self.fault(kind, f"{what} must be an array of numbers, not {value!r}") from None
        if array.shape != shape:
            raise self.fault(kind, f"{what} must have shape {shape}, not {array.shape}")
        if dtype.kind == "i" and (array != given).any():
            raise self.fault(kind, f"{what} must be whole numbers")
        return array

    def match(self, match: Match, old: int, given: Scene) -> Match:
        if "matcher" in self._vouched:
            return match
        if not isinstance(match, Match):
            raise self.fault("matcher", "`match` must return a pellmell.Match")
        objects, doubt = given.objects, match.doubt
        if match.tracked is not None or objects.shape[1] != self._width:
            objects = self._tracked(match.tracked, objects)
        successor = self._successor("matcher", match.successor, old, len(objects))
        if doubt is not None:
            doubt = self._array("matcher", "`doubt`", doubt, np.dtype(bool), len(objects))
        return Match(successor, objects, doubt)

    def _successor(self, kind: str, successor: Array, old: int, new: int) -> Array:
        successor = self._array(kind, "`successor`", successor, _INT, old)
        if not _one_to_one(successor, new):
            rule = f"each successor must be -1 or one of the {new} new objects, used once"
            raise self.fault(kind, rule)
        return successor

    def _tracked(self, tracked: Array | None, given: Array) -> Array:
        rows = len(tracked) if tracked is not None and np.ndim(tracked) else 0
        what = "`tracked`, with the schema's columns and then its `fields`,"
        rows = min(max(rows, len(given)), _MOST_TRACKED)
        objects = self._array("matcher", what, tracked, _FLOAT, rows, self._width)
        try:
            return self._border.clipped(objects)
        except PellmellError as error:
            raise self.fault("matcher", f"in `tracked`, {error}") from None

    def recalled(self, recall: Recall, successor: Array, tracked: Scene) -> tuple[Array, Scene]:
        """The successors and the scene, with a memory's additions."""
        if not (self._memory and isinstance(recall, Recall)):
            raise self.fault("memory", "`recall` must return a pellmell.Recall")
        seen, width = tracked.objects.shape
        count = (
            min(len(recall.objects), MAX_OBJECTS)
            if width and isinstance(recall.objects, Sized)
            else 0
        )
        context = self._added("`context`", recall.context, len(self._memory.context_fields))
        objects = self._added("`objects`", recall.objects, count, width)
        columns = self._added("`columns`", recall.columns, seen + count, len(self._memory.fields))
        if recall.successor is not None:
            successor = self._successor("memory", recall.successor, len(successor), seen + count)
        try:
            scene = _recall.joined(tracked, context, objects, columns)
            return successor, self._extended.within_bounds(scene)
        except PellmellError as error:
            raise self.fault("memory", str(error)) from None

    def _added(self, what: str, values: Array | None, *shape: int) -> Array:
        if values is None and not math.prod(shape):
            return np.zeros(shape)
        return self._array("memory", what, values, _FLOAT, *shape)

    def code(self, code: Any, rows: int) -> Any:
        if "parameterization" in self._vouched or not self._feature_count:
            return code
        if not isinstance(code, Features):
            raise self.fault("parameterization", "`encode` must return pellmell.Features")
        width = code.indices.shape[-1] if isinstance(code.indices, np.ndarray) else 1
        indices = self._array("parameterization", "`indices`", code.indices, _INDEX, rows, width)
        values = self._array("parameterization", "`values`", code.values, _FLOAT, rows, width)
        if not _sound_features(indices, values, self._feature_count):
            rule = f"features must be finite, with indices from 0 to {self._feature_count - 1:,}"
            raise self.fault("parameterization", rule)
        unchanged = indices is code.indices and values is code.values
        return code if unchanged else Features(indices, values)

    def lessons(self, lessons: Lessons, step: Step) -> Lessons:
        if "attributor" in self._vouched:
            return lessons
        if not isinstance(lessons, Lessons):
            raise self.fault("attributor", "`attribute` must return pellmell.Lessons")
        before = self._array(
            "attributor", "the old rows' labels", lessons.before, _INT, step.before.rows
        )
        after = self._array(
            "attributor", "the new rows' labels", lessons.after, _INT, step.after.rows
        )
        count = getattr(lessons.reward, "size", None) or np.size(lessons.reward)
        reward = self._array("attributor", "the rewards", lessons.reward, _FLOAT, count)
        if not _sound_lessons(before, after, reward):
            rule = "each label must be -1 or the index of a lesson, and each reward finite"
            raise self.fault("attributor", rule)
        unchanged = before is lessons.before and after is lessons.after and reward is lessons.reward
        return lessons if unchanged else Lessons(before, after, reward)

    def q(
        self, parameterization: Parameterization, theta: Array, view: View, actions: Array
    ) -> Array:
        """The parameterization's values, with the parameters checked first."""
        if getattr(theta, "shape", None) != self._shape:
            raise self.fault("filter", f"the parameters must be an array of shape {self._shape}")
        q = parameterization.values(theta, view.code, actions)
        if "parameterization" in self._vouched:
            return q
        return self._array("parameterization", "the values", q, _FLOAT, view.rows, len(actions))

    def values(self, values: Array, actions: int) -> Array:
        if "fusion" not in self._vouched:
            values = self._array("fusion", "the fused values", values, _FLOAT, actions)
        if not math.isfinite(sum(values.tolist())):
            raise PellmellError(
                f"the values are no longer finite: filter {self.names['filter']!r} has diverged, "
                f"or fusion {self.names['fusion']!r} is at fault. Try a lower step size."
            )
        return values

    def allowed(self, support: Support, scene: Scene, actions: Array) -> Array:
        """A support's flags. It cannot leave the agent with no action."""
        flags = support.allows(scene, actions)
        flags = self._array("support", "its flags", flags, np.dtype(bool), len(actions))
        return flags if flags.any() else ~flags

    def proposals(self, plans: Array, view: View) -> Array:
        """A planner's first actions."""
        if np.ndim(plans) < 2 or not np.size(plans):
            raise self.fault("fusion", "`search` must return at least one plan")
        actions, mask = np.asarray(plans)[:, 0], view.scene.mask
        for action in actions if self._actions else actions[:1]:
            self.action(action, mask, "fusion")
        return actions

    def action(self, action: object, mask: Array | None, kind: str = "explorer") -> Action:
        if type(action) is int and 0 <= action < self._actions and mask is None:
            return action
        try:
            return self._border.action(action, mask)[0]
        except PellmellError as error:
            raise self.fault(kind, str(error)) from None


@jit.entry
def _one_to_one(successor: jit.Ints, count: int) -> bool:
    taken = np.zeros(count, np.bool_)
    for new in successor:
        if new != -1:
            if not 0 <= new < count or taken[new]:
                return False
            taken[new] = True
    return True


@jit.entry
def _sound_features(indices: jit.Indices2, values: jit.Floats2, count: int) -> bool:
    sound, flat_indices, flat_values = True, indices.ravel(), values.ravel()
    for at in range(indices.size):
        sound &= (flat_indices[at] >= 0) & (flat_indices[at] < count)
        sound &= abs(flat_values[at]) < np.inf
    return sound


@jit.entry
def _sound_lessons(before: jit.Ints, after: jit.Ints, rewards: jit.Floats) -> bool:
    sound = True
    for labels in (before, after):
        for label in labels:
            sound &= -1 <= label < len(rewards)
    for reward in rewards:
        sound &= abs(reward) < np.inf
    return sound
