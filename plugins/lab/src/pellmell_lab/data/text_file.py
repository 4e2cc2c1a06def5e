"""Reading a delimited text file. DuckDB finds the separator and splits the rows.

It is given a UTF-8 copy under a name of ours: it would take the user's for a glob or a URL.
"""

import io
import itertools
import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import charset_normalizer
import duckdb
import numpy as np

import pellmell as pm
from pellmell_lab.data.table import Database, Naming, Table, check_size, plain

MAX_FILE_BYTES = 2**30
_HEAD = 100  # the header is within this many rows of the top
_DECIMAL_COMMA = re.compile(r"(?<![^;|\s])(?!^\d+,\d+$)(-?\d+),(?=\d+(?![\d,.]))", re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_JSON = re.compile(r'\s*(\[\s*[\[{]|\{\s*"[^"]*"\s*:)')
_FOREIGN = re.compile(r"[^\x00-\x7f]{3}")  # a run that no Western word has
_ACCENTED = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")
_SPACES = " \t\N{NO-BREAK SPACE}"
_DIALECT = "header = false, quote = '\"', escape = '\"', comment = '', null_padding = true"


def read_file(
    path: Path, wanted: Sequence[str], naming: Naming | None, separator: str | None
) -> Table:
    """The table under the first row that holds the most of the `wanted` names.

    With a `naming` the file has no header, but may start with lines that begin with #.
    """
    database, text = Database(), _open_text(path)
    head = list(itertools.islice(filter(str.strip, text), _HEAD))
    if not head:
        raise pm.PellmellError(f"{path} is empty")
    if _JSON.match("".join(head[:2])):
        raise pm.PellmellError(f"{path} is JSON: save it as CSV, with a row for each object")
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    separator = separator or _sniff(database, path, head, () if naming else wanted)
    if len(separator) != 1 or separator in '"\r\n':
        raise pm.PellmellError(f"the separator is one character, tab or space, not {separator!r}")
    text.seek(0)
    table = _load(database, path, text, separator)
    rows = database.rows("FROM cells LIMIT ?", _HEAD)
    top = [[cell for cell in row if cell is not None] for row in rows]
    if not naming:
        return _body(table, *_header(table, top, wanted))
    above = len(list(itertools.takewhile(lambda row: row[0].startswith("#"), top)))
    return _body(table, above, naming(max(map(_filled, top[above:]), default=0)))


def _open_text(path: Path) -> io.TextIOWrapper:
    """The file is read once, so it may be a pipe."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(size or MAX_FILE_BYTES + 1) if size <= MAX_FILE_BYTES else b""
    except OSError as error:
        raise pm.PellmellError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise pm.PellmellError(f"{path} is past the limit of {MAX_FILE_BYTES >> 30} GiB: split it")
    check_size(str(path), data.count(b"\n") - 1, 1)
    possible = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    )
    # Most bytes are valid Windows-1252, so that is the last resort.
    found = min(possible, key=lambda match: match.encoding == "cp1252", default=None)
    if found is None or "\0" in str(found):
        raise pm.PellmellError(f"{path} is not text in a known encoding: save it as CSV, in UTF-8")
    if found.encoding == "cp1252":
        _question_windows_1252(path, str(found))
    encoding = "utf_8_sig" if found.encoding == "utf_8" else found.encoding
    return io.TextIOWrapper(io.BytesIO(data), encoding)


def _question_windows_1252(path: Path, text: str) -> None:
    """Other code pages pass for it too, so refuse what is plainly garbled and show the rest."""
    if found := _FOREIGN.search(text) or _ACCENTED.search(text):
        line = text.count("\n", 0, found.start()) + 1
        reading = f"{path} is not UTF-8. Read as Windows-1252, line {line} has {found[0]!r}"
        if found.re is _FOREIGN:
            raise pm.PellmellError(f"{reading}, so it has another encoding: save it in UTF-8")
        logging.getLogger("pellmell").warning("%s. If that is wrong, save it in UTF-8.", reading)


def _sniff(database: Database, path: Path, head: list[str], wanted: Sequence[str]) -> str:
    """The separator; spaces if DuckDB sees a single column.

    A title or a decimal comma would mislead it, so it sees only the line that names the most
    columns, or else the last few with decimal points.
    """
    words = set(re.findall(r"[^\W_]+", " ".join(wanted).casefold()))
    hits = [len(words.intersection(re.findall(r"[^\W_]+", line.casefold()))) for line in head]
    lines = [line for line, count in zip(head, hits, strict=True) if count == max(hits)]
    sample = database.folder / "sample.csv"
    shown = "".join(lines[-1:] if max(hits) else lines[len(lines) // 2 :])
    unquoted = _QUOTED.sub("text", shown).replace('"', "")
    sample.write_text(_DECIMAL_COMMA.sub(r"\1.", unquoted), "utf-8")
    query = f"SELECT Delimiter, len(Columns) FROM sniff_csv(?, all_varchar = true, {_DIALECT})"
    try:
        [(separator, width)] = database.rows(query, str(sample))
    except duckdb.Error:
        raise pm.PellmellError(f"cannot tell what separates the columns of {path}") from None
    return str(separator) if width > 1 else " "


def _load(database: Database, path: Path, text: Iterable[str], separator: str) -> Table:
    """Every row that is not an empty line, in unnamed columns. A short row ends in NULLs."""
    copy = database.folder / "copy.csv"
    try:
        filled, width = _write_copy(copy, text, separator)
    except OSError as error:
        raise pm.PellmellError(f"cannot copy {path} to {copy.parent}: {error.strerror}") from None
    check_size(str(path), len(filled) - 1, width)
    names = [f"c{at}" for at in range(width)]
    query = (
        "CREATE TABLE cells AS SELECT trim(COLUMNS(*), ?) FROM read_csv(?, delim = ?, "
        "columns = ?, auto_detect = false, parallel = false, nullstr = E'\\n', "
        f"allow_quoted_nulls = false, buffer_size = 4_000_000, {_DIALECT})"
    )
    try:
        database.rows(query, _SPACES, str(copy), separator, dict.fromkeys(names, "VARCHAR"))
    except duckdb.Error as error:
        found = re.search(r"Line: (\d+)", str(error))
        reason = next(iter(re.findall(r"Value with .*|Maximum line .*?\.", str(error))), error)
        where = f", line {found[1]}" if found else ""
        raise pm.PellmellError(f"{path}{where}: check its quotes. {reason}") from None
    copy.unlink()
    table = Table(str(path), names, filled, database, separator)
    return attrs.evolve(table, lines=_first_lines(table))


def _write_copy(copy: Path, text: Iterable[str], separator: str) -> tuple[pm.Array, int]:
    """Returns the numbers of the lines that are not empty, and the most cells that one can have."""
    if separator == " ":
        text = (" ".join(line.split()) + "\n" for line in text)
    filled, most = bytearray(), 0
    with copy.open("w", encoding="utf-8", newline="") as file:
        for line in text:
            file.write(line)
            filled.append(line != "\n")
            most = max(most, line.count(separator))
    return np.flatnonzero(filled) + 1, most + 1


def _first_lines(table: Table) -> pm.Array:
    """The line on which each row starts, given that a quoted cell may take several."""
    row = f"concat_ws('\"', {', '.join(table.names)}, '')"
    [breaks] = table.select(f"if({row} LIKE E'%\\n%', len(regexp_extract_all({row}, '\\n+')), 0)")
    starts = np.append(0, np.cumsum(breaks + 1))
    if starts[-1] < len(table.lines):  # DuckDB drops what follows such a quote without a word
        line = table.lines[_unclosed(table, starts)]
        raise pm.PellmellError(f"{table.name}, line {line}: a quote is never closed")
    lines: pm.Array = table.lines[starts[:-1]]
    return lines


def _unclosed(table: Table, starts: pm.Array) -> int:
    """The last row, if it stops short, or else the one that would follow it."""
    [short] = table.select(f"{table.names[-1]} IS NULL")
    return int(starts[-2] if short[-1:].any() else starts[-1])


def _header(table: Table, top: list[list[str]], wanted: Sequence[str]) -> tuple[int, list[str]]:
    """How many rows the title and the header take, and the names in the header."""
    # numpy.savetxt starts its header with "# ".
    rows = [row[1:] if row[0] == "#" else [row[0].removeprefix("# "), *row[1:]] for row in top]
    hits = [len({*map(plain, row)} & {*map(plain, wanted)}) for row in rows]
    if not any(hits):
        at = max(range(len(top)), key=lambda at: sum(map(bool, top[at])))
        raise pm.PellmellError(
            f"{table.name} has no header with the columns {', '.join(wanted)}; {table.place(at)} "
            f"has {', '.join(top[at])[:200]}. If it has no header, name its columns with --columns."
        )
    at = hits.index(max(hits))
    return at + 1, rows[at][: _filled(rows[at])]


def _filled(row: Sequence[str]) -> int:
    return max((count for count, cell in enumerate(row, 1) if cell), default=0)


def _body(table: Table, above: int, names: Sequence[str]) -> Table:
    """The rows below the header that are not blank, each with a cell for each name."""
    blank = f"rowid < {above} OR concat({', '.join(table.names)}) = ''"
    [dropped] = table.select(blank)
    table.database.rows(f"DELETE FROM cells WHERE {blank}")
    own, table = table.names, attrs.evolve(table, names=names, lines=table.lines[~dropped])
    if not len(table.lines):
        raise pm.PellmellError(f"{table.name} has no rows of data")
    short = f"{own[len(names) - 1]} IS NULL" if 0 < len(names) <= len(own) else "true"
    beyond = ", ".join(["''", *own[len(names) :]])
    [uneven] = table.select(f"{short} OR concat({beyond}) <> ''")
    for row in np.flatnonzero(uneven)[:1].tolist():
        [cells] = table.database.rows("FROM cells LIMIT 1 OFFSET ?", row)
        count = len(cells) - cells.count(None)
        problem = f"the row has {count} cells for {len(names)} named columns"
        raise table.fault(row, min(count, len(names) - 1), problem)
    return table
