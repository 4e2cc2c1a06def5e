"""Frames to objects, by colour and by difference from the background."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

import pellmell as pm
from pellmell_vision import background, labelling

_COLOURS = 255
_MOST_RUNS = 100_000
_EAGER_FRAMES, _VOTE_EVERY = 2000, 8  # the background is updated at every frame only at first
_NOISE_FRAMES = 4
_TOLERANCE = 2.4  # times the 90th percentile of the noise's differences: about 5 deviations


class Patches(pm.Sensor):
    """Take each connected patch of one colour that differs from the background as an object.

    The background is each pixel's usual colour. An object is (colour, x, y, width, height), in
    pixels, where the colour is a number from a palette that grows as colours are met. Noise is
    measured on the first few frames, and colours within it count as one. A frame may be several
    exposures, which are overlaid against flicker.
    """

    @pm.options
    class Options:
        most: int = pm.option(
            150,
            "The most objects in a frame; the largest are kept.",
            at_least=1,
            at_most=pm.MAX_OBJECTS,
            examples=(3,),
        )

    options: Options
    remembers = ("background", "votes", "palette", "colours", "frames", "tolerance")

    def setup(self) -> None:
        shape = self.schema.frame
        if not 2 <= len(shape) <= 4 or (len(shape) > 2 and shape[-1] > labelling.MOST_CHANNELS):
            raise pm.MisfitError(
                f"a frame must be (height, width) or (height, width, channels), not {shape}"
            )
        self._height, self._width, self._channels = (*shape, 1) if len(shape) == 2 else shape[-3:]
        self.background = np.zeros((self._height, self._width * self._channels), np.uint8)
        self.votes = np.zeros((self._height, self._width), np.int16)
        self.palette, self.colours = np.zeros((_COLOURS, self._channels)), 0
        self.frames = self.tolerance = 0
        self._border = pm.Border(self.schema)
        self._runs = np.zeros(min(self.votes.size + 1, _MOST_RUNS), labelling.PATCH)  # scratch

    @property
    def fields(self) -> Sequence[pm.Field]:
        return (
            pm.Field("colour", 0, _COLOURS, "kind"),
            pm.Field("x", 0, self._width, "position"),
            pm.Field("y", 0, self._height, "position"),
            pm.Field("width", 1, self._width, integer=True),
            pm.Field("height", 1, self._height, integer=True),
        )

    def check(self) -> None:
        self.require(self.colours in range(_COLOURS + 1), "colours")
        self.require(self.tolerance in range(256) and self.frames >= 0, "tolerance or frames")
        self.require((self.votes >= 0).all(), "votes")

    @classmethod
    def like(cls, frame: pm.Array, **options: Any) -> Self:
        """A sensor of its own, for frames of this one's shape."""
        return cls.create(pm.Schema(actions=1, frame=np.shape(frame)), **options)

    def see(self, frame: pm.Array, learn: bool = True) -> pm.Array:
        pictures = self._border.frame(frame).reshape(-1, *self.background.shape)
        if learn:
            self._learn(pictures[-1])
        found = self._runs[
            : labelling.find(pictures, self.background, self._channels, self.tolerance, self._runs)
        ]
        if self.tolerance:  # a lone pixel is then likelier to be noise
            found = found[found["area"] > 1]
        if len(found) > self.options.most:
            found = found[np.argsort(-found["area"], kind="stable")[: self.options.most]]
        objects = np.empty((len(found), 5))
        self.colours = labelling.describe(
            found, self.palette, self.colours, self.tolerance, learn, objects
        )
        return objects

    def _learn(self, picture: pm.Array) -> None:
        if self.frames < _NOISE_FRAMES:
            self._measure_noise(picture)
        if self.frames < _EAGER_FRAMES or self.frames % _VOTE_EVERY == 0:
            background.vote(picture, self.background, self.votes, self.tolerance)
        self.frames += 1

    def _measure_noise(self, picture: pm.Array) -> None:
        """Noise makes most pixels differ both from their neighbours and from their own past."""
        levels = picture.astype(np.int16)
        others: list[pm.Array] = [np.roll(levels, self._channels, axis=1)]
        others += [self.background] if self.frames else []
        spreads = [np.quantile(np.abs(levels - other), [0.6, 0.9]) for other in others]
        typical, large = np.min(spreads, axis=0)
        tolerance = min(math.ceil(_TOLERANCE * large), 127) if typical else 0
        self.tolerance = min(self.tolerance, tolerance) if self.frames else tolerance
