"""The compiled loops that find the patches of a picture that differ from its background.

A picture is (height, width * channels) bytes. Two colours are alike if no channel differs by more
than the tolerance.
"""

from typing import Annotated

import numpy as np

import pellmell as pm
from pellmell import jit

Picture = Annotated[pm.Array, jit.Layout(np.uint8, 2)]
Pictures = Annotated[pm.Array, jit.Layout(np.uint8, 3)]

MOST_CHANNELS = 4
PATCH = np.dtype(
    [(name, np.int64) for name in ("left", "right", "top", "bottom", "area", "parent")]
    + [("colour", np.int64, MOST_CHANNELS)]  # summed over the area
)
Patches = Annotated[pm.Array, jit.Layout(PATCH, 1)]
_GAP = 1  # pixels that may lie between two runs of one patch


@jit.inline
def differ(one: pm.Array, other: pm.Array, row: int, start: int, stop: int, tolerance: int) -> bool:
    largest = np.uint8(0)
    for at in range(np.uint64(start), np.uint64(stop)):
        largest = max(
            largest, np.uint8(max(one[row, at], other[row, at]) - min(one[row, at], other[row, at]))
        )
    return bool(largest > tolerance)


@jit.inline
def _alike(runs: pm.Array, one: int, other: int, channels: int, tolerance: int) -> bool:
    alike = True
    for channel in range(channels):
        gap = (
            runs[one].colour[channel] * runs[other].area
            - runs[other].colour[channel] * runs[one].area
        )
        alike &= abs(gap) <= tolerance * runs[one].area * runs[other].area
    return alike


@jit.inline
def _root(runs: pm.Array, run: int) -> int:
    while runs[run].parent != run:
        runs[run].parent = runs[runs[run].parent].parent
        run = runs[run].parent
    return run


@jit.inline
def _merge(runs: pm.Array, into: int, other: int) -> None:
    whole, part = runs[into], runs[other]
    whole.left, whole.right = min(whole.left, part.left), max(whole.right, part.right)
    whole.bottom, whole.area = max(whole.bottom, part.bottom), whole.area + part.area
    for channel in range(MOST_CHANNELS):
        whole.colour[channel] += part.colour[channel]


@jit.inner
def _find_runs(
    pictures: pm.Array,
    background: pm.Array,
    y: int,
    channels: int,
    tolerance: int,
    runs: pm.Array,
    count: int,
) -> int:
    """Append the runs of like pixels in one row. Where pictures differ, the newest wins."""
    width, first = background.shape[1] // channels, count
    shown = np.full(width, -1, np.int8)
    for exposure in range(len(pictures)):
        for channel in range(channels):
            for x in range(np.uint64(width)):
                at = x * np.uint64(channels) + np.uint64(channel)
                gap = abs(np.int16(pictures[exposure, y, at]) - np.int16(background[y, at]))
                shown[x] = exposure if gap > tolerance else shown[x]
    for x in range(width):
        if shown[x] < 0 or count == len(runs):
            continue
        run = runs[count]
        run.left, run.right, run.top, run.bottom, run.area, run.parent = x, x, y, y, 1, count
        for channel in range(MOST_CHANNELS):
            run.colour[channel] = (
                pictures[shown[x], y, x * channels + channel] if channel < channels else 0
            )
        if (
            count > first
            and runs[count - 1].right == x - 1
            and _alike(runs, count - 1, count, channels, tolerance)
        ):
            _merge(runs, count - 1, count)
        else:
            count += 1
    return count


@jit.entry
def find(
    pictures: Pictures, background: Picture, channels: int, tolerance: int, runs: Patches
) -> int:
    """Put the connected patches at the front of `runs`. Returns how many there are."""
    starts, count = np.zeros(len(background) + 1, np.int64), 0
    busy = np.zeros(len(background), np.bool_)
    for picture in pictures:
        for y in range(len(background)):
            busy[y] |= differ(picture, background, y, 0, background.shape[1], tolerance)
    for y in range(len(background)):
        if busy[y]:
            count = _find_runs(pictures, background, y, channels, tolerance, runs, count)
        starts[y + 1] = count
        for row in range(max(y - _GAP - 1, 0), y + 1):
            nearest = starts[row]
            for run in range(starts[y], count):
                while nearest < starts[row + 1] and runs[nearest].right < runs[run].left - _GAP - 1:
                    nearest += 1
                for other in range(nearest, min(starts[row + 1], run)):
                    if runs[other].left > runs[run].right + _GAP + 1:
                        break
                    if _alike(runs, run, other, channels, tolerance):
                        one, another = _root(runs, run), _root(runs, other)
                        runs[max(one, another)].parent = min(one, another)
    for run in range(count):
        if _root(runs, run) != run:
            _merge(runs, _root(runs, run), run)
    patches = 0
    for run in range(count):
        if runs[run].parent == run:
            runs[patches], patches = runs[run], patches + 1
    return patches


@jit.entry
def describe(
    patches: Patches,
    palette: jit.Floats2,
    known: int,
    tolerance: int,
    learn: bool,
    objects: jit.Floats2,
) -> int:
    """Fill in (colour, x, y, width, height). Returns how many of the palette's colours are in use.

    A new colour joins the palette while it learns and there is room. Else it gets the last kind.
    """
    for row, patch in enumerate(patches):
        kind, least = len(palette), tolerance + 0.5
        for colour in range(known):
            distance = 0.0
            for channel in range(palette.shape[1]):
                distance = max(
                    distance, abs(patch.colour[channel] / patch.area - palette[colour, channel])
                )
            if distance < least:
                kind, least = colour, distance
        if kind == len(palette) and learn and known < len(palette):
            for channel in range(palette.shape[1]):
                palette[known, channel] = patch.colour[channel] / patch.area
            kind, known = known, known + 1
        objects[row, 0] = kind
        objects[row, 1] = (patch.left + patch.right) / 2
        objects[row, 2] = (patch.top + patch.bottom) / 2
        objects[row, 3] = patch.right - patch.left + 1
        objects[row, 4] = patch.bottom - patch.top + 1
    return known
