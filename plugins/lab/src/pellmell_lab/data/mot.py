"""MOTChallenge's text files, read and written as TrackEval does."""

import os
from collections.abc import Sequence

import numpy as np

import pellmell as pm
from pellmell_lab.data.cells import Cells
from pellmell_lab.data.table import Table

BOX = ("left", "top", "width", "height")
_FIRST = ("frame", "id", *BOX)
_REST = {3: ("confidence", "class", "visibility"), 4: ("confidence", "x", "y", "z")}
_PEDESTRIAN, _NONE = 1, -1
_DISTRACTORS = (2, 7, 8, 12)  # a person on a vehicle, a static one, a likeness, a reflection


def columns(count: int) -> Sequence[str]:
    """A row has a box, then up to four columns that depend on the edition."""
    extra = max(count - len(_FIRST), 0)
    return (*_FIRST, *_REST.get(extra, _REST[4])[:extra])


def numbers(table: Table) -> list[int]:
    """The columns that this module reads."""
    found = map(table.find, (*_FIRST, "confidence", "class"))
    return [column for column in found if column is not None]


def _column(cells: Cells, name: str, otherwise: float) -> pm.Array:
    column = cells.table.find(name)
    absent = np.full(len(cells.table.lines), float(otherwise))
    return absent if column is None else cells.numbers(column, required=True)


def counted(cells: Cells) -> pm.Array:
    """Per row, False if it is an annotation that is marked 0 or is not of a pedestrian."""
    walks = np.isin(_column(cells, "class", _NONE), (_PEDESTRIAN, _NONE))
    kept: pm.Array = (_column(cells, "id", _NONE) < 0) | (
        walks & (_column(cells, "confidence", 1) != 0)
    )
    if not kept.any():
        raise pm.PellmellError(
            f"{cells.table.name} has only rows that MOTChallenge ignores: those whose seventh "
            "column is 0, or whose class is not 1"
        )
    return kept


def distracting(cells: Cells) -> pm.Array:
    """Per row of a ground truth, whether a box that finds it counts as neither right nor wrong."""
    return np.isin(_column(cells, "class", _NONE), _DISTRACTORS)


def write(path: str | os.PathLike[str], cells: Cells, tracks: pm.Array) -> None:
    """A row for each tracked box, in order of frame: no header, and the track in column 2."""
    frames, *box = (cells.numbers(cells.table.index(name)) for name in ("frame", *BOX))
    rows = np.column_stack([frames, tracks, *box, _column(cells, "confidence", 1)])
    rows = rows[np.lexsort([tracks, frames])]
    with pm.atomic_write(path) as file:
        np.savetxt(file, rows[rows[:, 1] > 0], "%.15g,%d,%.15g,%.15g,%.15g,%.15g,%.15g,-1,-1,-1")
