"""From a Gymnasium observation to a scene."""

import itertools
from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, choose
from pellmell_gym.options import GymOptions
from pellmell_gym.sources import Grid, Rows, Source, label, leaves, pick, source_for

_NO_OBJECTS = np.zeros((0, 0))


class Observations:
    """Lists and grids give the objects; everything else is context.

    Several lists become one, with a last column that says which list a row came from.
    """

    def __init__(self, space: spaces.Space[Any], options: GymOptions) -> None:
        found = list(leaves(space))
        known = [label(path[:1], "") for path, _ in found]
        for key in set(options.keys) - set(known):
            raise pm.PellmellError(
                f"environment.keys: the observation has no {key!r}. {pm.suggest(key, known)}"
            )
        sources = [
            (path, source_for(part, path, options))
            for (path, part), key in zip(found, known, strict=True)
            if key in (options.keys or known)
        ]
        self._sources = sorted(sources, key=lambda item: not item[1].objects)
        self._lists = [source for _, source in self._sources if source.objects]
        _check_applicable(options, self._lists)
        columns = _joined(self._lists)
        self._width, self._presence = len(columns), options.presence
        if self._presence is not None and self._presence >= self._width:
            raise pm.PellmellError(f"environment.presence must be a column below {self._width}")
        kept, self.objects = choose(columns, options.objects, "objects", self._presence)
        self._kept = None if kept == list(range(self._width)) else kept
        shared = [column for _, source in self._sources for column in source.context]
        own_presence = self._presence if options.own_row else None
        kept, self.context = choose(shared, options.context, "context", own_presence)
        self._shared = np.array(kept, np.int64)
        self._dropping = [index for index, field in enumerate(options.objects) if field.drop]
        self._low, self._high = pm.bounds([self.objects[index] for index in self._dropping])

    def reset(self) -> None:
        for _, source in self._sources:
            source.reset()

    def scene(self, observation: Any) -> pm.Scene:
        parts = [source.read(pick(observation, path)) for path, source in self._sources]
        context = np.concatenate([part[1] for part in parts]) if len(parts) > 1 else parts[0][1]
        objects = self._objects([part[0] for part in parts[: len(self._lists)]])
        return pm.Scene(objects, context.take(self._shared))

    def _objects(self, lists: list[pm.Array]) -> pm.Array:
        if not lists:
            return _NO_OBJECTS
        rows = lists[0]
        if len(lists) > 1:
            rows = np.concatenate([self._tagged(*item) for item in enumerate(lists)])
        if self._presence is not None:
            rows = rows[rows[:, self._presence] != 0]
        if self._kept is not None:
            rows = rows[:, self._kept]
        if self._dropping:
            values = rows[:, self._dropping]
            rows = rows[~((values < self._low) | (values > self._high)).any(axis=1)]
        return rows

    def _tagged(self, number: int, rows: pm.Array) -> pm.Array:
        tagged = np.zeros((len(rows), self._width))
        tagged[:, : rows.shape[1]], tagged[:, -1] = rows, number
        return tagged


def _joined(lists: list[Source]) -> list[Column]:
    """Columns that cover every list. A narrower list is padded with zeros."""
    if len(lists) < 2:
        return lists[0].objects if lists else []
    joined = []
    for alike in itertools.zip_longest(*(source.objects for source in lists)):
        first = next(filter(None, alike))
        _, lows, highs, integers, _ = zip(
            *(c or Column("", 0, 0, True) for c in alike), strict=True
        )
        role = "attribute" if first.role == "kind" else first.role
        joined.append(Column(first.name, min(lows), max(highs), all(integers), role))
    return [*joined, Column("list", 0, len(lists) - 1, True, "kind")]


def _check_applicable(options: GymOptions, lists: list[Source]) -> None:
    """An option that would do nothing is a misunderstanding, so it is refused."""
    usual = GymOptions()
    for kind, what, names in (
        (Rows, "a list of rows", ("presence", "own_row")),
        (Grid, "a grid", ("anchor", "background", "grid", "channels_first")),
    ):
        for name in names:
            given = getattr(options, name) != getattr(usual, name)
            if given and not any(isinstance(source, kind) for source in lists):
                raise pm.PellmellError(f"environment.{name} is set, but nothing observed is {what}")
