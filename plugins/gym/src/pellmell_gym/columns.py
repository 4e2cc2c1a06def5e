"""From a space's dimensions and a spec's field tables to a schema's fields."""

import functools
import operator
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.options import FieldOptions

_UNBOUNDED = 1e15  # a larger bound, such as the greatest float32, stands for none
_MAX_COLUMNS = 4096
Path = tuple[str | int, ...]


class Column(NamedTuple):
    """What a space says of one dimension. Its bounds may be infinite."""

    name: str
    low: float
    high: float
    integer: bool
    role: pm.Role = "attribute"

    def minus(self, other: "Column") -> "Column":
        low, high = self.low - other.high, self.high - other.low
        return self._replace(low=low, high=high, integer=self.integer and other.integer)


def leaves(space: spaces.Space[Any], path: Path = ()) -> Iterator[tuple[Path, spaces.Space[Any]]]:
    """The spaces inside any Dict or Tuple, each with the way to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces
        for key, part in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from leaves(part, (*path, key))
    else:
        yield path, space


def is_text(space: spaces.Space[Any]) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def pick(value: Any, path: Path) -> Any:
    return functools.reduce(operator.getitem, path, value)


def label(path: Path, otherwise: str) -> str:
    return ".".join(map(str, path)) or otherwise


def limits(space: spaces.Space[Any]) -> tuple[pm.Array, pm.Array]:
    """The least and the greatest value of each dimension, in the space's shape."""
    if isinstance(space, spaces.Box):
        low, high = space.low.astype(float), space.high.astype(float)
        return np.where(low < -_UNBOUNDED, -np.inf, low), np.where(high > _UNBOUNDED, np.inf, high)
    if isinstance(space, spaces.Discrete):
        return np.array(space.start, float), np.array(space.start + space.n - 1, float)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.astype(float), (space.start + space.nvec - 1).astype(float)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    raise pm.PellmellError(
        f"environment: cannot read the space {space}. Choose other parts with environment.keys."
    )


def is_whole(space: spaces.Space[Any]) -> bool:
    return np.dtype(space.dtype).kind != "f"


def columns_of(space: spaces.Space[Any], name: str, leading: int = 0) -> list[Column]:
    """A column for each dimension, with bounds that cover the `leading` axes."""
    low, high = limits(space)
    axes = tuple(range(leading))
    low, high = low.min(axis=axes).ravel(), high.max(axis=axes).ravel()
    if len(low) > _MAX_COLUMNS:
        raise pm.PellmellError(
            f"environment: {name} has {len(low):,} columns; the limit is {_MAX_COLUMNS:,}"
        )
    # The values of a Discrete are names: neighbours have nothing in common.
    role: pm.Role = "kind" if isinstance(space, spaces.Discrete) else "attribute"
    names = [f"{name}{index}" for index in range(len(low))] if len(low) > 1 else [name]
    return [Column(*column, is_whole(space), role) for column in zip(names, low, high, strict=True)]


def covering(name: str, alike: Sequence[Column]) -> Column:
    """A column that can hold the values of any of these."""
    _, lows, highs, integers, _ = zip(*alike, strict=True)
    return Column(name, min(lows), max(highs), all(integers))


class Selection:
    """The columns that a spec's fields take from a table or a vector, and what each is relative to.

    `origins` are the columns of the context. Those in `spare` are taken only by number.
    """

    def __init__(
        self,
        key: str,
        given: Sequence[FieldOptions],
        columns: Sequence[Column],
        origins: Sequence[Column],
        spare: Collection[int | None],
    ) -> None:
        usual = [index for index in range(len(columns)) if index not in spare]
        given = given or [FieldOptions()] * len(usual)
        indices = _indices(key, given, columns, usual)
        self.fields = [
            _field(_relative(columns[index], options, origins, f"{key}[{place}]"), options)
            for place, (index, options) in enumerate(zip(indices, given, strict=True))
        ]
        self.indices = np.array(indices, np.int64)
        self._relative = [k for k, field in enumerate(given) if field.relative_to is not None]
        self._origins = np.array([given[place].relative_to for place in self._relative], np.int64)
        self._unchanged = indices == list(range(len(columns))) and not self._relative

    def take(self, values: pm.Array, context: pm.Array) -> pm.Array:
        if self._unchanged:
            return values
        taken = values.take(self.indices, axis=-1)
        if self._relative:
            taken[..., self._relative] -= context.take(self._origins)
        return taken


def _indices(
    key: str, given: Sequence[FieldOptions], columns: Sequence[Column], usual: list[int]
) -> list[int]:
    indices = [field.column for field in given if field.column is not None]
    if not indices and len(given) == len(usual):
        return usual
    if len(indices) != len(given) or max(indices, default=-1) >= len(columns):
        names = ", ".join(f"{index}: {columns[index].name}" for index in usual) or "none"
        raise pm.PellmellError(
            f"environment.{key} must describe all {len(usual)} columns in order, or give each "
            f"field its `column`. The columns are {names}."
        )
    return indices


def _relative(column: Column, options: FieldOptions, origins: Sequence[Column], key: str) -> Column:
    if options.relative_to is None:
        return column
    if options.relative_to >= len(origins):
        raise pm.PellmellError(
            f"environment.{key}.relative_to must be a column of the context, "
            f"which has {len(origins)}"
        )
    return column.minus(origins[options.relative_to])


def _field(column: Column, options: FieldOptions) -> pm.Field:
    low = float(column.low if options.low is None else options.low)
    high = float(column.high if options.high is None else options.high)
    integer = column.integer if options.integer is None else options.integer
    role = options.role or column.role
    if integer or role == "kind":
        low, high = float(np.floor(low)), float(np.ceil(high))
    elif low == high:
        high = low + 1
    return pm.Field(options.name or column.name, low, high, role, integer)
