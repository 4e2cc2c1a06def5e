"""How each object moves, worked out from any matcher's pairs."""

from typing import NamedTuple, Self

import numpy as np

from pellmell import jit
from pellmell._component import Component
from pellmell._limits import MAX_BOUND
from pellmell._records import Match
from pellmell._schema import Array, Field, Role, Scene, Schema

LONGEST_STILL = 6
OLDEST = 8
_MOST_MISSED = 100
_SMOOTHING = 0.3  # the least weight of the latest move in a velocity
_TRUST = 5.0  # the steps of evidence that a context position's declared role is worth
_NO_DOUBT = np.zeros(0, bool)


class MotionColumns(NamedTuple):
    """Where a tracked scene keeps the motion fields. The first three have a column per axis.

    A move is *net* if the agent's own has been taken out, as the context's positions give it.
    """

    heading: int  # the latest net move that was not zero, until the object has long been still
    velocity: int  # a running mean of the net moves
    move: int  # the latest change of position, just as it was seen
    still: int  # steps since it moved, up to 6, which is also for never; -1 if it is new
    age: int  # steps since it appeared, up to 8
    missed: int  # steps for which the matcher has carried it unseen
    doubt: int  # 1 if it may not be real

    @classmethod
    def of(cls, schema: Schema) -> Self | None:
        """The columns in the schema that a part is given, if it has them."""
        names, axes = [field.name for field in schema.objects], len(schema.columns("position"))
        if "track.still" not in names:
            return None
        still = names.index("track.still")
        return cls(still - 3 * axes, still - 2 * axes, still - axes, *range(still, still + 4))


def motion_fields(schema: Schema) -> list[Field]:
    def along_axes(name: str, role: Role, whole: bool) -> list[Field]:
        positions = [field for field in schema.objects if field.role == "position"]
        reaches = [max(f.span, f.integer) if f.span <= MAX_BOUND else np.inf for f in positions]
        return [
            Field(f"track.{name}.{field.name}", -reach, reach, role, whole and field.integer)
            for field, reach in zip(positions, reaches, strict=True)
        ]

    return [
        *along_axes("heading", "motion", whole=True),
        *along_axes("velocity", "memory", whole=False),
        *along_axes("move", "memory", whole=False),
        Field("track.still", -1, LONGEST_STILL, "motion", integer=True),
        Field("track.age", 0, OLDEST, "memory", integer=True),
        Field("track.missed", 0, _MOST_MISSED, "memory", integer=True),
        Field("track.doubt", 0, 1, "doubt", integer=True),
    ]


class _Layout(NamedTuple):
    positions: jit.Ints
    origins: jit.Ints  # per axis, the context's position on it, or -1
    reaches: jit.Floats  # per axis, the longest move that the fields allow
    width: int  # of an object with its motion fields


class Motion(Component):
    """Appends the motion fields to a matcher's objects. `schema` is without them."""

    kind = "motion"
    remembers = ("evidence",)

    def setup(self) -> None:
        self.fields, positions = motion_fields(self.schema), self.schema.columns("position")
        reaches = np.array([min(field.high, MAX_BOUND) for field in self.fields])
        width = len(self.schema.objects) + len(self.fields)
        self._layout = _Layout(positions, np.array(self.schema.origins()), reaches, width)
        self._doubts = self.schema.columns("doubt").tolist()  # a matcher's own
        self.evidence = np.full(len(positions), _TRUST)  # that they are relative to the context's

    def extend(self, before: Scene, after: Scene, match: Match, learn: bool) -> Array:
        """The matcher's objects and their motion. `after` holds those that were really seen."""
        tracked = after.objects if match.tracked is None else match.tracked
        doubt = _NO_DOUBT if match.doubt is None else match.doubt
        if self._doubts:
            doubt = np.logical_or(tracked[:, self._doubts].any(axis=1), doubt if len(doubt) else 0)
        return _extend(
            jit.plain(self._layout),
            (before.objects, before.context),
            (tracked, after.context),
            (match.successor, doubt, len(after.objects)),
            self.evidence if learn else self.evidence.copy(),
        )


@jit.entry
def _extend(
    layout: jit.Plain[_Layout],
    before: tuple[jit.Floats2, jit.Floats],
    after: tuple[jit.Floats2, jit.Floats],
    match: tuple[jit.Ints, jit.Flags, int],
    evidence: jit.Floats,
) -> jit.Floats2:
    layout, (old, old_context), (tracked, context) = _Layout(*layout), before, after
    successor, doubt, seen = match
    new, at = np.zeros((len(tracked), layout.width)), _columns(layout.width, len(layout.positions))
    for row in range(len(new)):
        for column in range(tracked.shape[1]):
            new[row, column] = tracked[row, column]
        new[row, at.still], new[row, at.doubt] = -1, len(doubt) and doubt[row]
    for was, row in enumerate(successor):
        if row >= 0:
            new[row, at.age] = min(old[was, at.age] + 1, OLDEST)
            new[row, at.missed] = min(old[was, at.missed] + 1, _MOST_MISSED) * (row >= seen)
    for axis, origin in enumerate(layout.origins):
        # The agent's own move shifts the other way whatever is relative to it.
        shift = old_context[origin] - context[origin] if origin >= 0 else 0.0
        evidence[axis] += _follow(old, new, successor, layout, axis, shift, evidence[axis] >= 0)
    _count_stillness(old, new, successor, at)
    return new


@jit.inline
def _columns(width: int, axes: int) -> MotionColumns:
    still = width - 4
    heading = still - 3 * axes
    return MotionColumns(
        heading, heading + axes, heading + 2 * axes, still, still + 1, still + 2, still + 3
    )


@jit.inline
def _follow(
    old: Array,
    new: Array,
    successor: Array,
    layout: _Layout,
    axis: int,
    shift: float,
    relative: bool,
) -> float:
    """Fill in the moves along an axis. Returns 1 if the shift helps to explain them, -1 if not."""
    at, closer = _columns(layout.width, len(layout.positions)), 0.0
    column, reach = layout.positions[axis], layout.reaches[axis]
    for was, row in enumerate(successor):
        if row >= 0:
            move = min(max(new[row, column] - old[was, column], -reach), reach)
            closer += abs(move) - abs(move - shift)
            net = min(max(move - shift * relative, -reach), reach)
            mean, weight = old[was, at.velocity + axis], max(1 / new[row, at.age], _SMOOTHING)
            new[row, at.move + axis], new[row, at.heading + axis] = move, net
            new[row, at.velocity + axis] = mean + weight * (net - mean)
    return float(np.sign(closer))


@jit.inline
def _count_stillness(old: Array, new: Array, successor: Array, at: MotionColumns) -> None:
    for was, row in enumerate(successor):
        if row < 0:
            continue
        moved = had_moved = False
        for column in range(at.heading, at.velocity):
            moved |= new[row, column] != 0
            had_moved |= old[was, column] != 0
        still = old[was, at.still] + 1 if had_moved else LONGEST_STILL
        new[row, at.still] = 0 if moved else min(still, LONGEST_STILL)
        if 0 < new[row, at.still] < LONGEST_STILL:  # what moves now and then keeps its heading
            for column in range(at.heading, at.velocity):
                new[row, column] = old[was, column]
