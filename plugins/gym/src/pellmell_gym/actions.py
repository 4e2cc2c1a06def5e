"""From pellmell's actions to a Gymnasium space's."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, is_text, is_whole, label, leaves, limits, pick
from pellmell_gym.options import GymOptions


class Actions:
    """A discrete action counts from 0 through every combination of the space's dimensions.

    If some dimension is continuous and has no bins, each dimension is a field of the action.
    """

    def __init__(self, space: spaces.Space[Any], options: GymOptions) -> None:
        self._space = space
        columns = _bounded(list(_dimensions(space)), options)
        self._low, self._high = np.array([(c.low, c.high) for c in columns]).T
        self._levels = _levels(columns, options)
        self.declared: int | list[pm.Field] = math.prod(self._levels)
        if not self._levels:
            self.declared = [pm.Field(c.name, c.low, c.high, integer=c.integer) for c in columns]
        axes = map(np.linspace, self._low, self._high, self._levels)
        self._values = np.array(list(itertools.product(*axes)))  # of each discrete action

    def factors(self) -> list[tuple[int, ...]]:
        """Each action's level along each dimension, where there are several."""
        return list(np.ndindex(*self._levels)) if len(self._levels) > 1 else []

    def names(self) -> list[str]:
        """What each discrete action stands for, unless that is just a number."""
        if isinstance(self._space, spaces.Discrete) or not self._levels:
            return []
        return [", ".join(f"{value:.3g}" for value in values) for values in self._values]

    def mask(self, given: Any) -> pm.Array | None:
        """Gymnasium gives one mask for all actions, or one for each dimension."""
        if given is None or not self._levels:
            return None
        if isinstance(given, Mapping):
            given = [np.hstack(pick(given, path)) for path, _ in leaves(self._space)]
        if len(self._levels) < 2:
            return np.ravel(given)
        flat = np.concatenate([np.ravel(part) for part in given])
        if len(flat) != sum(self._levels) or (
            len(flat) == self.declared and np.ndim(given[0]) == 0
        ):
            return flat
        per_dimension = np.split(flat != 0, np.cumsum(self._levels)[:-1])
        mask: pm.Array = functools.reduce(np.logical_and.outer, per_dimension).ravel()
        return mask

    def convert(self, action: pm.Action) -> Any:
        if isinstance(self._space, spaces.Discrete):
            return int(self._space.start) + int(action)
        values = (
            self._values[int(action)] if self._levels else np.clip(action, self._low, self._high)
        )
        return _filled(self._space, iter(values.tolist()))


def _dimensions(space: spaces.Space[Any]) -> Iterator[Column]:
    for path, part in leaves(space):
        if part.shape is None or is_text(part):
            raise pm.PellmellError(f"environment: cannot act in the space {part}")
        low, high = (bound.ravel().tolist() for bound in limits(part))
        for index, bounds in enumerate(zip(low, high, strict=True)):
            number = "" if path and len(low) == 1 else index
            yield Column(f"{label(path, 'action')}{number}", *bounds, is_whole(part))


def _bounded(columns: list[Column], options: GymOptions) -> list[Column]:
    if options.action_bounds:
        given = _per_continuous(columns, options.action_bounds, "action_bounds")
        for index, (low, high) in given.items():
            if low >= high:
                raise pm.PellmellError(f"environment.action_bounds: {low} must be below {high}")
            columns[index] = columns[index]._replace(low=low, high=high)
    for column in columns:
        if column.high - column.low == math.inf:
            raise pm.PellmellError(
                f"environment: the action {column.name!r} has no bounds. Give "
                "environment.action_bounds a [low, high] for each continuous dimension."
            )
    return columns


def _per_continuous(columns: list[Column], given: tuple[Any, ...], key: str) -> dict[int, Any]:
    """One value stands for all the continuous dimensions."""
    continuous = [index for index, column in enumerate(columns) if not column.integer]
    if not continuous:
        raise pm.PellmellError(f"environment.{key} is set, but the actions are discrete")
    if len(given) not in (1, len(continuous)):
        raise pm.PellmellError(
            f"environment.{key} has {len(given)} items, and the action has {len(continuous)} "
            f"continuous dimensions: {', '.join(columns[index].name for index in continuous)}"
        )
    return dict(zip(continuous, itertools.cycle(given)))


def _levels(columns: list[Column], options: GymOptions) -> list[int]:
    """How many values each dimension takes; nothing if the action is continuous."""
    bins, given = {}, options.action_bins
    if given is not None:
        bins = _per_continuous(
            columns, (given,) if isinstance(given, int) else given, "action_bins"
        )
        if min(bins.values()) < 2:
            raise pm.PellmellError(f"environment.action_bins must be at least 2, not {given}")
    elif not all(column.integer for column in columns):
        return []
    levels = [bins.get(k) or int(column.high - column.low) + 1 for k, column in enumerate(columns)]
    if math.prod(levels) > pm.MAX_ACTIONS:
        raise pm.PellmellError(
            f"environment: the action's dimensions make {math.prod(levels):,} combinations; "
            f"the limit is {pm.MAX_ACTIONS:,}"
        )
    return levels


def _filled(space: spaces.Space[Any], values: Iterator[float]) -> Any:
    """A member of the space, made of the next values."""
    if isinstance(space, spaces.Dict):
        return {key: _filled(part, values) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_filled(part, values) for part in space)
    if isinstance(space, spaces.Discrete):
        return round(next(values))
    shape = space.shape or ()
    own = np.fromiter(values, float, math.prod(shape)).reshape(shape)
    return (np.rint(own) if is_whole(space) else own).astype(space.dtype)
