"""Reading detections from a table, and writing them back with their tracks."""

import csv
import io
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_lab.data.cells import NUMBER, Cells
from pellmell_lab.data.table import Table, plain
from pellmell_lab.outputs import FORMULA, inert

MAX_KINDS = 1_000
_MOT_BOX = ("frame", "id", "left", "top", "width", "height")
_MOT_REST = {3: ("confidence", "class", "visibility"), 4: ("confidence", "x", "y", "z")}


class Detections(NamedTuple):
    """What a matcher may see, sorted by frame and then as an agent sorts a scene."""

    schema: pm.Schema
    objects: pm.Array  # (rows, fields)
    frames: pm.Array  # the distinct frames
    starts: pm.Array  # each frame's first row, then the number of rows
    order: pm.Array  # per sorted row, its row in the table

    def scene(self, index: int) -> pm.Array:
        return self.objects[self.starts[index] : self.starts[index + 1]]

    def frame_indices(self) -> pm.Array:
        return np.repeat(np.arange(len(self.frames)), np.diff(self.starts))


def mot_columns(count: int) -> Sequence[str]:
    """A MOTChallenge file has a box, then up to four columns that depend on the edition."""
    extra = max(count - len(_MOT_BOX), 0)
    return (*_MOT_BOX, *_MOT_REST.get(extra, _MOT_REST[4])[:extra])


def box_centres(cells: Cells, box: Sequence[int]) -> dict[str, pm.Array]:
    left, top, width, height = (cells.numbers(column, required=True) for column in box)
    return {"centre x": left + width / 2, "centre y": top + height / 2}


def arrange(
    cells: Cells, frame: int, positions: dict[str, pm.Array], kind: int | None
) -> Detections:
    frames = cells.numbers(frame, required=True)
    fields = [_position(name, values) for name, values in positions.items()]
    columns = list(positions.values())
    if kind is not None:
        words, codes = cells.words(kind, required=True)
        cells.refuse(codes >= MAX_KINDS, kind, f"there are more than {MAX_KINDS:,} kinds")
        fields.append(pm.Field(cells.table.names[kind], 0, len(words) - 1, "kind"))
        columns.append(codes)
    order = np.lexsort([*columns, frames])
    distinct, starts, sizes = np.unique(frames[order], return_index=True, return_counts=True)
    crowded = order[starts[sizes > pm.MAX_OBJECTS]]
    cells.refuse(crowded, frame, f"this frame is past the limit of {pm.MAX_OBJECTS:,} objects")
    objects = np.column_stack([column[order] for column in columns])
    schema = pm.Schema(fields, actions=1)
    return Detections(schema, objects, distinct, np.append(starts, len(order)), order)


def _position(name: str, values: pm.Array) -> pm.Field:
    low, high = values.min(), values.max()
    return pm.Field(name, low, high if high > low else low + 1, "position")


def identities(cells: Cells, column: int, detections: Detections) -> pm.Array:
    """Per sorted row, a code for its identity; -1 where the table has a blank or -1."""
    words, codes = cells.words(column, fold=False)
    if "-1" in words:
        codes[codes == words.index("-1")] = -1
    if codes.max() < 0:
        cells.refuse(codes < 0, column, "no row has an identity, so nothing can be scored")
    codes, frames = codes[detections.order], detections.frame_indices()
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


def write_tracks(
    path: str | os.PathLike[str], table: Table, tracks: pm.Array, decimal_comma: bool
) -> None:
    """The table's rows as comma-separated UTF-8, each with its track."""
    cells = [_safe_cell(table, column, decimal_comma) for column in range(len(table.names))]
    numbers = iter(tracks.tolist())
    with pm.atomic_write(path) as file:
        file.write(_csv([[*map(inert, table.names), track_column(table)]]))
        for rows in table.batches(*cells):
            file.write(_csv((*row, next(numbers)) for row in rows))


def _csv(rows: Any) -> bytes:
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
