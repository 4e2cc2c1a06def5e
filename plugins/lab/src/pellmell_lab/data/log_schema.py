"""Which column of a log is which field, and a schema proposed from the log itself."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
import tomli_w

import pellmell as pm
from pellmell_lab.data.cells import NUMBER, Cells, tidy
from pellmell_lab.data.log_format import OWN, PREFIXES
from pellmell_lab.data.log_scenes import TIMES
from pellmell_lab.data.table import Table, plain

MAX_LABELS = 256
_KIND = re.compile(r"(object_)?(kind|class|cls|type|label|category)(_?(id|idx|index|name))?")
_AXIS = re.compile(r"[cdp]?[xyz]")
_PLACE = ("pos", "position", "center", "centre", "centroid", "rel", "relative", "m", "px", "object")
_POSITION = re.compile(rf"(({'|'.join(_PLACE)})_?)?{_AXIS.pattern}(_?({'|'.join(_PLACE)}))?")
_SIZES = ("w", "h", "width", "height", "size", "radius", "area")
_IDENTITY = re.compile(r"((track|object|obj|person|ped|agent|detection|det)_?)?id|track")
_BOOKKEEPING = re.compile(r"|unnamed:.*|index|idx|row|level_0|frame|conf|confidence|score|prob")
_STRAY, _FENCE = (
    0.005,
    3.0,
)  # the share of values at each end that may be wild, and by how many spans


class Column(NamedTuple):
    """A column that holds a field."""

    at: int
    group: str  # "objects", "context" or "actions"
    name: str
    words: bool


def declared_columns(table: Table, schema: pm.Schema) -> list[Column]:
    """Each field's column: `context.x`, or plain `x` where no earlier field or column has that."""
    taken, columns = [*OWN, "done"], []
    for group, fields in schema.groups().items():
        for field in fields:
            names = [PREFIXES[group] + field.name]
            if plain(field.name) not in taken:
                names.append(field.name)
            if group == "actions" and len(fields) == 1:
                names.append("action")
            at = table.find(*names)
            at = table.index(*names[1:2], names[0]) if at is None else at
            columns.append(Column(at, group, field.name, bool(field.labels)))
        taken += [plain(field.name) for field in fields]
    return columns


def numbers_objects(header: str) -> bool:
    return bool(_IDENTITY.fullmatch(plain(header)))


def guessed_columns(table: Table, own: Sequence[int]) -> list[Column]:
    """Every column but the log's `own` and those that number, time or rate its rows."""
    sample = next(table.batches("*"))
    columns = []
    for at, header in enumerate(table.names):
        name = plain(header)
        if at in own or _BOOKKEEPING.fullmatch(name) or numbers_objects(name) or name in TIMES:
            continue
        table.index(header)  # refuses a name that stands twice
        prefixed = [(g, p) for g, p in PREFIXES.items() if header.lower().startswith(p)]
        group, prefix = prefixed[0] if prefixed else ("objects", "")
        numeric = [bool(NUMBER.fullmatch(word)) for row in sample if (word := tidy(row[at]))]
        # A few words among numbers are faults, and are reported as such.
        words = group != "actions" and 2 * sum(numeric) < len(numeric)
        columns.append(Column(at, group, header[len(prefix) :].lower(), words))
    return columns


def field_values(cells: Cells, column: Column, field: pm.Field) -> pm.Array:
    """Per row, a field's value; NaN if blank. A label or its number may be written."""
    if column.words:
        numbers = {str(int(field.low) + at): field.low + at for at in range(field.levels)}
        labels = {label: field.low + at for at, label in enumerate(field.labels)}
        return cells.decode(column.at, numbers | labels, f"one of {', '.join(field.labels)}")
    values = cells.numbers(column.at)
    if field.integer:
        cells.refuse(values % 1 > 0, column.at, "this field takes whole numbers")
    if field.role == "kind":
        problem = f"this is not a declared kind ({field.low:g} to {field.high:g})"
        cells.refuse((values < field.low) | (values > field.high), column.at, problem)
    return values


def propose_fields(
    cells: Cells, columns: Sequence[Column], scene_of_row: pm.Array
) -> list[tuple[Column, pm.Field]]:
    """Fields with the ranges seen. Names decide roles; what a whole scene shares is context."""
    proposed = []
    for column in columns:
        if column.words:
            labels, codes = cells.words(column.at)
            problem = f"this column has more than {MAX_LABELS} different words: remove it"
            cells.refuse(codes >= MAX_LABELS, column.at, problem)
            field = pm.Field(column.name, 0, len(labels) - 1, integer=True, labels=labels)
            values = np.where(codes < 0, np.nan, codes)
        elif np.isnan(values := cells.numbers(column.at)).all():
            continue
        else:
            field = spanning(column.name, values, column.group != "actions")
        unprefixed = cells.table.names[column.at].lower() == column.name
        of_an_object = _KIND.fullmatch(plain(column.name)) or _POSITION.fullmatch(
            plain(column.name)
        )
        if unprefixed and not of_an_object and _shared(values, scene_of_row):
            column = column._replace(group="context")
        proposed.append((column, field))
    roles = _roles([field for column, field in proposed if column.group == "objects"])
    return [
        (c, attrs.evolve(f, role=roles[f.name]) if c.group == "objects" else f) for c, f in proposed
    ]


def spanning(name: str, values: pm.Array, may_be_integer: bool) -> pm.Field:
    """A field with the range of some values, leaving out a stray one that is far from the rest."""
    integer = may_be_integer and not (values % 1 > 0).any()
    values = values[~np.isnan(values)]
    stray = math.ceil(_STRAY * len(values)) if len(values) > 1 / _STRAY else 0
    least, most = np.partition(values, [stray, -1 - stray])[[stray, -1 - stray]]
    if most > least and not _KIND.fullmatch(plain(name)):
        values = values[np.abs(values - (least + most) / 2) <= (_FENCE + 0.5) * (most - least)]
    low, high = float(values.min()), float(values.max())
    return pm.Field(name, low, high if integer or high > low else low + 1, integer=integer)


def _shared(values: pm.Array, scene_of_row: pm.Array) -> bool:
    """Whether there are scenes of several rows, and each scene has a single value."""
    highest, lowest = np.full((2, scene_of_row.max() + 1), np.nan)
    np.fmax.at(highest, scene_of_row, values)
    np.fmin.at(lowest, scene_of_row, values)
    return len(highest) < len(values) and bool((highest == lowest).all())


def _roles(fields: Sequence[pm.Field]) -> dict[str, pm.Role]:
    kinds = [field.name for field in fields if _KIND.fullmatch(plain(field.name)) and field.integer]
    kinds += [field.name for field in fields if field.labels]
    others = [field.name for field in fields if field.name not in kinds]
    positions = [name for name in others if _POSITION.fullmatch(plain(name))]
    positions = positions or [name for name in others if name not in _SIZES]
    roles: dict[str, pm.Role] = {field.name: "attribute" for field in fields}
    roles.update((name, "position") for name in positions)
    roles.update((name, "kind") for name in kinds[:1])
    return roles


def as_toml(schema: pm.Schema) -> str:
    """A `[schema]` table with a line for each field."""
    table = pm.unstructure(schema)
    lines = ["[schema]"]
    for key, value in table.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            lines += [f"{key} = [", *(f"    {_inline(field)}," for field in value), "]"]
        elif value:
            lines.append(_pair(key, value))
    return "\n".join(lines) + "\n"


def _inline(field: dict[str, object]) -> str:
    given = [
        _pair(key, value) for key, value in field.items() if value is not False and value != []
    ]
    return f"{{ {', '.join(given)} }}"


def _pair(key: str, value: object) -> str:
    def text(item: object) -> str:
        return tomli_w.dumps({"x": item}).removeprefix("x = ").strip()

    return f"{key} = " + (
        f"[{', '.join(map(text, value))}]" if isinstance(value, list) else text(value)
    )
