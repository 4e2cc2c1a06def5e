"""`match`: from a table of detections to tracks."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.data import detections as reading
from pellmell_lab.data.cells import Cells, frames_apart, usual_step
from pellmell_lab.data.detections import Detections
from pellmell_lab.data.sources import listed, open_table
from pellmell_lab.data.table import Table
from pellmell_lab.data.tracks import Score, choose_gate, link, score
from pellmell_lab.outputs import check_output

MAX_VARIANTS = 64


class Linking(NamedTuple):
    """What one matcher made of the detections."""

    matcher: dict[str, Any]  # its name and every option
    varied: dict[str, Any]  # the keys that `vary` set
    tracks: pm.Array  # per row of the table, from 1
    score: Score | None


@attrs.frozen(eq=False)
class Matched:
    """The result of `match`. `tracks` and `score` are those of the first variant."""

    variants: list[Linking]
    detections: Detections = attrs.field(repr=False)
    frame_step: float
    gaps: int  # times that successive frames are more than a step apart
    chosen_gate: float | None  # if a matcher was given none
    _table: Table = attrs.field(repr=False)
    _decimal_comma: bool = attrs.field(repr=False)

    @property
    def tracks(self) -> pm.Array:
        return self.variants[0].tracks

    @property
    def score(self) -> Score | None:
        return self.variants[0].score

    @property
    def column(self) -> str:
        """The name that `write` gives the new column."""
        return reading.track_column(self._table)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the table's rows and columns as CSV, with the tracks."""
        check_output(path, self._table.name if self._table.separator else None)
        reading.write_tracks(path, self._table, self.tracks, self._decimal_comma)


def match(
    table: Any,
    frame: str = "frame",
    position: Sequence[str] | str | None = None,
    *,
    kind: str | None = None,
    id: str | None = None,
    matcher: str | Mapping[str, Any] = "motion",
    vary: Mapping[str, Sequence[Any]] | None = None,
    frame_step: float | None = None,
    columns: Sequence[str] | str | None = None,
    mot: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    registry: pm.Registry | None = None,
) -> Matched:
    """Link detections from frame to frame.

    `table` is a path, a data frame, a dict of columns, or an array with its `columns` named.
    `position` is "x,y" unless given, or a box's centre in a MOTChallenge file (`mot`). The column
    `id` only scores the result. `matcher` is a name, or a dict such as {"name": "optimal",
    "gate": 1.0}, and `vary` is such as {"matcher.gate": [1, 2]}. `frame_step` is the difference
    between successive frames; unset, it is the usual one in the table.
    """
    registry = registry or pm.Registry()
    variants = _variants(matcher, vary or {}, registry)
    if frame_step is not None and not 0 < frame_step < math.inf:
        raise pm.PellmellError(f"the step between frames must be above 0, not {frame_step}")
    boxed = mot and position is None
    axes = listed(position or ("left,top,width,height" if boxed else "x,y"))
    names = [frame, *axes, *filter(None, (kind, id))]
    opened = open_table(table, names, columns or (reading.mot_columns if mot else None), separator)
    if len({opened.index(name) for name in names}) < len(names):
        raise pm.PellmellError(f"a column can have only one use, but these are named: {names}")
    found, truth, decimal_comma = _read(opened, frame, axes, kind, id, boxed, decimal)

    step = frame_step or usual_step(np.diff(found.frames))
    apart = frames_apart(np.diff(found.frames), step)
    ungated = [v for v in variants if v.takes_gate and v.options.get("gate") is None]
    gate = choose_gate(found, apart) if ungated else None
    for variant in ungated:
        variant.options["gate"] = gate
    linkings = [_link(variant, found, apart, truth) for variant in variants]
    return Matched(linkings, found, step, int((apart > 1).sum()), gate, opened, decimal_comma)


def _read(
    table: Table,
    frame: str,
    axes: list[str],
    kind: str | None,
    id: str | None,
    boxed: bool,
    decimal: str | None,
) -> tuple[Detections, pm.Array | None, bool]:
    numbers = [table.index(name) for name in (frame, *axes)]
    cells = Cells(table, numbers, decimal)
    if boxed:
        positions = reading.box_centres(cells, numbers[1:])
    else:
        positions = {table.names[c]: cells.numbers(c, required=True) for c in numbers[1:]}
    found = reading.arrange(cells, numbers[0], positions, table.index(kind) if kind else None)
    truth = reading.identities(cells, table.index(id), found) if id else None
    return found, truth, cells.decimal_comma


class _Variant(NamedTuple):
    name: str
    cls: type[pm.Component]
    options: dict[str, Any]
    varied: dict[str, Any]

    @property
    def takes_gate(self) -> bool:
        return "gate" in attrs.fields_dict(self.cls.Options)


def _variants(
    matcher: str | Mapping[str, Any], vary: Mapping[str, Sequence[Any]], registry: pm.Registry
) -> list[_Variant]:
    """Every combination. An option that only some of the matchers have goes to those."""
    for key, values in vary.items():
        if not key.startswith("matcher.") or not isinstance(values, list | tuple) or not values:
            raise pm.PellmellError(f"cannot vary {key!r}: give matcher.KEY some values")
    if math.prod(map(len, vary.values())) > MAX_VARIANTS:
        raise pm.PellmellError(f"vary gives more than the limit of {MAX_VARIANTS} variants")
    base = {"name": "motion", **(matcher if isinstance(matcher, Mapping) else {"name": matcher})}
    variants = []
    for chosen in itertools.product(*vary.values()):
        varied = dict(zip(vary, chosen, strict=True))
        options = pm.merge(base, pm.nest(varied).get("matcher", {}))
        name = str(options.pop("name"))
        variants.append(_Variant(name, registry.component("matcher", name), options, varied))
    known = {key for variant in variants for key in attrs.fields_dict(variant.cls.Options)}
    for _, cls, options, _ in variants:
        for key in known - set(attrs.fields_dict(cls.Options)):
            options.pop(key, None)
        pm.structure(options, cls.Options, "matcher")  # refuse a typo before reading the file
    return variants


def _link(variant: _Variant, found: Detections, apart: pm.Array, truth: pm.Array | None) -> Linking:
    matcher = cast(pm.Matcher, variant.cls.create(found.schema, **variant.options))
    for other, _, trait in (need.partition(":") for need in matcher.needs):
        if other != "schema" or trait not in found.schema.offers:
            raise pm.PellmellError(
                f"matcher {variant.name!r} needs {other}:{trait}, which detections do not offer"
            )
    linked = link(matcher, found, apart)
    scored = None
    if truth is not None:
        scored = score(linked, truth, np.append(0, apart.cumsum())[found.frame_indices()])
    tracks = np.empty_like(linked)
    tracks[found.order] = linked
    resolved = {"name": variant.name, **pm.unstructure(matcher.options)}
    return Linking(resolved, variant.varied, tracks, scored)
