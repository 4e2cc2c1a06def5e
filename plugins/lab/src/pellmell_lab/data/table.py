"""A table of text that remembers each row's line, held in a private DuckDB database."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import duckdb

import pellmell as pm

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000

Naming: TypeAlias = Callable[[int], Sequence[str]]  # from a number of columns to their names


class Database:
    """A DuckDB that reaches one temporary folder: no other file, no URL and no extension.

    Users' paths, names and cells are never part of its SQL.
    """

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pellmell-"))
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": "400MB",  # the rest of a large table waits in the folder
                "temp_directory": str(self.folder / "spill"),
                "threads": 1,
            }
        )
        weakref.finalize(self, _discard, self.connection, self.folder)
        self.connection.execute("SET allowed_directories = [?]", [str(self.folder)])
        self.connection.execute(
            "SET enable_progress_bar = false; SET enable_external_access = false; "
            "SET lock_configuration = true"
        )

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def arrays(self, query: str, *parameters: object) -> list[Any]:
        return list(self.connection.execute(query, parameters).fetchnumpy().values())


def _discard(connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)


def check_size(name: str, rows: int, columns: int) -> None:
    sizes = (rows, MAX_ROWS), (columns, MAX_COLUMNS), (rows * columns, MAX_CELLS)
    for what, (size, limit) in zip(("rows", "columns", "cells"), sizes, strict=True):
        if size > limit:
            raise pm.PellmellError(f"{name} has {size:,} {what}, past the limit of {limit:,}")


def plain(name: str) -> str:
    """A name without what people vary: letter case, stray spaces, and what joins its words."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@attrs.frozen(eq=False)
class Table:
    """Column i is `c{i}` of the database's table `cells`. Cells are trimmed, and '' if blank."""

    name: str
    names: Sequence[str]
    lines: pm.Array  # per row, its line in a file or its index in memory
    database: Database
    separator: str = ""  # none unless it is a file

    def find(self, *names: str) -> int | None:
        """The column of the first of these names that the table has."""
        for name in names:
            found = [index for index, own in enumerate(self.names) if own == name]
            found = found or [i for i, own in enumerate(self.names) if plain(own) == plain(name)]
            if len(found) > 1:
                raise pm.PellmellError(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both named "
                    f"{name!r}. Rename one."
                )
            if found:
                return found[0]
        return None

    def index(self, *names: str) -> int:
        if (found := self.find(*names)) is None:
            advice = pm.suggest(names[0], self.names[:30])
            raise pm.PellmellError(f"{self.name} has no column {names[0]!r}. {advice}")
        return found

    def select(self, *expressions: str) -> list[Any]:
        """An array for each SQL expression, in the order of the rows."""
        named = ", ".join(f"{text} AS a{at}" for at, text in enumerate(expressions))
        return self.database.arrays(f"SELECT {named} FROM cells")

    def batches(self, *expressions: str) -> Iterator[list[tuple[Any, ...]]]:
        """The same as rows, a few thousand at a time."""
        result = self.database.connection.execute(f"SELECT {', '.join(expressions)} FROM cells")
        while batch := result.fetchmany(4096):
            yield batch

    def cell(self, row: int, column: int) -> str:
        return str(self.database.rows(f"SELECT c{column} FROM cells LIMIT 1 OFFSET ?", row)[0][0])

    def place(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def fault(self, row: int, column: int, problem: str) -> pm.PellmellError:
        return pm.PellmellError(
            f"{self.name}, {self.place(row)}, column {self.names[column]!r}: {problem}"
        )

    def refuse(self, wrong: pm.Array, column: int, problem: str) -> None:
        """Raise for the first row that is `wrong`: a mask over all rows, or their indices.

        A `{cell}` in the problem stands for what the row has there.
        """
        rows = wrong.nonzero()[0] if wrong.dtype == bool else wrong
        if len(rows):
            row = int(rows.min())
            shown = repr(self.cell(row, column)[:40])
            raise self.fault(row, column, problem.replace("{cell}", shown))
