"""The latest steps as scenes, so that `td` can learn them again when its features change."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_learner.td.replay import NONE

_MOST_BYTES = 64 * 2**20
_OVERHEAD = 1000  # bytes of Python objects for each entry
_FACTS = ("rows", "previous", "lessons", "follow", "on_policy", "eventful", "last")


class Entry(NamedTuple):
    """A scene, and the step that led to it. An episode's first scene has only its `scene`."""

    scene: pm.Scene
    previous: int = NONE  # the number of the entry that the step started from
    lessons: pm.Lessons | None = None
    options: pm.Array | None = None
    follow: int = NONE
    on_policy: bool = False
    eventful: bool = False
    last: bool = False  # of its episode


class Archive:
    """Entries are numbered from 0. Past a limit on memory, the oldest are dropped."""

    def __init__(self) -> None:
        self.entries: deque[Entry] = deque()
        self.first = 0  # the number of the oldest entry
        self._bytes = 0

    def add_step(self, entry: Entry, before: pm.Scene) -> int:
        """Add an entry, and first the scene that it started from if that is not here."""
        if not self.first <= entry.previous < self.first + len(self.entries):
            entry = entry._replace(previous=self.add(Entry(before)))
        return self.add(entry)

    def add(self, entry: Entry) -> int:
        """Returns its number."""
        self.entries.append(entry)
        self._bytes += _size(entry)
        while self._bytes > _MOST_BYTES:
            self._bytes, self.first = self._bytes - _size(self.entries.popleft()), self.first + 1
        return self.first + len(self.entries) - 1

    def numbered(self) -> Iterator[tuple[int, Entry]]:
        return enumerate(self.entries, self.first)

    def state(self, schema: pm.Schema) -> dict[str, Any]:
        """A few long arrays, since a checkpoint cannot hold many short ones."""
        scenes = [entry.scene for entry in self.entries]
        steps = [entry for entry in self.entries if entry.lessons]
        everything = np.ones(schema.action_count, bool)
        parts: dict[str, tuple[type, list[Any]]] = {
            "objects": (float, [scene.objects for scene in scenes]),
            "contexts": (float, [scene.context for scene in scenes]),
            "masks": (bool, [everything if s.mask is None else s.mask for s in scenes]),
            "labels": (np.int32, [labels for e in steps if e.lessons for labels in e.lessons[:2]]),
            "rewards": (float, [entry.lessons.reward for entry in steps if entry.lessons]),
            "options": (np.int64, [entry.options for entry in steps]),
            "facts": (np.int64, [_facts(entry) for entry in self.entries]),
        }
        joined: dict[str, Any] = {
            f"archive_{name}": np.concatenate([np.zeros(0, dtype), *arrays], axis=None, dtype=dtype)
            for name, (dtype, arrays) in parts.items()
        }
        return joined | {"archive_first": self.first}

    def restore(self, state: Mapping[str, Any], schema: pm.Schema, blocks: pm.Array) -> None:
        """`schema` has every column of the scenes. A state that is impossible is a ValueError."""
        reader, self.first = _Reader(state), int(state["archive_first"])
        for facts in state["archive_facts"].reshape(-1, len(_FACTS) + 1).tolist():
            rows, previous, lessons, follow, *flags, old_rows = facts
            objects = reader.take("objects", rows * len(schema.objects))
            context = reader.take("contexts", len(schema.context))
            mask = reader.take("masks", schema.action_count)
            objects = objects.reshape(rows, len(schema.objects))
            entry = Entry(pm.Scene(objects, context, None if mask.all() else mask))
            if lessons != NONE:
                labels = [
                    reader.take("labels", count).astype(np.int64) for count in (old_rows, rows + 1)
                ]
                taught = pm.Lessons(labels[0], labels[1], reader.take("rewards", lessons))
                options = reader.take("options", len(blocks) - 1)
                entry = Entry(entry.scene, previous, taught, options, follow, *map(bool, flags))
                self._check(entry, taught, options, blocks)
            self.add(entry)

    def _check(
        self, entry: Entry, lessons: pm.Lessons, options: pm.Array, blocks: pm.Array
    ) -> None:
        labels, place = np.append(lessons.before, lessons.after), entry.previous - self.first
        rows = (
            len(self.entries[place].scene.objects) + 1 if 0 <= place < len(self.entries) else None
        )
        if not (
            (place < 0 or rows == len(lessons.before))
            and NONE <= labels.min() <= labels.max() < len(lessons.reward)
            and ((blocks[:-1] <= options) & (options < blocks[1:])).all()
            and NONE <= entry.follow < blocks[-1]
            and (entry.scene.mask is None or entry.scene.mask.any())
        ):
            raise ValueError("filter.archive holds an impossible step")


def _size(entry: Entry) -> int:
    return _OVERHEAD + entry.scene.objects.nbytes + entry.scene.context.nbytes


def _facts(entry: Entry) -> list[int]:
    lessons, old_rows = (
        (len(entry.lessons.reward), len(entry.lessons.before)) if entry.lessons else (NONE, 0)
    )
    flags = entry.on_policy, entry.eventful, entry.last
    return [len(entry.scene.objects), entry.previous, lessons, entry.follow, *flags, old_rows]


class _Reader:
    """Cuts the long arrays of a state into pieces again."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._state, self._places = state, dict[str, int]()

    def take(self, name: str, count: int) -> pm.Array:
        start = self._places.get(name, 0)
        piece: pm.Array = self._state[f"archive_{name}"][start : start + count].copy()
        if len(piece) != count:
            raise ValueError(f"filter.archive_{name} is too short")
        self._places[name] = start + count
        return piece
