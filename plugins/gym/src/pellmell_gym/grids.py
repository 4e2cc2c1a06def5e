"""Observations that are laid out in space: grids of cells, and images."""

from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, is_whole, limits
from pellmell_gym.options import GymOptions
from pellmell_gym.sources import NOTHING, Source

_BYTE = 255
_GREY_OR_RGB = (1, 3)
_RGBA = 4
# A 2-D Box with a shorter side than this is a table of rows.
_LEAST_SIDE_IN_BYTES, _LEAST_SIDE_IN_FLOATS = 8, 24


class Grid(Source):
    """Each lit cell is an object (kind, x, y). In a grid of codes, the other channels follow."""

    def describe(self, space: Any) -> None:
        low, high = (self._cells(bound) for bound in limits(space))
        height, width, channels = low.shape
        self._whole = is_whole(space)
        kind, *rest = self._channels(low.min(axis=(0, 1)), high.max(axis=(0, 1)))
        axes = [Column("x", 0, width - 1, True, "position")]
        axes.append(Column("y", 0, height - 1, True, "position"))
        if self.options.anchor is not None:
            if self.options.anchor > kind.high:
                raise pm.PellmellError(f"environment.anchor must be a kind up to {kind.high:g}")
            self.context = [axis._replace(name=f"own.{axis.name}") for axis in axes]
            axes = [axis._replace(low=-axis.high) for axis in axes]
        self.objects = [kind, *axes, *rest]
        # Listed channel by channel, so that the cells of a kind lie together.
        self._places = np.indices((channels, height, width), float).reshape(3, -1).T[:, [0, 2, 1]]
        self.reset()

    def _channels(self, low: pm.Array, high: pm.Array) -> list[Column]:
        """The kind, and any other channels of a grid of codes."""
        if self.options.background:
            rest = [Column(f"channel{k}", low[k], high[k], self._whole) for k in range(1, len(low))]
            return [Column("kind", low[0], high[0], True, "kind"), *rest]
        if low.min() < 0 or high.max() > 1:
            raise self._not_one_hot()
        return [Column("kind", 0, len(low) - 1, True, "kind")]

    def _not_one_hot(self) -> pm.PellmellError:
        return pm.PellmellError(
            f"environment: the grid {self.name!r} is not one-hot. If its cells hold codes, list "
            "those that are no object in environment.background. An image must be one frame, "
            "grey or RGB: if it is, set environment.image = true."
        )

    def reset(self) -> None:
        self._origin = np.zeros(len(self.objects))

    def _cells(self, value: Any) -> pm.Array:
        """(y, x, channel)"""
        cells = np.asarray(value)
        if cells.ndim == 2:
            cells = cells[:, :, None]
        elif self.options.channels_first:
            cells = cells.transpose(1, 2, 0)
        return cells.transpose(1, 0, 2) if self.options.x_first else cells

    def _objects(self, cells: pm.Array) -> pm.Array:
        if self.options.background:
            y, x = np.nonzero((cells[:, :, :1] != self.options.background).all(axis=2))
            return np.column_stack([cells[y, x, 0], x, y, cells[y, x, 1:]]).astype(float)
        flat = cells.transpose(2, 0, 1).ravel()
        lit = flat.nonzero()[0]
        if not self._whole and (flat[lit] != 1).any():
            raise self._not_one_hot()
        objects: pm.Array = self._places.take(lit, 0)
        return objects

    def read(self, value: Any) -> tuple[pm.Array, pm.Array]:
        objects, anchor = self._objects(self._cells(value)), self.options.anchor
        if anchor is None:
            return objects, NOTHING
        kinds = objects[:, 0].tolist()
        if anchor in kinds:  # otherwise the agent is where it was last seen
            row = kinds.index(anchor)
            self._origin[1:3] = objects[row, 1:3]
            objects[row] = objects[0]
            objects = objects[1:]
        return objects - self._origin, self._origin[1:3].copy()


class Image:
    """Turns an image into a frame: bytes, laid out as (height, width, channels)."""

    def __init__(self, space: spaces.Space[Any], name: str, options: GymOptions) -> None:
        self._axis = _channel_axis(space, options)
        if self._axis is None and len(space.shape or ()) == 3:
            raise pm.PellmellError(
                f"environment: the image {name!r} has the shape {space.shape}, and so is not one "
                "frame of grey or RGB. Give single frames: the agent follows motion itself."
            )
        low, high = limits(space)
        self._black, self._white = low.min(), high.max()
        if not 0 < self._white - self._black < np.inf:
            raise pm.PellmellError(f"environment: the image {name!r} needs finite bounds")
        self.shape = self.read(low).shape

    def read(self, value: Any) -> pm.Array:
        pixels = np.asarray(value)
        pixels = pixels[..., None] if self._axis is None else np.moveaxis(pixels, self._axis, -1)
        if pixels.dtype != np.uint8 or self._white != _BYTE:
            pixels = (pixels - self._black) * (_BYTE / (self._white - self._black))
            pixels = np.rint(pixels).clip(0, _BYTE)
        return np.array(pixels[..., :3], np.uint8, order="C")


def _channel_axis(space: spaces.Space[Any], options: GymOptions) -> int | None:
    """Four channels first are a stack of frames, and four floats are a one-hot grid's."""
    if len(shape := space.shape or ()) != 3:
        return None
    if shape[2] in _GREY_OR_RGB and not options.channels_first:
        return 2
    if shape[0] in _GREY_OR_RGB:
        return 0
    return 2 if shape[2] == _RGBA and (is_whole(space) or options.image) else None


def is_image(space: spaces.Space[Any], options: GymOptions) -> bool:
    """Bytes, or floats over an image's range, of which the spec says nothing else."""
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3):
        return False
    if options.image is not None:
        return options.image
    as_objects = options.grid or options.background or options.own_row or options.objects
    if as_objects or options.anchor is not None or options.presence is not None:
        return False
    ranges = [(0, _BYTE)] if is_whole(space) else [(0, 1), (-1, 1), (0, _BYTE)]
    if (space.low.min(), space.high.max()) not in ranges:
        return False
    if len(space.shape) == 3:
        return _channel_axis(space, options) is not None
    return min(space.shape) >= (_LEAST_SIDE_IN_BYTES if is_whole(space) else _LEAST_SIDE_IN_FLOATS)
