"""What a task's scenes, actions and rewards look like."""

import itertools
import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, cast, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellmell._errors import PellmellError, suggest
from pellmell._limits import MAX_ACTIONS, MAX_BOUND, MAX_FIELDS, MAX_FRAME_VALUES

Array: TypeAlias = NDArray[Any]  # any NumPy array
Action: TypeAlias = int | NDArray[np.float64]  # a number from 0, or a value for each action field
Role: TypeAlias = Literal["kind", "position", "attribute", "motion", "doubt", "memory"]
"""What a `Field` is for."""

OBSERVED: tuple[Role, ...] = ("kind", "position", "attribute")  # the roles that a task gives


def _check_bounds(what: str, *bounds: object) -> None:
    for bound in bounds:
        if not isinstance(bound, Real) or not abs(float(bound)) <= MAX_BOUND:
            raise PellmellError(
                f"{what} has the bound {bound!r}: give a number within ±{MAX_BOUND:g}, or none"
            )


def _labels(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(labels)


@attrs.frozen
class Field:
    """One column of an object, of the context or of a continuous action.

    Bounds are inclusive, and only an action must have them. A task's fields are a `kind`, a
    `position` or an `attribute`. Tracking adds fields of three more roles: `motion` (how the
    object moves), `doubt` (1 if it may not be real) and `memory` (notes that are not meant as
    features). `labels` names the values of an integer field.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    role: Role = "attribute"
    integer: bool = False
    labels: tuple[str, ...] = attrs.field(default=(), converter=_labels)

    def __attrs_post_init__(self) -> None:
        what = f"field {self.name!r}"
        if not isinstance(self.name, str) or not self.name:
            raise PellmellError(f"{what} needs a name that is text")
        if self.role not in get_args(Role):
            raise PellmellError(f"{what} has no role {self.role!r}. {suggest(self.role, OBSERVED)}")
        _check_bounds(what, *({self.low} - {-math.inf}), *({self.high} - {math.inf}))
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))
        object.__setattr__(self, "integer", bool(self.integer) or self.role == "kind")
        if self.low > self.high or (self.low == self.high and not self.integer):
            raise PellmellError(f"{what}: low ({self.low:g}) must be below high ({self.high:g})")
        if self.integer and (self.low % 1 > 0 or self.high % 1 > 0):
            raise PellmellError(f"{what} is an integer, so its bounds must be whole numbers")
        if self.labels and (not self.integer or len(set(self.labels)) != self.span + 1):
            raise PellmellError(f"{what} needs one distinct label for each of its whole values")

    @property
    def bounded(self) -> bool:
        return self.span < math.inf

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def levels(self) -> int:
        """How many values a bounded integer field can take."""
        return int(self.span) + 1


def _fields(fields: Iterable[Field]) -> tuple[Field, ...]:
    listed = tuple(fields) if isinstance(fields, Iterable) else (fields,)
    if not all(isinstance(field, Field) for field in listed):
        raise PellmellError(f"a schema takes lists of pellmell.Field, not {fields!r}")
    return listed


def _actions(actions: int | Sequence[Field]) -> int | tuple[Field, ...]:
    if isinstance(actions, Integral) and not isinstance(actions, bool):
        return int(actions)
    if not isinstance(actions, list | tuple):
        raise PellmellError(f"actions must be a whole number or a list of Fields, not {actions!r}")
    return _fields(actions)


def _reward(bounds: Sequence[float] | None) -> tuple[float, float] | None:
    if bounds is None:
        return None
    if np.shape(bounds) != (2,):
        raise PellmellError(f"reward must be a pair (low, high), not {bounds!r}")
    _check_bounds("reward", *bounds)
    if bounds[0] > bounds[1]:
        raise PellmellError(f"reward must be (low, high), not {tuple(bounds)}")
    return float(bounds[0]), float(bounds[1])


def _factors(rows: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    table = np.array(list(rows), dtype=object)
    if table.size and not (table.ndim == 2 and all(isinstance(n, Integral) for n in table.flat)):
        raise PellmellError("factors must be a row of whole numbers for each action, all as long")
    return tuple(tuple(map(int, row)) for row in table if table.size)


def _shape(sizes: Iterable[int]) -> tuple[int, ...]:
    shape = tuple(sizes)
    if not all(isinstance(size, Integral) and size > 0 for size in shape):
        raise PellmellError(f"frame must be a shape, such as (210, 160, 3), not {shape}")
    if math.prod(shape) > MAX_FRAME_VALUES:
        raise PellmellError(f"a frame of {shape} is past the limit of {MAX_FRAME_VALUES:,} values")
    return tuple(map(int, shape))


@attrs.frozen
class Schema:
    """What a task's scenes, actions and rewards look like.

    `objects` are the fields of one object, and `context` those of the agent's own state.
    `actions` is a count, or the fields of a continuous action. Where discrete actions combine
    several choices, `factors` has a row for each action with its level of each choice. `reward`
    bounds a step's reward. `frame` is the shape of the image, if scenes come as images.
    """

    objects: tuple[Field, ...] = attrs.field(default=(), converter=_fields)
    context: tuple[Field, ...] = attrs.field(default=(), converter=_fields)
    actions: int | tuple[Field, ...] = attrs.field(converter=_actions, kw_only=True)
    reward: tuple[float, float] | None = attrs.field(default=None, converter=_reward, kw_only=True)
    factors: tuple[tuple[int, ...], ...] = attrs.field(default=(), converter=_factors, kw_only=True)
    frame: tuple[int, ...] = attrs.field(default=(), converter=_shape, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for group, fields in self.groups().items():
            names = [field.name for field in fields]
            if (given := sum(field.role in OBSERVED for field in fields)) > MAX_FIELDS:
                raise PellmellError(f"{group} has {given} fields; the limit is {MAX_FIELDS}")
            if repeated := [name for name in names if names.count(name) > 1]:
                raise PellmellError(f"{group} has two fields named {repeated[0]!r}")
        if len(kinds := [field.name for field in self.objects if field.role == "kind"]) > 1:
            raise PellmellError(f"only one field can be the kind, not {' and '.join(kinds)}")
        count = self.actions if isinstance(self.actions, int) else len(self.actions)
        if not 1 <= count <= MAX_ACTIONS:
            raise PellmellError(f"actions must number from 1 to {MAX_ACTIONS:,}, not {count:,}")
        for field in self.action_fields:
            if not field.bounded:
                raise PellmellError(f"the action field {field.name!r} needs a low and a high")
        if self.frame and self.objects:
            raise PellmellError(
                "give objects or a frame, not both: a sensor finds a frame's objects"
            )
        if self.factors and len(self.factors) != self.action_count:
            raise PellmellError(f"factors needs a row for each of {self.action_count} actions")

    @property
    def action_fields(self) -> tuple[Field, ...]:
        """The fields of a continuous action; none if actions are discrete."""
        return () if isinstance(self.actions, int) else self.actions

    @property
    def action_count(self) -> int:
        """The number of discrete actions; 0 if actions are continuous."""
        return self.actions if isinstance(self.actions, int) else 0

    @property
    def offers(self) -> set[str]:
        """The traits that a part can ask of a schema."""
        observed = [field for field in (*self.objects, *self.context) if field.role in OBSERVED]
        traits = {
            "bounds": all(field.bounded for field in observed),
            "discrete-actions": self.action_count > 0,
            "integer-fields": all(field.integer for field in observed),
            "positions": len(self.columns("position")) > 0,
            "reward-bounds": self.reward is not None,
        }
        return {trait for trait, holds in traits.items() if holds}

    def groups(self) -> dict[str, tuple[Field, ...]]:
        return {"objects": self.objects, "context": self.context, "actions": self.action_fields}

    def columns(self, *roles: Role) -> Array:
        """The indices of the object fields with one of these roles."""
        chosen = [index for index, field in enumerate(self.objects) if field.role in roles]
        return np.array(chosen, dtype=np.int64)

    def origins(self) -> list[int]:
        """Per axis, the context's position on it or -1: by name, as in own.x for x, or by order."""
        axes = [field.name for field in self.objects if field.role == "position"]
        own = [column for column, field in enumerate(self.context) if field.role == "position"]
        by_name = {self.context[at].name.replace("_", ".").split(".")[-1]: at for at in own}
        named = [by_name.get(name, -1) for name in axes]
        return named if max(named, default=0) >= 0 else (own + [-1] * len(axes))[: len(axes)]

    def random_action(self, rng: np.random.Generator, mask: ArrayLike | None = None) -> Action:
        """An action drawn uniformly from those that `mask` allows."""
        if mask is not None:
            legal = np.flatnonzero(mask)
            return int(legal[int(rng.random() * len(legal))])
        if isinstance(self.actions, int):
            return int(rng.random() * self.actions)
        drawn = rng.uniform(*bounds(self.actions))
        return np.where([field.integer for field in self.actions], drawn.round(), drawn)

    def action_grid(self, points: int) -> Array:
        """All discrete actions, or `points` evenly spaced values along each action field."""
        if isinstance(self.actions, int):
            return np.arange(self.actions)
        axes = [np.linspace(field.low, field.high, points) for field in self.actions]
        return np.array(list(itertools.product(*axes)))

    def require_same(self, other: "Schema", ours: str, theirs: str) -> None:
        """Raise unless `other` has the same fields and actions, naming the first that differs."""
        for group, fields in self.groups().items():
            for mine, yours in itertools.zip_longest(fields, other.groups()[group]):
                if not (mine and yours and attrs.evolve(yours, labels=mine.labels) == mine):
                    raise PellmellError(
                        f"the schemas differ in {group} field {(mine or yours).name!r}: "
                        f"{ours} has {mine or 'none'}, {theirs} has {yours or 'none'}"
                    )
        for name, what in (("action_count", "actions"), ("frame", "frame")):
            if getattr(self, name) != getattr(other, name):
                raise PellmellError(
                    f"the schemas differ in {what}: {ours} has {getattr(self, what)}, "
                    f"{theirs} has {getattr(other, what)}"
                )


def bounds(fields: Sequence[Field]) -> tuple[Array, Array]:
    """The lows and the highs of some fields."""
    return np.array([field.low for field in fields]), np.array([field.high for field in fields])


class _Scene(NamedTuple):
    objects: Array = cast(Array, ())
    context: Array = cast(Array, None)
    mask: Array | None = None
    time: float | None = None
    frame: Array | None = None
    lost_life: bool = False


class Scene(_Scene):
    """What the agent sees.

    `objects` has a row for each object, in any order, and `context` is the agent's own state.
    `mask` marks the legal discrete actions, if not all are. `time` is when the scene was seen, if
    steps are uneven. `frame` is an image, in place of objects. `lost_life` makes the step to
    this scene count as a termination, though the episode goes on. Lists will do for any array: an
    agent converts them before its parts see them.
    """

    __slots__ = ()

    if TYPE_CHECKING:

        def __new__(
            cls,
            objects: ArrayLike = (),
            context: ArrayLike | None = None,
            mask: ArrayLike | None = None,
            time: float | None = None,
            frame: ArrayLike | None = None,
            lost_life: bool = False,
        ) -> Self: ...
