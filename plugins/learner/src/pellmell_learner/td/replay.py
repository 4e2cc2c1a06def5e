"""The replay memory of `td`.

A *record* is the summed features of a group of rows. Once a lesson starts from it, it also has an
action, a reward and a next record. The group that ends one lesson usually starts the following
one, so records chain along an episode and each scene is stored once.
"""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.hashing import mixed

NONE = -1  # as a record or an action
BEST = -1  # as the action to bootstrap on
RECORD = np.dtype(
    [
        ("start", np.int64),  # its features are indices[start:stop]
        ("stop", np.int64),
        ("rows", np.int64),
        ("previous", np.int64),
        ("next", np.int64),
        ("event", np.int64),  # the latest record, up to this one, with an unusual reward or an end
        ("follow", np.int64),  # the action in the next record to bootstrap on
        ("on_policy", np.int64),  # whether a return may run back through this action
        ("reward", np.float64),
    ]
)
OLDEST, NEWEST, FILLED = range(3)  # the places in `marks`
_MOST_ENTRIES = 2**25
_LONGEST_LEAD = 30


class Buffer(NamedTuple):
    """The arrays of a `Replay`. Those from the oldest record up to the newest are in use."""

    records: Annotated[pm.Array, jit.Layout(RECORD, 1)]
    options: jit.Indices2  # (records, blocks): the action taken there, or NONE
    legal: jit.Flags2  # (records, options)
    indices: Annotated[pm.Array, jit.Layout(np.uint32, 1)]  # of all records' features
    amounts: jit.Singles
    marks: jit.Ints  # the oldest record, the first unused record and the first unused entry
    places: jit.Indices  # scratch: per feature, where it was last put within a record
    most_records: int


class Taken(NamedTuple):
    """What all the lessons of a step share."""

    options: jit.Ints
    follow: int
    on_policy: bool
    eventful: bool
    last: bool  # of its episode
    stretch: int  # how many steps back to learn from
    mask: jit.Flags  # of the scene that followed; empty if every action is legal


class Replay:
    """Keeps a `Buffer` large enough. Records are appended, and moved to the front when it fills."""

    def __init__(self, most_records: int, features: int, blocks: pm.Array) -> None:
        self.dropped = 0  # how far the records have moved in all
        self.buffer = Buffer(
            np.zeros(0, RECORD),
            np.zeros((0, len(blocks) - 1), np.int32),
            np.zeros((0, blocks[-1]), bool),
            np.zeros(0, np.uint32),  # unsigned, so that Numba need not allow for negative indices
            np.zeros(0, np.float32),
            np.zeros(3, np.int64),
            np.zeros(features, np.int32),
            most_records,
        )

    def make_room(self, entries: int, lessons: int) -> bool:
        """True if `buffer` is a new one."""
        buffer = self.buffer
        _, newest, filled = buffer.marks.tolist()
        full = newest + 2 * lessons > len(buffer.records) or filled + entries > len(buffer.indices)
        if full:
            self._lay_out(self.state(), 2 * lessons, entries)
        return bool(full)

    def clear(self) -> None:
        self.dropped += int(self.buffer.marks[NEWEST])
        self.buffer.marks.fill(0)

    def state(self) -> dict[str, Any]:
        """What is in use, numbered from 0."""
        buffer, (oldest, newest, filled) = self.buffer, self.buffer.marks.tolist()
        records = buffer.records[oldest:newest].copy()
        start = records["start"][0] if len(records) else filled
        records["start"] -= start
        records["stop"] -= start
        for link in ("previous", "next", "event"):
            records[link] = np.maximum(records[link] - oldest, NONE)
        return {
            "records": records,
            "options": buffer.options[oldest:newest],
            "legal": buffer.legal[oldest:newest],
            "indices": buffer.indices[start:filled],
            "amounts": buffer.amounts[start:filled],
            "dropped": self.dropped + oldest,
        }

    def restore(self, state: Mapping[str, Any]) -> bool:
        """False, and no change, if no replay could have that state."""
        if possible := _possible(state, len(self.buffer.places)):
            self._lay_out(state, 0, 0)
        return possible

    def _lay_out(self, state: Mapping[str, Any], records: int, entries: int) -> None:
        """Put a state at the front of the arrays, with room for at least so many more."""
        arrays: dict[str, Any] = {}
        more = dict.fromkeys(("records", "options", "legal"), records)
        more |= dict.fromkeys(("indices", "amounts"), entries)
        for name, needed in more.items():
            used, array = state[name], getattr(self.buffer, name)
            if len(array) < 1.25 * (len(used) + needed):  # or it would soon be full again
                array = np.zeros((2 * (len(used) + needed) + 4096, *used.shape[1:]), used.dtype)
            array[: len(used)] = used
            arrays[name] = array
        marks = np.array([0, len(state["records"]), len(state["indices"])])
        self.buffer, self.dropped = self.buffer._replace(marks=marks, **arrays), state["dropped"]


def _possible(state: Mapping[str, Any], features: int) -> bool:
    records, legal, indices = state["records"], state["legal"], state["indices"]
    numbers, edges = np.arange(len(records)), np.append(0, records["stop"])
    choices = np.append(state["options"], records["follow"])
    return bool(
        type(state["dropped"]) is int
        and 0 <= state["dropped"] < 2**62
        and len(legal) == len(state["options"]) == len(records)
        and ((records["event"] >= NONE) & (records["event"] <= numbers)).all()
        and legal.any(axis=1).all()
        and len(state["amounts"]) == len(indices) == edges[-1]
        and (indices < features).all()
        and ((records["start"] == edges[:-1]) & (records["start"] <= records["stop"])).all()
        and ((records["previous"] >= NONE) & (records["previous"] < numbers)).all()
        and ((records["next"] == NONE) | (records["next"] > numbers)).all()
        and (records["next"] < len(records)).all()
        and ((choices >= NONE) & (choices < legal.shape[1])).all()
        and np.isfinite(records["reward"]).all()
    )


class Groups(NamedTuple):
    """Each lesson's rows, as a linked list that ends with -1."""

    first: pm.Array  # per lesson
    following: pm.Array  # per row


@jit.inline
def group(labels: pm.Array, lessons: int) -> Groups:
    first, following = np.full(lessons, -1), np.empty(len(labels), np.int64)
    for row in range(len(labels) - 1, -1, -1):
        if labels[row] >= 0:
            following[row], first[labels[row]] = first[labels[row]], row
    return Groups(first, following)


@jit.inline
def append(buffer: Buffer, code: pm.Features, groups: Groups, lesson: int, mask: pm.Array) -> int:
    """Add a record of a lesson's rows, merging repeated features. An empty mask allows all."""
    indices, amounts, number = buffer.indices, buffer.amounts, buffer.marks[NEWEST]
    start = stop = buffer.marks[FILLED]
    row, rows = groups.first[lesson], 0
    while row >= 0:
        for slot in range(code.indices.shape[1]):
            feature, amount = code.indices[row, slot], code.values[row, slot]
            entry = start + buffer.places[feature]
            if entry < stop and indices[entry] == feature:
                amounts[entry] += amount
            elif amount != 0:
                indices[stop], amounts[stop], buffer.places[feature] = feature, amount, stop - start
                stop += 1
        row, rows = groups.following[row], rows + 1
    record = buffer.records[number]
    record.start = start
    record.stop = stop
    record.rows = rows
    record.reward = 0
    record.on_policy = 0
    record.previous, record.next, record.follow = NONE, NONE, BEST
    record.event = buffer.records[number - 1].event if number else NONE
    buffer.options[number].fill(NONE)
    for action in range(buffer.legal.shape[1]):
        buffer.legal[number, action] = len(mask) == 0 or mask[action]
    buffer.marks[NEWEST], buffer.marks[FILLED] = number + 1, stop
    return int(number)


@jit.inline
def holds(buffer: Buffer, number: int) -> bool:
    return bool(buffer.marks[OLDEST] <= number < buffer.marks[NEWEST])


@jit.inline
def find(buffer: Buffer, opened: pm.Array, groups: Groups, lesson: int) -> int:
    """The record that ended a lesson with exactly this lesson's rows, or NONE."""
    row, rows = groups.first[lesson], 0
    number = int(opened[row]) if len(opened) == len(groups.following) else NONE
    while row >= 0 and number >= 0 and opened[row] == number:
        row, rows = groups.following[row], rows + 1
    return (
        number
        if holds(buffer, number) and row < 0 and buffer.records[number].rows == rows
        else NONE
    )


@jit.inline
def forget(buffer: Buffer, keep_from: int) -> None:
    """Let go of the oldest records while there are too many."""
    marks = buffer.marks
    while marks[OLDEST] < keep_from and (
        marks[NEWEST] - marks[OLDEST] > buffer.most_records
        or marks[FILLED] - buffer.records[marks[OLDEST]].start > _MOST_ENTRIES
    ):
        marks[OLDEST] += 1


@jit.inner
def sample(buffer: Buffer, count: int, seed: int, eventful: float, recency: float) -> pm.Array:
    """Some records at random. A share `eventful` of them come at or shortly before an event."""
    newest, held = buffer.marks[NEWEST] - 1, buffer.marks[NEWEST] - buffer.marks[OLDEST]
    numbers = np.full(count, NONE)
    for place in range(count if held else 0):
        number = newest - int(_draw(seed, 3 * place) ** (1 + recency) * held)
        if _draw(seed, 3 * place + 1) < eventful and holds(buffer, buffer.records[number].event):
            number = buffer.records[number].event
            for _ in range(int(_draw(seed, 3 * place + 2) ** 2 * _LONGEST_LEAD)):
                if holds(buffer, buffer.records[number].previous):
                    number = buffer.records[number].previous
        numbers[place] = number
    return numbers


@jit.inner
def _draw(seed: int, counter: int) -> float:
    """A number from 0 to 1, by SplitMix64. Calling NumPy's generator would cost far more."""
    return float(mixed(np.uint64(seed * 0x2545F4914F6CDD1D + counter)) >> np.uint64(11)) / 2**53
