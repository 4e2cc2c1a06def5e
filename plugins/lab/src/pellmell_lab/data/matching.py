"""`match`: from a table of detections to tracks."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.data import detections as reading
from pellmell_lab.data import mot as challenge
from pellmell_lab.data.cells import Cells, frames_apart, usual_step
from pellmell_lab.data.detections import Detections, Layout
from pellmell_lab.data.sources import listed, open_table
from pellmell_lab.data.track_scores import Score, Truth, score_against, score_rows
from pellmell_lab.data.tracks import choose_gate, link
from pellmell_lab.outputs import check_output
from pellmell_lab.runs.plan import grid

_CARRY = 30  # frames. An agent must not see objects that have gone, but a file only links them.


class Linking(NamedTuple):
    """What one matcher made of the detections."""

    matcher: dict[str, Any]  # its name and every option
    varied: dict[str, Any]  # the keys that `vary` set
    tracks: pm.Array  # per row of the table: from 1, or -1 if it is ignored or taken to be false
    score: Score | None


@attrs.frozen(eq=False)
class Matched:
    """The result of `match`. `tracks` and `score` are those of the first variant."""

    variants: list[Linking]
    detections: Detections = attrs.field(repr=False)
    frame_step: float
    gaps: int  # times that successive frames are more than a step apart
    chosen_gate: float | None  # if a matcher needed one and was given none
    _cells: Cells = attrs.field(repr=False)
    _mot: bool = attrs.field(repr=False)

    @property
    def tracks(self) -> pm.Array:
        return self.variants[0].tracks

    @property
    def score(self) -> Score | None:
        return self.variants[0].score

    @property
    def column(self) -> str:
        """The name that `write` gives the new column of a CSV file."""
        return reading.track_column(self._cells.table)

    def writes_mot(self, path: str | os.PathLike[str]) -> bool:
        return self._mot and Path(path).suffix.lower() == ".txt"

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, with its tracks. MOTChallenge keeps its format in a *.txt."""
        table = self._cells.table
        check_output(path, table.name if table.separator else None)
        write = challenge.write if self.writes_mot(path) else reading.write_tracks
        write(path, self._cells, self.tracks)


def match(
    table: Any,
    frame: str | None = None,
    position: Sequence[str] | str | None = None,
    *,
    box: Sequence[str] | str | None = None,
    time: str | None = None,
    kind: str | None = None,
    confidence: str | None = None,
    id: str | None = None,
    truth: Any = None,
    within: float | None = None,
    matcher: str | Mapping[str, Any] = "motion",
    vary: Mapping[str, Sequence[Any]] | None = None,
    frame_step: float | None = None,
    columns: Sequence[str] | str | None = None,
    mot: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    registry: pm.Registry | None = None,
) -> Matched:
    """Link detections from frame to frame. The arguments are the options of `pellmell match`.

    `table` and `truth` are each a path, a data frame, a dict of columns, or an array with its
    `columns` named. `matcher` is a name, or a dict such as {"name": "optimal", "gate": 1.0}, and
    `vary` is such as {"matcher.gate": [1, 2]}.
    """
    variants = _variants(matcher, vary or {}, registry or pm.Registry())
    if frame_step is not None and (time or not 0 < frame_step < math.inf):
        raise pm.PellmellError("the step between frames must be above 0, and is not for times")
    place, boxes = _place(position, box, mot)
    reader = _Reader(frame, time, place, boxes, mot, columns, separator, decimal)
    cells, layout = reader.open(table, kind, confidence, None if truth is not None else id)
    found = reading.arrange(cells, layout, reader.counted(cells))
    known: Truth | pm.Array | None = None
    if truth is not None:
        known = reader.truth(truth, id or "id", within)
    elif id:
        known = reading.identities(cells, cells.table.index(id), found)

    differences = np.diff(found.frames if found.times is None else found.times)
    step = frame_step or usual_step(differences)
    apart = np.ones(len(differences), int) if time else frames_apart(differences, step)
    ungated = [variant for variant in variants if variant.wants_gate(found)]
    gate = choose_gate(found, apart) if ungated else None
    for variant in ungated:
        variant.options["gate"] = gate
    rows = len(cells.table.lines)
    linkings = [_link(variant, found, apart, known, rows) for variant in variants]
    return Matched(linkings, found, step, int((apart > 1).sum()), gate, cells, mot)


def _place(
    position: Sequence[str] | str | None, box: Sequence[str] | str | None, mot: bool
) -> tuple[list[str], bool]:
    """The columns that say where an object is, and whether they are a box's."""
    if position and box:
        raise pm.PellmellError("give the columns of a position or of a box, not of both")
    if box and len(listed(box)) != len(challenge.BOX):
        raise pm.PellmellError("a box takes four columns: its left, top, width and height")
    box = box or (challenge.BOX if mot and not position else None)
    return listed(box or position or "x,y"), bool(box)


class _Reader(NamedTuple):
    """How the detections are laid out, and their ground truth with them."""

    frame: str | None
    time: str | None
    place: list[str]
    boxes: bool
    mot: bool
    columns: Sequence[str] | str | None
    separator: str | None
    decimal: str | None

    def open(
        self, source: Any, kind: str | None, confidence: str | None, id: str | None
    ) -> tuple[Cells, Layout]:
        frame = self.frame or (None if self.time else "frame")
        names = list(filter(None, (frame, self.time, *self.place, kind, confidence, id)))
        naming = self.columns or (challenge.columns if self.mot else None)
        table = open_table(source, names, naming, self.separator)
        if len({table.index(name) for name in names}) < len(names):
            raise pm.PellmellError(f"a column can have only one use, but these are named: {names}")
        at = {name: table.index(name) for name in names}
        usual_confidence = table.find("confidence") if self.mot else None
        layout = Layout(
            frame=at[frame] if frame else table.find("frame"),
            time=at.get(self.time or ""),
            place=[at[name] for name in self.place],
            boxes=self.boxes,
            kind=at.get(kind or ""),
            confidence=at.get(confidence or "", usual_confidence),
        )
        numbers = {*layout.numbers, *(challenge.numbers(table) if self.mot else ())}
        return Cells(table, sorted(numbers), self.decimal), layout

    def counted(self, cells: Cells) -> pm.Array:
        return challenge.counted(cells) if self.mot else np.ones(len(cells.table.lines), bool)

    def truth(self, source: Any, id: str, within: float | None) -> Truth:
        if (within is None and not self.boxes) or (within is not None and not within > 0):
            raise pm.PellmellError(
                "to score points against a ground truth, give --within a distance above 0"
            )
        cells, layout = self.open(source, None, None, id)
        counted = self.counted(cells)
        objects = reading.arrange(cells, layout, np.ones_like(counted))
        identities = reading.identities(cells, cells.table.index(id), objects)
        distracting = challenge.distracting(cells) if self.mot else np.zeros_like(counted)
        order = objects.order
        return Truth(objects, np.where(counted[order], identities, -1), distracting[order], within)


class _Variant(NamedTuple):
    name: str
    cls: type[pm.Component]
    options: dict[str, Any]
    varied: dict[str, Any]

    @property
    def takes(self) -> set[str]:
        return set(attrs.fields_dict(self.cls.Options))

    def create(self, found: Detections) -> pm.Matcher:
        """A matcher that sets its own gates, as `motion` does, is told what else the table has."""
        matcher = cast(pm.Matcher, self.cls.create(found.schema, **self.options))
        if "own-gates" not in matcher.offers:
            return matcher
        confident = found.schema.objects[-1].name == reading.CONFIDENCE
        hints: dict[str, Any] = {
            "carry": _CARRY,
            "size": reading.SIZE if found.boxes else (),
            "confidence": reading.CONFIDENCE if confident else None,
            "confirm": confident or found.boxes,
        }
        options = {key: hints[key] for key in self.takes & set(hints)} | self.options
        return cast(pm.Matcher, self.cls.create(found.schema, **options))

    def wants_gate(self, found: Detections) -> bool:
        unset = "gate" in self.takes and self.options.get("gate") is None
        return unset and "own-gates" not in self.create(found).offers


def _variants(
    matcher: str | Mapping[str, Any], vary: Mapping[str, Sequence[Any]], registry: pm.Registry
) -> list[_Variant]:
    """Every combination. An option that only some of the matchers have goes to those."""
    base = {"name": "motion", **(matcher if isinstance(matcher, Mapping) else {"name": matcher})}
    variants = []
    for varied in grid(vary):
        if others := [key for key in varied if not key.startswith("matcher.")]:
            raise pm.PellmellError(f"cannot vary {others[0]!r}: match has only matcher.KEY")
        options = pm.merge(base, pm.nest(varied).get("matcher", {}))
        name = str(options.pop("name"))
        variants.append(_Variant(name, registry.component("matcher", name), options, varied))
    known = set.union(*(variant.takes for variant in variants))
    for variant in variants:
        for key in known - variant.takes:
            variant.options.pop(key, None)
        pm.structure(variant.options, variant.cls.Options, "matcher")  # a typo costs no reading
    return variants


def _link(
    variant: _Variant, found: Detections, apart: pm.Array, known: Truth | pm.Array | None, rows: int
) -> Linking:
    matcher = variant.create(found)
    for other, _, trait in (need.partition(":") for need in matcher.needs):
        if other != "schema" or trait not in found.schema.offers:
            raise pm.PellmellError(
                f"matcher {variant.name!r} needs {other}:{trait}, which detections do not offer"
            )
    linked, scored = link(matcher, found, apart), None
    steps = np.append(0, apart.cumsum())[found.frame_indices()]
    if isinstance(known, Truth):
        scored = score_against(linked, found, known, steps)
    elif known is not None:
        scored = score_rows(linked, known, steps)
    tracks = np.full(rows, -1)
    tracks[found.order] = linked
    resolved = {"name": variant.name, **pm.unstructure(matcher.options)}
    return Linking(resolved, variant.varied, tracks, scored)
