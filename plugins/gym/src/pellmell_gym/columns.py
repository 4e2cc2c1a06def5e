"""From a space's dimensions and a spec's field tables to a schema's fields."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.options import FieldOptions

_UNBOUNDED = 1e15
_MAX_COLUMNS = 4096


class Column(NamedTuple):
    """What a space says of one dimension. Its bounds may be infinite."""

    name: str
    low: float
    high: float
    integer: bool
    role: pm.Role = "attribute"


def limits(space: spaces.Space[Any]) -> tuple[pm.Array, pm.Array]:
    """The least and the greatest value of each dimension, in the space's shape."""
    if isinstance(space, spaces.Box):
        return space.low.astype(float), space.high.astype(float)
    if isinstance(space, spaces.Discrete):
        return np.array(space.start, float), np.array(space.start + space.n - 1, float)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.astype(float), (space.start + space.nvec - 1).astype(float)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    raise pm.PellmellError(
        f"environment: cannot read the space {space}. Choose other parts with environment.keys."
    )


def columns_of(space: spaces.Space[Any], name: str, leading: int = 0) -> list[Column]:
    """A column for each dimension, with bounds that cover the `leading` axes."""
    low, high = limits(space)
    axes = tuple(range(leading))
    low, high = low.min(axis=axes).ravel(), high.max(axis=axes).ravel()
    if len(low) > _MAX_COLUMNS:
        raise pm.PellmellError(
            f"environment: {name} has {len(low):,} columns; the limit is {_MAX_COLUMNS:,}"
        )
    integer = np.dtype(space.dtype).kind != "f"
    # The values of a Discrete are names: neighbours have nothing in common.
    role: pm.Role = "kind" if isinstance(space, spaces.Discrete) else "attribute"
    names = [f"{name}{index}" for index in range(len(low))] if len(low) > 1 else [name]
    return [Column(*column, integer, role) for column in zip(names, low, high, strict=True)]


def choose(
    columns: Sequence[Column], given: Sequence[FieldOptions], key: str, skip: int | None = None
) -> tuple[list[int], list[pm.Field]]:
    """The columns that are used, and their fields. `skip` is the presence column."""
    usual = [index for index in range(len(columns)) if index != skip]
    given = given or [FieldOptions()] * len(usual)
    indices = [field.column for field in given if field.column is not None]
    if not indices and len(given) == len(usual):
        indices = usual
    if len(indices) != len(given) or max(indices, default=-1) >= len(columns):
        names = ", ".join(f"{index}: {columns[index].name}" for index in usual) or "none"
        raise pm.PellmellError(
            f"environment.{key} must describe all {len(usual)} columns in order, or give each "
            f"field its `column`. The columns are {names}."
        )
    fields = [
        to_field(columns[index], options, f"environment.{key}[{place}]", index)
        for place, (index, options) in enumerate(zip(indices, given, strict=True))
    ]
    return indices, fields


def to_field(column: Column, options: FieldOptions, key: str, index: int) -> pm.Field:
    low = float(column.low if options.low is None else options.low)
    high = float(column.high if options.high is None else options.high)
    name = options.name or column.name
    if max(abs(low), abs(high)) > _UNBOUNDED:
        raise pm.PellmellError(
            f"dimension {index} ({name!r}) runs from {low:g} to {high:g}, which is no usable "
            f"range. Set {key}.low and {key}.high."
        )
    integer = column.integer if options.integer is None else options.integer
    role = options.role or column.role
    if integer or role == "kind":
        low, high = math.floor(low), math.ceil(high)
    elif low == high:
        high = low + 1
    return pm.Field(name, low, high, role, integer)
