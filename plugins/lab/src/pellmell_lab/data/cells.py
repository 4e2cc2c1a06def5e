"""A table's cells as numbers and as words."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_lab.data.table import Table

NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_LARGEST = 1e19  # room for a time in nanoseconds
_LARGEST_COUNT = 4  # a clock ticks more often than this in a frame


class Words(NamedTuple):
    """A column of names. Numbers sort first, by value, and 1.0 is the same word as 1."""

    words: list[str]
    codes: pm.Array  # per row, an index into `words`, or -1 if blank


class Cells:
    """Reads a table's columns. Those that hold `numbers` must agree on a decimal mark."""

    def __init__(self, table: Table, numbers: Iterable[int], decimal: str | None = None) -> None:
        if decimal not in (None, ".", ","):
            raise pm.PellmellError(f"the decimal mark is '.' or ',', not {decimal!r}")
        self.table, self.refuse = table, table.refuse
        self._marks: dict[str, tuple[int, int]] = {}  # a row and a column that have "." or ","
        self._commas_may_group = decimal is None and table.separator != ";"
        self._numbers = {column: self._parse(column) for column in numbers}
        self._check_marks(decimal)

    def _parse(self, column: int) -> pm.Array:
        cell = f"c{column}"
        # DuckDB would read 1_0 as 10.
        text = f"replace(replace(replace({cell}, ',', '.'), '\N{MINUS SIGN}', '-'), '_', '?')"
        values, blank, point, comma, fraction = self.table.select(
            f"coalesce(try_cast({text} AS DOUBLE), 'nan')",
            f"{cell} = ''",
            f"contains({cell}, '.')",
            f"contains({cell}, ',')",
            f"contains({cell}, ',') AND NOT regexp_full_match({cell}, '{_THOUSANDS}')",
        )
        self.refuse(np.isnan(values) & ~blank, column, "{cell} is not a number")
        self.refuse(np.abs(values) > _LARGEST, column, f"{{cell}} is not within ±{_LARGEST:g}")
        for mark, has in ((".", point), (",", comma)):
            if has.any():
                self._marks.setdefault(mark, (int(has.argmax()), column))
        self._commas_may_group &= not fraction.any()
        return np.asarray(values)

    def _check_marks(self, decimal: str | None) -> None:
        """Refuse a point or a comma that may separate thousands."""
        table = self.table
        for mark, (row, column) in sorted(self._marks.items()):
            if decimal not in (None, mark):
                problem = f"does not have the decimal mark given, {decimal!r}"
            elif decimal is None and len(self._marks) == 2:
                other = self._marks["."]
                problem = f"and {table.cell(*other)!r} on {table.place(other[0])} differ in mark"
            elif mark == "," and self._commas_may_group:
                problem = "may be a fraction or thousands. If it is a fraction, give --decimal ,"
            else:
                continue
            advice = "Save numbers with one decimal mark and no thousands separator."
            raise table.fault(row, column, f"{table.cell(row, column)!r} {problem}\n{advice}")

    @property
    def decimal_comma(self) -> bool:
        return "," in self._marks or (self.table.separator == ";" and not self._marks)

    def numbers(self, column: int, *, required: bool = False) -> pm.Array:
        """Per row, its number; NaN if it is blank."""
        values = self._numbers[column]
        if required:
            self.refuse(np.isnan(values), column, "the number is missing")
        return values

    def words(self, column: int, *, fold: bool = True, required: bool = False) -> Words:
        """The column's distinct words, in lower case if `fold`."""
        cells = self.table.select(f"c{column}")[0].tolist()
        tidied = {cell: tidy(cell).casefold() if fold else tidy(cell) for cell in set(cells)}
        words = sorted(set(tidied.values()) - {""}, key=_rank)
        index = {word: code for code, word in enumerate(words)}
        code_of = {cell: index.get(word, -1) for cell, word in tidied.items()}
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
        if required:
            self.refuse(codes < 0, column, "the value is missing")
        return Words(words, codes)

    def decode(self, column: int, meanings: Mapping[str, float], expected: str) -> pm.Array:
        """Per row, what its word means; NaN if it is blank."""
        words, codes = self.words(column)
        known = {tidy(word).casefold(): value for word, value in meanings.items()}
        values: pm.Array = np.array([known.get(word, math.nan) for word in [*words, ""]])[codes]
        self.refuse(np.isnan(values) & (codes >= 0), column, f"{{cell}} is not {expected}")
        return values


def tidy(cell: str) -> str:
    """One spelling for a word or a number."""
    word = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    if len(word) < 28 and NUMBER.fullmatch(word):  # Decimal keeps 28 digits
        return format(Decimal(word.replace(",", ".")).normalize() + 0, "f")
    return word


def _rank(word: str) -> tuple[float, str]:
    return float(word.replace(",", ".")) if NUMBER.fullmatch(word) else math.inf, word


def usual_step(differences: pm.Array) -> float:
    """The time from one frame to the next, from the positive differences between their stamps.

    Missing frames make differences long, and a late stamp makes one short, so this is the mean
    of those around the lower quartile. Small whole numbers come from a counter, which is exact.
    """
    if not len(differences):
        return 1.0
    step = np.quantile(differences, 0.25, method="lower")
    if step <= _LARGEST_COUNT and not (differences % 1).any():
        return float(differences.min())
    for average in (np.median, np.median, np.mean):
        step = average(differences[np.abs(differences / step - 1) < 0.5])
    return float(step)


def frames_apart(differences: pm.Array, step: float) -> pm.Array:
    """Successive differences as whole numbers of steps, each at least 1.

    Jitter is rounded away. A long difference beside a short one is a late or an early stamp, and
    no missing frame, if together they make two steps.
    """
    steps = differences / step
    beside = np.pad(np.where(steps > 0, steps, 1), 1, constant_values=1)
    shortfall = 1 - np.minimum(beside[:-2], beside[2:]).clip(max=1)
    apart: pm.Array = np.floor(steps - shortfall + 0.5).clip(1, 2**31).astype(np.int64)
    return apart
