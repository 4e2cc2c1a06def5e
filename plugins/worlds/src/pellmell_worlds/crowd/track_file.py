"""Reading a file of people's tracks: a row for each person in each frame."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pellmell as pm

COLUMNS = ("frame", "id", "x", "y")
MAX_BYTES = 64 * 2**20
_SEPARATORS = ("\t", ";", ",", " ")
_HEADER_WITHIN = 20  # lines
_LARGEST = 1e15


class Tracks(NamedTuple):
    """Rows in the order of their frames."""

    frames: pm.Array  # counted from 0, in the file's usual step
    identities: pm.Array
    places: pm.Array


def read_tracks(path: str, columns: Sequence[str] = ()) -> Tracks:
    """Read a table with a header, or one whose `columns` are given. Other columns are ignored."""
    lines = _lines(path)
    separator, names, first = _layout(path, lines, [name.casefold() for name in columns])
    wanted = [names.index(name) for name in COLUMNS]
    rows = []
    for number, line in enumerate(lines[first:], first + 1):
        if any(cells := _cells(line, separator)):
            cells += [""] * len(names)
            rows.append([_number(cells[at], f"{path}, line {number}", names[at]) for at in wanted])
    stamps, identities, x, y = np.array(rows).reshape(-1, len(COLUMNS)).T
    distinct, frame_of_row = np.unique(stamps, return_inverse=True)
    if len(distinct) < 2:
        raise pm.PellmellError(f"{path} has fewer than two frames")
    if len(np.unique(stamps + 1j * identities)) < len(stamps):
        raise pm.PellmellError(f"{path} has the same id twice in one frame")
    gaps = np.diff(distinct)
    steps = np.round(gaps / np.median(gaps)).clip(1, 2**31).astype(np.int64)
    frames = np.append(0, steps.cumsum())[frame_of_row]
    order = np.lexsort([identities, frames])
    return Tracks(frames[order], identities[order], (x + 1j * y)[order])


def _lines(path: str) -> list[str]:
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_BYTES:
            raise pm.PellmellError(f"{path} is not a file of at most {MAX_BYTES // 2**20} MiB")
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise pm.PellmellError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise pm.PellmellError(f"{path} is not UTF-8 text: save it as that") from None
    return text.splitlines()


def _layout(path: str, lines: list[str], given: list[str]) -> tuple[str, list[str], int]:
    """The separator, the columns' names and the index of the first line of data."""
    if given and not set(COLUMNS) <= set(given):
        raise pm.PellmellError(f"environment.columns must include {', '.join(COLUMNS)}")
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            cells = [cell.casefold() for cell in _cells(line, separator)]
            if set(COLUMNS) <= set(cells):
                return separator, cells, index + 1
            if given and len(cells) >= len(given) and any(cells):
                return separator, given, index
    raise pm.PellmellError(
        f"{path} has no header with the columns {', '.join(COLUMNS)}. "
        "Add one, or name its columns in order in environment.columns."
    )


def _cells(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()].strip(" ")
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _number(cell: str, place: str, name: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = np.nan
    if not abs(value) <= _LARGEST:
        raise pm.PellmellError(f"{place}: {name} must be a number, not {cell[:40]!r}")
    return value
