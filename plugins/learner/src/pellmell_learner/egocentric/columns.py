"""Where the compiled loops find each field of a scene."""

from typing import NamedTuple

import pellmell as pm
from pellmell import jit

ABSENT = -1
MOST_AXES = 3  # any more position fields are treated as attributes
KIND_SLOTS = 256  # kinds that are this far apart share their evidence
LONG_STILL = 6


class Columns(NamedTuple):
    """Of an object. Those from `heading` to `doubt` are ABSENT where there are no motion fields."""

    axes: int
    positions: tuple[int, int, int]  # the first `axes` of them are real
    kind: int
    heading: int
    move: int
    still: int
    age: int
    missed: int
    doubt: int
    obedience: int  # how well the action has lately predicted this track's moves
    likeness: int  # how like the agent it looks, for its kind

    @classmethod
    def of(cls, schema: pm.Schema) -> "Columns":
        motion = pm.MotionColumns.of(schema) or pm.MotionColumns(*[ABSENT] * 7)
        positions: list[int] = schema.columns("position")[:MOST_AXES].tolist()
        x, y, z, *_ = *positions, ABSENT, ABSENT, ABSENT
        return cls(
            len(positions),
            (x, y, z),
            int(schema.columns("kind").max(initial=ABSENT)),
            motion.heading,
            motion.move,
            motion.still,
            motion.age,
            motion.missed,
            motion.doubt,
            obedience=len(schema.objects),
            likeness=len(schema.objects) + 1,
        )


def attribute_columns(schema: pm.Schema) -> list[int]:
    """The fields that describe an object, with any of a matcher's own that say how it moves."""
    motion = pm.MotionColumns.of(schema)
    standard = range(motion.heading, motion.doubt + 1) if motion else ()
    described = [c for c in schema.columns("attribute", "motion").tolist() if c not in standard]
    return [*described, *schema.columns("position").tolist()[MOST_AXES:]]


@jit.inline
def kind_of(objects: pm.Array, row: int, at: Columns) -> int:
    return 0 if at.kind == ABSENT else int(objects[row, at.kind])


@jit.inline
def kind_slot(objects: pm.Array, row: int, at: Columns) -> int:
    return kind_of(objects, row, at) & (KIND_SLOTS - 1)
