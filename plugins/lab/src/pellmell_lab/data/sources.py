"""Opening a file, a data frame, a dict of columns or an array as a table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pellmell as pm
from pellmell_lab.data.table import Database, Naming, Table, check_size
from pellmell_lab.data.text_file import read_file


def open_table(
    source: Any,
    wanted: Sequence[str],
    columns: Sequence[str] | str | Naming | None = None,
    separator: str | None = None,
) -> Table:
    """A file's header is found by the `wanted` names. `columns` stands in for a header."""
    naming = columns if columns is None or callable(columns) else lambda _: listed(columns)
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), wanted, naming, separator)
    names, arrays = _columns(source)
    names = naming(len(arrays)) if naming else names
    if len(names) != len(arrays):
        raise pm.PellmellError(f"columns= must name {len(arrays)} columns, not {len(names)}")
    shapes = {array.shape for array in arrays}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1 or not shape[0]:
        raise pm.PellmellError("the table's columns must be flat, of one length and not empty")
    check_size("the table", shape[0], len(arrays))
    database = Database()
    database.connection.register("given", {f"c{at}": _plain(a) for at, a in enumerate(arrays)})
    database.rows("CREATE TABLE cells AS SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM given")
    database.connection.unregister("given")
    return Table("the table", [str(name).strip() for name in names], np.arange(shape[0]), database)


def listed(names: Sequence[str] | str) -> list[str]:
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]


def _columns(source: Any) -> tuple[Sequence[Any], list[pm.Array]]:
    """The source's own names, if it has any, and its columns."""
    names = source if isinstance(source, Mapping) else getattr(source, "columns", None)
    if names is None:
        names = getattr(getattr(source, "dtype", None), "names", None)
    if names is not None:
        return list(names), [_array(source[name]) for name in names]
    if (rows := _array(source)).ndim != 2:
        raise pm.PellmellError(
            "a table is a path, a data frame, a dict of columns, or rows of one length; "
            f"this {type(source).__name__} has shape {rows.shape}"
        )
    return (), list(rows.T)


def _array(values: Any) -> pm.Array:
    return np.asarray(values, None if hasattr(values, "dtype") else object)


def _plain(column: pm.Array) -> pm.Array:
    """Numbers as they are, and anything else as text."""
    if column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, float if column.dtype.kind in "bf" else None)
    return np.array([_text(value) for value in column.tolist()], object)


def _text(value: object) -> str:
    text = str(int(value) if isinstance(value, bool | np.bool_) else value).strip()
    return "" if text in ("nan", "None", "<NA>") and not isinstance(value, str) else text
