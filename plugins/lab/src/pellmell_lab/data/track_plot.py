"""A picture of the tracks."""

import math
import os

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import pellmell as pm
from pellmell_lab.data.matching import Linking, Matched
from pellmell_lab.outputs import picture_format

MAX_POINTS = 20_000  # more would be a blot


def plot_tracks(matched: Matched, path: str | os.PathLike[str]) -> None:
    """A panel for each variant: the first two positions, or the only one against the frame."""
    format, count = picture_format(path), len(matched.variants)
    across = min(count, 3)
    down = math.ceil(count / across)
    with rc_context({"text.parse_math": False}):  # a column's name is plain text
        figure = Figure(figsize=(5 * across, 4.5 * down), layout="constrained")
        for number, variant in enumerate(matched.variants, 1):
            _panel(figure.add_subplot(down, across, number), matched, variant)
        with pm.atomic_write(path) as file:
            figure.savefig(file, format=format, dpi=100)


def _panel(axes: Axes, matched: Matched, variant: Linking) -> None:
    found = matched.detections
    names = [field.name for field in found.schema.objects if field.role == "position"][:2]
    points = found.objects[:MAX_POINTS, : len(names)]
    if len(names) == 1:
        frames = found.frames[found.frame_indices()[:MAX_POINTS]]
        names, points = ["frame", *names], np.column_stack([frames, points])
    else:
        axes.set_aspect("equal", adjustable="datalim")
    tracks = variant.tracks[found.order[:MAX_POINTS]]
    order = np.argsort(tracks, kind="stable")[np.count_nonzero(tracks < 0) :]
    if found.boxes:
        axes.invert_yaxis()  # as in the image
    numbers, starts = np.unique(tracks[order], return_index=True)
    colours = colormaps["tab10"](numbers % 10)
    paths = np.split(points[order], starts[1:])
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=0.8))
    x, y = points[order[starts]].T
    axes.scatter(x, y, s=6, c=colours)
    title = ", ".join(f"{key}={value}" for key, value in variant.varied.items())
    shown = f" in the first {MAX_POINTS:,} detections" if len(found.order) > MAX_POINTS else ""
    title = f"{title or variant.matcher['name']}\n{len(numbers):,} tracks{shown}, each from its dot"
    axes.set_title(title, fontsize=10)
    axes.set(xlabel=names[0], ylabel=names[1])
