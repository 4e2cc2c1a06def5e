"""The results as tables of text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pellmell_lab.runs.results import Results, Row

_FIRST = ("return", "reward_per_step")
_MOST_FINDINGS = 12
_COUNTS = {
    "clipped": "values lay outside their field's bounds and were clipped",
    "dropped_rewards": "rewards had no object to go to and were dropped",
    "lost_episodes": "episodes could not be restored on resuming, so new ones began",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def metric_names(results: Results) -> list[str]:
    """The headline metric comes first."""
    names = dict.fromkeys(name for row in results.variants for name in row.metrics)
    if "return" in names:  # which already scores the frozen policy
        names.pop("frozen_per_step", None)
    return list(dict.fromkeys([*(name for name in _FIRST if name in names), *names]))


def tables(results: Results) -> list[Table]:
    names = metric_names(results)
    return [_headline(results, names[0]), _others(results, names[1:])] if names else []


def _headline(results: Results, name: str) -> Table:
    several, paired = results.plan.seeds > 1, len(results.variants) > 1
    header = [name, "mean [95%]", "median [95%]", "IQM [95%]"] if several else ["", name]
    rows = []
    for row in results.rows:
        cells = [row.label, *[""] * (len(header) - 1 + paired)]
        if found := row.metrics.get(name):
            centres = [found.mean, found.median, found.iqm]
            bounds = [(found.low, found.high), found.median_interval, found.iqm_interval]
            shown = list(map(_ranged, centres, bounds)) if several else [_number(found.mean)]
            cells[1 : len(header)] = shown
        if gap := row.differences.get(name):
            cells[-1] = _ranged(gap.mean, (gap.low, gap.high)) if several else _number(gap.mean)
        rows.append(cells)
    return Table([*header, *["minus the first"] * paired], rows)


def _others(results: Results, names: Sequence[str]) -> Table:
    clocks = list(dict.fromkeys(clock for row in results.variants for clock in row.cpu_seconds))
    rows = [
        [
            row.label,
            *(_mean(row, name) for name in names),
            *(f"{row.cpu_seconds[clock]:.2f}" if row.cpu_seconds else "" for clock in clocks),
        ]
        for row in results.rows
    ]
    header = ["means", *names, *(f"{clock} CPU s" for clock in clocks)]
    return Table(header, [cells for cells in rows if any(cells[1:])])


def fields(row: Row) -> Table:
    """What was seen of each field, and what was clipped."""
    rows = [
        [
            field.name,
            field.group,
            _stretch(field.low, field.high)
            if field.low > -math.inf or field.high < math.inf
            else "none",
            _stretch(field.least, field.most) if field.seen else "nothing",
            f"{field.clipped / field.seen:.2%}" if field.clipped else "",
        ]
        for field in row.fields
    ]
    return Table(["field", "of", "bounds", "seen", "clipped"], rows)


def _stretch(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"


def _mean(row: Row, name: str) -> str:
    if name not in row.metrics:
        return ""
    mean = row.metrics[name].mean
    return f"{mean:.2%}" if name.startswith("wrong_") or name == "terminated" else _number(mean)


def _number(value: float) -> str:
    return f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}"


def _ranged(centre: float, bounds: tuple[float, float]) -> str:
    return f"{_number(centre)} [{_number(bounds[0])}, {_number(bounds[1])}]"


def _said_by(results: Results, row: Row, sentences: Iterable[str]) -> Iterator[str]:
    several = len(results.variants) > 1 or row.baseline
    return (f"{row.label}: {sentence}" if several else sentence for sentence in sentences)


def warnings(results: Results) -> list[str]:
    return [line for row in results.variants for line in _said_by(results, row, row.warnings)]


def notes(results: Results) -> Iterator[str]:
    """What is worth knowing, but no sign of trouble by itself."""
    for row in results.rows:
        sentences = [*row.remarks, *row.findings[:_MOST_FINDINGS], *_counted(row)]
        if row.failures:
            sentences.append(f"{len(row.failures)} of {results.plan.seeds} seeds failed.")
        yield from _said_by(results, row, sentences)


def _counted(row: Row) -> Iterator[str]:
    clipped = [f"{f.clipped / f.seen:.2%} of {f.name}" for f in row.fields if f.clipped]
    for name, count in row.counts.items():
        if count and name != "full_rows":
            which = f": {', '.join(clipped)}" if name == "clipped" and clipped else ""
            yield f"{count:,} {_COUNTS.get(name, name)}{which}."


def as_text(results: Results) -> str:
    blocks = []
    for header, rows in (table for table in tables(results) if table.rows):
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
            for first, *rest in (header, *rows)
        ]
        blocks.append("\n".join(lines))
    warned = "\n".join(f"Warning: {sentence}" for sentence in warnings(results))
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes(results)), warned]))
