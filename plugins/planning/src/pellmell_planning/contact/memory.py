"""The steps that the model is fitted to, kept as they were seen."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_planning.contact.layout import Layout

EARLIER, BEFORE, AFTER = range(3)  # the three scenes around a step
GAINS = np.array([1, 0.4, 0.15])  # of the running means of an object's own moves

MOST_STEPS = 16_000
MOST_SIGHTINGS = 160_000
_SAMPLED_SIGHTINGS = 12_000
_MOST_ENDINGS = 300
_ACTION_LEVELS = 5  # along each field, to tell common continuous actions from rare ones


class Sample(NamedTuple):
    """Some steps, and the objects that were seen before each."""

    steps: pm.Array
    weights: pm.Array  # how many steps each stands for
    sightings: pm.Array
    step_of: pm.Array  # per sighting


class Memory:
    """When it is full, it keeps its first quarter, in which it explored, and its latest half."""

    def __init__(self, layout: Layout) -> None:
        step: list[Any] = [
            ("contexts", float, (3, layout.fields)),
            ("actions", float, (2, layout.controls or 1)),  # the last one, then the one taken
            ("reward", float),
            ("ended", float),
            ("seen", float),  # its number of sightings
        ]
        sighting: list[Any] = [
            ("kind", float),
            ("places", float, (3, layout.axes)),
            ("new", float),  # it was not seen earlier
            ("lost", float),  # it was not seen after, so that place is the predicted one
            ("velocities", float, (len(GAINS), layout.axes)),
        ]
        self._steps, self._sightings = np.zeros(0, step), np.zeros(0, sighting)
        self._step_count = self._sighting_count = 0
        self._continuous = layout.controls > 0

    @property
    def steps(self) -> pm.Array:
        return self._steps[: self._step_count]

    @property
    def sightings(self) -> pm.Array:
        return self._sightings[: self._sighting_count]

    def add(self, step: tuple[object, ...], **sightings: pm.Array) -> None:
        """Keep a step's fields, without its last, and the columns of its sightings."""
        seen = len(sightings["kind"])
        if self._step_count >= MOST_STEPS or self._sighting_count + seen > MOST_SIGHTINGS:
            self._thin()
        self._steps = _with_room(self._steps, self._step_count + 1)
        self._sightings = _with_room(self._sightings, self._sighting_count + seen)
        self._steps[self._step_count] = (*step, seen)
        rows = self._sightings[self._sighting_count : self._sighting_count + seen]
        for name, column in sightings.items():
            rows[name] = column
        self._step_count += 1
        self._sighting_count += seen

    def state(self) -> dict[str, pm.Array]:
        return {
            "memory.steps": _as_numbers(self.steps),
            "memory.sightings": _as_numbers(self.sightings),
        }

    def restore(self, state: Mapping[str, pm.Array]) -> None:
        self._steps = state["memory.steps"].flatten().view(self._steps.dtype)
        self._sightings = state["memory.sightings"].flatten().view(self._sightings.dtype)
        self._step_count, self._sighting_count = len(self._steps), len(self._sightings)

    def sample(self, size: int, rng: np.random.Generator, since: float = 0.0) -> Sample:
        """About so many steps from a share of the way through, and all the latest endings."""
        ended = self.steps["ended"] > 0
        endings, others = np.flatnonzero(ended), np.flatnonzero(~ended)
        others = others[int(since * len(others)) :]
        groups = endings[-_MOST_ENDINGS:], rng.permutation(others)[: self._affordable(size)]
        shares = [len(endings) / max(len(groups[0]), 1), len(others) / max(len(groups[1]), 1)]
        return self._gather(np.concatenate(groups), np.repeat(shares, [*map(len, groups)]))

    def varied(self, size: int, rng: np.random.Generator) -> Sample:
        """About so many steps, in which an action that is rarely taken counts like any other."""
        actions = self.steps["actions"][:, 1]
        if self._continuous:
            actions = np.rint((actions + 1) * (_ACTION_LEVELS - 1) / 2)
        cells = (actions @ _ACTION_LEVELS ** np.arange(actions.shape[1])).astype(np.int64)
        keys, size = rng.random(len(cells)) * np.bincount(cells)[cells], self._affordable(size)
        chosen = np.argpartition(keys, size)[:size] if size < len(keys) else np.arange(len(keys))
        return self._gather(chosen, np.ones(len(chosen)))

    def _affordable(self, size: int) -> int:
        return min(size, _SAMPLED_SIGHTINGS * self._step_count // max(self._sighting_count, 1))

    def _gather(self, chosen: pm.Array, weights: pm.Array) -> Sample:
        seen = self.steps["seen"].astype(np.int64)
        step_of = np.repeat(np.arange(len(chosen)), seen[chosen])
        shifts = seen.cumsum()[chosen] - seen[chosen].cumsum()
        sightings = self.sightings.take(np.arange(len(step_of)) + shifts[step_of])
        return Sample(self.steps.take(chosen), weights, sightings, step_of)

    def _thin(self) -> None:
        steps, sightings = self.steps, self.sightings
        first, last = len(steps) // 4, len(steps) // 2
        start, stop = (int(steps["seen"][:end].sum()) for end in (first, last))
        self._step_count = _cut(steps, first, last)
        self._sighting_count = _cut(sightings, start, stop)


def _as_numbers(records: pm.Array) -> pm.Array:
    """A view of records as the rows of a plain array."""
    return records.view(float).reshape(len(records), records.itemsize // 8)


def _with_room(records: pm.Array, size: int) -> pm.Array:
    if size <= len(records):
        return records
    grown = np.zeros(2 * size, records.dtype)
    _as_numbers(grown)[: len(records)] = _as_numbers(records)
    return grown


def _cut(records: pm.Array, start: int, stop: int) -> int:
    """Remove a stretch in place, and return the length that is left."""
    length, rows = len(records) - (stop - start), _as_numbers(records)
    rows[start:length] = rows[stop:]
    return length
