"""Readers for the parts of an observation. Each gives objects, context or both."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, columns_of, limits
from pellmell_gym.options import GymOptions

Path = tuple[str | int, ...]
_NOTHING = np.zeros(0)


def leaves(space: spaces.Space[Any], path: Path = ()) -> Iterator[tuple[Path, spaces.Space[Any]]]:
    """The spaces inside any Dict or Tuple, each with the way to it. Text is left out."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces
        for key, part in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from leaves(part, (*path, key))
    elif space.dtype is None or space.dtype.kind != "U":
        yield path, space


def pick(observation: Any, path: Path) -> Any:
    return functools.reduce(operator.getitem, path, observation)


def label(path: Path, otherwise: str) -> str:
    return ".".join(map(str, path)) or otherwise


class Source:
    """A vector, which is all context."""

    def __init__(self, space: spaces.Space[Any], name: str, options: GymOptions) -> None:
        self.objects: list[Column] = []
        self.context: list[Column] = []
        self.options = options
        self.describe(space, name)

    def describe(self, space: Any, name: str) -> None:
        self.context = columns_of(space, name)

    def reset(self) -> None:
        """Forget the episode."""

    def read(self, value: Any) -> tuple[pm.Array, pm.Array]:
        """The objects and the context."""
        return _NOTHING, np.array(value, float).ravel()


class Rows(Source):
    """A 2-D Box with a row for each object."""

    def describe(self, space: Any, name: str) -> None:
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
            return rows, _NOTHING
        if not len(rows):
            raise pm.PellmellError("environment.own_row is set, but an observation has no rows")
        return rows[1:], rows[0]


class Listed(Rows):
    """A Sequence, stacked or not, of vectors or of Dicts of them."""

    def columns(self, space: spaces.Sequence) -> list[Column]:
        parts = list(leaves(space.feature_space))
        self._paths, self._stacked = [path for path, _ in parts], space.stack
        found = [c for path, part in parts for c in columns_of(part, label(path, "column"))]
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


class Grid(Source):
    """Each lit cell is an object (kind, x, y). In a grid of codes, the other channels follow."""

    def describe(self, space: Any, name: str) -> None:
        options = self.options
        low, high = (self._cells(bound) for bound in limits(space))
        height, width, channels = low.shape
        kind, rest = Column("kind", 0, channels - 1, True, "kind"), []
        if options.background:
            codes = enumerate(zip(low.min(axis=(0, 1)), high.max(axis=(0, 1)), strict=True))
            first, *rest = (Column(f"channel{k}", *bounds, True) for k, bounds in codes)
            kind = first._replace(name="kind", role="kind")
        elif low.min() < 0 or high.max() > 1:
            raise pm.PellmellError(
                f"environment: the grid {name!r} is not one-hot. If its cells hold codes, list "
                "those that are no object in environment.background. Images need a detector."
            )
        if options.anchor is not None and options.anchor > kind.high:
            raise pm.PellmellError(f"environment.anchor must be a kind up to {kind.high:g}")
        axes = [Column("x", 0, width - 1, True, "position")]
        axes.append(Column("y", 0, height - 1, True, "position"))
        if options.anchor is not None:
            self.context = [axis._replace(name=f"own.{axis.name}") for axis in axes]
            axes = [axis._replace(low=-axis.high) for axis in axes]
        self.objects = [kind, *axes, *rest]
        # Listed channel by channel, so that the cells of a kind lie together.
        self._places = np.indices((channels, height, width), float).reshape(3, -1).T[:, [0, 2, 1]]
        self.reset()

    def reset(self) -> None:
        self._origin = np.zeros(len(self.objects))

    def _cells(self, value: Any) -> pm.Array:
        cells = np.asarray(value)
        if cells.ndim == 2:
            return cells[:, :, None]
        return cells.transpose(1, 2, 0) if self.options.channels_first else cells

    def read(self, value: Any) -> tuple[pm.Array, pm.Array]:
        options, cells = self.options, self._cells(value)
        if options.background:
            y, x = np.nonzero((cells[:, :, :1] != options.background).all(axis=2))
            objects = np.column_stack([cells[y, x, 0], x, y, cells[y, x, 1:]]).astype(float)
        else:
            objects = self._places.take(cells.transpose(2, 0, 1).ravel().nonzero()[0], 0)
        if options.anchor is None:
            return objects, _NOTHING
        kinds = objects[:, 0].tolist()
        if options.anchor in kinds:  # otherwise the agent is where it was last seen
            row = kinds.index(options.anchor)
            self._origin[1:3] = objects[row, 1:3]
            objects[row] = objects[0]
            objects = objects[1:]
        return objects - self._origin, self._origin[1:3].copy()


def source_for(space: spaces.Space[Any], path: Path, options: GymOptions) -> Source:
    axes, kind = len(space.shape or ()), Source
    if isinstance(space, spaces.Sequence):
        kind = Listed
    elif axes == 3 or (axes == 2 and options.grid):
        kind = Grid
    elif axes == 2:
        kind = Rows
    return kind(space, label(path, "state"), options)
