"""From templates such as "3P+A+c" to tilings, by the schema alone."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pellmell as pm

_WIDE = 64  # an integer with more levels is tiled as if it were continuous
_NEAR = 12  # except that a position keeps its single cells this far to each side of 0
_FEW = 3  # more attributes or context fields than this are too many for one object's tile
_MAX_TILINGS = 256
_PRIMES = (2, 3, 7, 11, 13, 19, 23, 29, 31, 41, 43, 47)


class Cut(NamedTuple):
    """One field cut into tiles: tile = floor((value - low) / width + offset), up to ±`most`."""

    column: int  # among the object's fields and then the context's
    low: float
    width: float
    offset: float
    most: float = math.inf


Tiling = tuple[Cut, ...]
Member = tuple[int, pm.Field, float]  # a column, its field and a multiple of its width


def tilings(
    schema: pm.Schema, templates: Sequence[str], copies: int, *, of_objects: bool
) -> list[Tiling]:
    """The distinct tilings of some templates. One with a continuous field has shifted copies."""
    fields = list(enumerate((*schema.objects, *schema.context)))
    own, context = fields[: len(schema.objects)], fields[len(schema.objects) :]
    groups = {
        letter: [(column, field) for column, field in own if field.role == role and of_objects]
        for letter, role in (("P", "position"), ("A", "attribute"), ("M", "motion"), ("K", "kind"))
    } | {"C": context}
    found: dict[Tiling, None] = {}
    for template in templates:
        for members in _expand(f"K+{template}", groups, _FEW if of_objects else len(context)):
            for copy in range(copies):
                found[tuple(_cut(*member, copy) for member in members)] = None
            found[tuple(_near_cut(*member) for member in members)] = None
            if len(found) > _MAX_TILINGS:
                raise pm.MisfitError(f"the fields need more than {_MAX_TILINGS} tilings")
    return list(found)


def _expand(
    template: str, groups: dict[str, list[tuple[int, pm.Field]]], few: int
) -> Iterator[list[Member]]:
    """Capitals stand for a whole group, small letters for each of its fields in turn."""
    choices: list[list[list[Member]]] = []
    split = False
    for term in filter(None, template.replace(" ", "").split("+")):
        if not (parsed := re.fullmatch(r"(\d*\.?\d+)?([PAMCKpamc])", term)):
            raise pm.PellmellError(
                f"parameterization: {term!r} is not a term of a template. A term is P, A, C or M, "
                "or the same in lower case, after an optional width: 3P+A+c."
            )
        letter, times = parsed[2], max(float(parsed[1] or 1), 1e-3)
        group = [(column, field, times) for column, field in groups[letter.upper()]]
        crowded = letter in "AaCc" and len(group) > few
        if crowded and split:
            continue  # every attribute with every context field would be too many
        split |= crowded
        each = group and (letter.islower() or crowded)
        choices.append([[member] for member in group] if each else [group])
    for chosen in itertools.product(*choices):
        members = {member[0]: member for group in chosen for member in group}
        yield [members[column] for column in sorted(members)]


def _near_cut(column: int, field: pm.Field, times: float) -> Cut:
    """In a large grid, what is next to the agent must still be told apart."""
    if field.role == "position" and field.integer and field.levels > _WIDE and field.low < 0:
        return Cut(column, 0.0, max(1.0, times), 0.5, _NEAR)
    return _cut(column, field, times, 0)


def _cut(column: int, field: pm.Field, times: float, copy: int) -> Cut:
    if field.role == "kind" or (field.integer and (field.levels <= _WIDE or times < 1)):
        width = 1.0 if field.role == "kind" else max(1.0, times)
        return Cut(column, 0.0, width, 0.5)  # one tile is centred on 0
    tiles = {"position": 8, "motion": 16}.get(field.role, 4)
    # Irrational steps, so that no two copies or fields line up.
    offset = (0.5 + copy * _PRIMES[column % len(_PRIMES)] ** 0.5) % 1
    return Cut(column, field.low, times * field.span / tiles, offset)
