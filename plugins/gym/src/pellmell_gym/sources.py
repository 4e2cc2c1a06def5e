"""Readers for the parts of an observation. Each gives objects, context or both."""

from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, columns_of, is_text, label, leaves, pick
from pellmell_gym.options import GymOptions

NOTHING = np.zeros(0)


class Source:
    """A vector, which is all context."""

    def __init__(self, space: spaces.Space[Any], name: str, options: GymOptions) -> None:
        self.objects: list[Column] = []
        self.context: list[Column] = []
        self.name, self.options = name, options
        self.describe(space)

    def describe(self, space: Any) -> None:
        self.context = columns_of(space, self.name)

    def reset(self) -> None:
        """Forget the episode."""

    def read(self, value: Any) -> tuple[pm.Array, pm.Array]:
        """The objects and the context."""
        return NOTHING, np.array(value, float).ravel()


class Rows(Source):
    """A 2-D Box with a row for each object."""

    def describe(self, space: Any) -> None:
        self.objects = self.columns(space)
        if self.options.own_row:
            self.context = [column._replace(name=f"own.{column.name}") for column in self.objects]

    def columns(self, space: Any) -> list[Column]:
        return columns_of(space, "column", leading=1)

    def table(self, value: Any) -> pm.Array:
        return np.array(value, float)

    def read(self, value: Any) -> tuple[pm.Array, pm.Array]:
        rows = self.table(value)
        if not self.options.own_row:
            return rows, NOTHING
        if not len(rows):
            raise pm.PellmellError("environment.own_row is set, but an observation has no rows")
        return rows[1:], rows[0]


class Listed(Rows):
    """A Sequence, stacked or not, of vectors or of Dicts of them."""

    def columns(self, space: spaces.Sequence) -> list[Column]:
        parts = [(path, part) for path, part in leaves(space.feature_space) if not is_text(part)]
        self._paths, self._stacked = [path for path, _ in parts], space.stack
        found = [c for path, part in parts for c in columns_of(part, label(path, "column"))]
        if not found:
            raise pm.PellmellError(f"environment: the list {self.name!r} holds no numbers")
        kinds = [column for column in found if column.role == "kind"]
        return [c._replace(role="attribute") if c in kinds[1:] else c for c in found]

    def table(self, value: Any) -> pm.Array:
        parts = [
            np.array(pick(value, path) if self._stacked else [pick(v, path) for v in value], float)
            for path in self._paths
        ]
        if not len(parts[0]):
            return np.zeros((0, len(self.objects)))
        return np.hstack([part.reshape(len(part), -1) for part in parts])
