"""Reading detections from a table, and writing them back with their tracks."""

import csv
import io
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_lab.data.cells import NUMBER, Cells
from pellmell_lab.data.table import Table, plain
from pellmell_lab.outputs import FORMULA, inert

MAX_KINDS = 1_000
CENTRE, SIZE, CONFIDENCE = ("centre x", "centre y"), ("width", "height"), "detector's confidence"
_LARGEST = 1e14  # so that a box's centre is within the core's limit too


class Layout(NamedTuple):
    """Which of a table's columns hold what. It has a `frame`, a `time` or both."""

    frame: int | None
    time: int | None
    place: list[int]  # a point's coordinates, or a box's left, top, width and height
    boxes: bool
    kind: int | None = None
    confidence: int | None = None

    @property
    def numbers(self) -> list[int]:
        named = self.frame, self.time, *self.place, self.confidence
        return [column for column in named if column is not None]


class Detections(NamedTuple):
    """What a matcher may see, sorted by frame and then as an agent sorts a scene.

    An object starts with its position. A box is its centre, and then its width and height.
    """

    schema: pm.Schema
    objects: pm.Array  # (rows, fields)
    frames: pm.Array  # the distinct frames
    starts: pm.Array  # each frame's first row, then the number of rows
    order: pm.Array  # per sorted row, its row in the table
    times: pm.Array | None  # per frame
    boxes: bool

    def scene(self, index: int) -> pm.Array:
        return self.objects[self.starts[index] : self.starts[index + 1]]

    def frame_indices(self) -> pm.Array:
        return np.repeat(np.arange(len(self.frames)), np.diff(self.starts))


def arrange(cells: Cells, layout: Layout, wanted: pm.Array) -> Detections:
    """The detections in the `wanted` rows of a table."""
    fields, columns = zip(*_fields(cells, layout, wanted), strict=True)
    frames = cells.numbers(layout.numbers[0], required=True)
    order = np.lexsort([*columns, frames])
    order = order[wanted[order]]
    distinct, starts, sizes = np.unique(frames[order], return_index=True, return_counts=True)
    problem = f"this frame is past the limit of {pm.MAX_OBJECTS:,} objects"
    cells.refuse(order[starts[sizes > pm.MAX_OBJECTS]], layout.numbers[0], problem)
    times = None
    if layout.time is not None:
        times = np.minimum.reduceat(cells.numbers(layout.time, required=True)[order], starts)
        problem = "{cell} is no later than the time of the frame before"
        cells.refuse(order[starts[1:][np.diff(times) <= 0]], layout.time, problem)
    objects = np.column_stack([column[order] for column in columns])
    schema, starts = pm.Schema(fields, actions=1), np.append(starts, len(order))
    return Detections(schema, objects, distinct, starts, order, times, layout.boxes)


def _fields(cells: Cells, layout: Layout, wanted: pm.Array) -> list[tuple[pm.Field, pm.Array]]:
    """Each field of an object, with its value in every row of the table."""
    place = [cells.numbers(column, required=True) for column in layout.place]
    for column, values in zip(layout.place, place, strict=True):
        cells.refuse(np.abs(values) > _LARGEST, column, f"{{cell}} is not within ±{_LARGEST:g}")
    if layout.boxes:
        fields = [_bounded(CENTRE[at], "position", place[at] + place[2 + at] / 2) for at in (0, 1)]
        for name, column, sizes in zip(SIZE, layout.place[2:], place[2:], strict=True):
            cells.refuse(wanted & (sizes <= 0), column, "{cell} leaves the box with no area")
            fields.append(_bounded(name, "attribute", sizes))
    else:
        names = [cells.table.names[column] for column in layout.place]
        fields = [_bounded(name, "position", at) for name, at in zip(names, place, strict=True)]
    if layout.kind is not None:
        words, codes = cells.words(layout.kind, required=True)
        cells.refuse(codes >= MAX_KINDS, layout.kind, f"there are more than {MAX_KINDS:,} kinds")
        fields.append((pm.Field(cells.table.names[layout.kind], 0, len(words) - 1, "kind"), codes))
    if layout.confidence is not None:
        scores = cells.numbers(layout.confidence, required=True)
        if np.ptp(scores[wanted]):
            fields.append((pm.Field(CONFIDENCE, 0, 1), _chances(scores)))
    return fields


def _bounded(name: str, role: pm.Role, values: pm.Array) -> tuple[pm.Field, pm.Array]:
    low, high = values.min(), values.max()
    return pm.Field(name, low, high if high > low else low + 1, role), values


def _chances(scores: pm.Array) -> pm.Array:
    """Scores from 0 to 1 as they are. Any others become their ranks."""
    if 0 <= scores.min() <= scores.max() <= 1:
        return scores
    chances: pm.Array = np.searchsorted(np.sort(scores), scores, "right") / len(scores)
    return chances


def identities(cells: Cells, column: int, detections: Detections) -> pm.Array:
    """Per sorted row, a code for its identity; -1 where the table has a blank or -1."""
    words, codes = cells.words(column, fold=False)
    if "-1" in words:
        codes[codes == words.index("-1")] = -1
    codes, frames = codes[detections.order], detections.frame_indices()
    if codes.max() < 0:
        cells.refuse(detections.order, column, "no row has an identity, so nothing can be scored")
    by_identity = np.argsort(codes, kind="stable")
    earlier, later = by_identity[:-1], by_identity[1:]
    twice = (codes[later] >= 0) & (codes[later] == codes[earlier])
    twice &= frames[later] == frames[earlier]
    rows = np.maximum(detections.order[earlier[twice]], detections.order[later[twice]])
    cells.refuse(rows, column, "this identity is already in this frame")
    return codes


def track_column(table: Table) -> str:
    """`track`, or `track_2` and so on if the table has such a column already."""
    names = itertools.chain(["track"], (f"track_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in map(plain, table.names))


def write_tracks(path: str | os.PathLike[str], cells: Cells, tracks: pm.Array) -> None:
    """The table's rows as comma-separated UTF-8, each with its track."""
    table, numbers = cells.table, iter(tracks.tolist())
    safe = [_safe_cell(table, column, cells.decimal_comma) for column in range(len(table.names))]
    with pm.atomic_write(path) as file:
        file.write(_csv([[*map(inert, table.names), track_column(table)]]))
        for rows in table.batches(*safe):
            file.write(_csv((*row, next(numbers)) for row in rows))


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _safe_cell(table: Table, column: int, decimal_comma: bool) -> str:
    """SQL for a cell with a decimal point, or with a ' if a spreadsheet would run it."""
    cell = f"c{column}"
    number = f"regexp_full_match({cell}, '{NUMBER.pattern}')"
    if decimal_comma and table.select(f"bool_and({number} OR NOT contains({cell}, ','))")[0][0]:
        cell = f"replace({cell}, ',', '.')"
    formula = f"regexp_matches({cell}, '{FORMULA}') AND NOT {number}"
    return f"if({formula}, chr(39) || {cell}, {cell})"
