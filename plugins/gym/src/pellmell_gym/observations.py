"""From a Gymnasium observation to a scene."""

import itertools
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import Column, Path, Selection, covering, is_text, label, leaves, pick
from pellmell_gym.grids import Grid, Image, is_image
from pellmell_gym.options import GymOptions, RowOptions
from pellmell_gym.sources import NOTHING, Listed, Rows, Source

MASK = "action_mask"  # the usual key, in `info` or in a Dict observation
_NO_OBJECTS = np.zeros((0, 0))
_PADDING = Column("", 0, 0, True)


class Observations:
    """Lists, grids and cuts of the vector give the objects; everything else is context.

    Several lists become one, with a last column that says which list a row came from.
    """

    def __init__(self, space: spaces.Space[Any], options: GymOptions) -> None:
        self._options = options
        parts = _chosen(space, options)
        images = {path: part for path, part in parts.items() if is_image(part, options)}
        self._image = [(p, Image(part, label(p, "state"), options)) for p, part in images.items()]
        sources = [(p, _source(part, p, options)) for p, part in parts.items() if p not in images]
        self._sources = sorted(sources, key=lambda item: not item[1].objects)
        self._lists = [source for _, source in self._sources if source.objects]
        self._select([column for _, source in self._sources for column in source.context])
        self._check_applicable()
        self.frame = self._image[0][1].shape if self._image else ()
        self.full = False  # some list of the latest scene had no row to spare

    def _select(self, vector: list[Column]) -> None:
        options = self._options
        cuts = [_cut_columns(vector, cut) for cut in options.rows]
        columns = _joined([*(source.objects for source in self._lists), *cuts])
        self._width = len(columns)
        if options.presence is not None and options.presence >= self._width:
            raise pm.PellmellError(f"environment.presence must be a column below {self._width}")
        self._objects = Selection("objects", options.objects, columns, vector, [options.presence])
        spare: set[int | None] = {k for cut in options.rows for k in range(cut.start, _stop(cut))}
        spare.add(options.presence if options.own_row else None)
        self._context = Selection("context", options.context, vector, vector, spare)
        self.objects, self.context = self._objects.fields, self._context_fields()
        self._dropping = [index for index, field in enumerate(options.objects) if field.drop]
        self._low, self._high = pm.bounds([self.objects[index] for index in self._dropping])
        # A Sequence has as many rows as it needs.
        self._padded = [not isinstance(source, Listed) for source in self._lists]
        self._padded += [True] * len(cuts)

    def _context_fields(self) -> list[pm.Field]:
        """What the objects' positions are relative to is the agent's position."""
        origins = {field.relative_to for field in self._options.objects if field.role == "position"}
        return [
            attrs.evolve(field, role="position")
            if index in origins and field.role == "attribute"
            else field
            for index, field in zip(self._context.indices, self._context.fields, strict=True)
        ]

    def _check_applicable(self) -> None:
        """An option that would do nothing is a misunderstanding, so it is refused."""
        if len(self._image) + bool(self._width) > 1:
            raise pm.PellmellError(
                "environment: a scene holds one image or some objects, and this observation has "
                "more. Choose with environment.keys."
            )
        rows, grid = (any(isinstance(s, kind) for s in self._lists) for kind in (Rows, Grid))
        for there, what, names in (
            (rows, "a list of rows", ["own_row"]),
            (rows or self._options.rows, "a list of rows", ["presence"]),
            (grid, "a grid", ["anchor", "background", "grid"]),
            (grid or self._image, "a grid", ["channels_first"]),
            (self._image or not self._options.image, "an image", ["image"]),
        ):
            for name in names:
                if not there and getattr(self._options, name) != getattr(GymOptions(), name):
                    raise pm.PellmellError(
                        f"environment.{name} is set, but nothing observed is {what}"
                    )

    def reset(self) -> None:
        for _, source in self._sources:
            source.reset()

    def scene(self, observation: Any, mask: pm.Array | None) -> pm.Scene:
        parts = [source.read(pick(observation, path)) for path, source in self._sources]
        vector = (
            parts[0][1] if len(parts) == 1 else np.concatenate([NOTHING, *(p[1] for p in parts)])
        )
        objects, frame = _NO_OBJECTS, None
        if self._width:
            objects = self._all_rows([part[0] for part in parts[: len(self._lists)]], vector)
        for path, image in self._image:
            frame = image.read(pick(observation, path))
        return pm.Scene(objects, self._context.take(vector, vector), mask, None, frame)

    def _all_rows(self, lists: list[pm.Array], vector: pm.Array) -> pm.Array:
        for cut in self._options.rows:
            lists.append(vector[cut.start : _stop(cut)].reshape(cut.count, cut.width))
        self.full = False
        if len(lists) == 1:
            return self._kept(0, lists[0], vector)
        tagged = (self._tagged(number, rows) for number, rows in enumerate(lists))
        return np.concatenate([self._kept(k, rows, vector) for k, rows in enumerate(tagged)])

    def _kept(self, number: int, given: pm.Array, vector: pm.Array) -> pm.Array:
        presence = self._options.presence
        rows = given if presence is None else given[given[:, presence] != 0]
        rows = self._objects.take(rows, vector)
        if self._dropping:
            values = rows[:, self._dropping]
            rows = rows[~((values < self._low) | (values > self._high)).any(axis=1)]
        if presence is not None and self._padded[number] and len(rows) == len(given):
            self.full = True
        return rows

    def _tagged(self, number: int, rows: pm.Array) -> pm.Array:
        tagged = np.zeros((len(rows), self._width))
        tagged[:, : rows.shape[1]], tagged[:, -1] = rows, number
        return tagged


def _chosen(space: spaces.Space[Any], options: GymOptions) -> dict[Path, spaces.Space[Any]]:
    """The parts that hold numbers, other than a mask."""
    found = {path: part for path, part in leaves(space) if not is_text(part) and path != (MASK,)}
    if not found:
        raise pm.PellmellError(f"environment: the observation holds no numbers: it is {space}")
    known = [label(path[:1], "") for path in found]
    for key in set(options.keys) - set(known):
        raise pm.PellmellError(
            f"environment.keys: the observation has no {key!r}. {pm.suggest(key, known)}"
        )
    return {path: found[path] for path in found if label(path[:1], "") in (options.keys or known)}


def _source(space: spaces.Space[Any], path: Path, options: GymOptions) -> Source:
    axes, kind = len(space.shape or ()), Source
    if isinstance(space, spaces.Sequence):
        kind = Listed
    elif axes == 3 or (axes == 2 and options.grid):
        kind = Grid
    elif axes == 2:
        kind = Rows
    return kind(space, label(path, "state"), options)


def _stop(cut: RowOptions) -> int:
    return cut.start + cut.count * cut.width


def _cut_columns(vector: list[Column], cut: RowOptions) -> list[Column]:
    if _stop(cut) > len(vector):
        raise pm.PellmellError(
            f"environment.rows: {cut.count} rows of {cut.width} from column {cut.start} need "
            f"{_stop(cut)} columns, and the observation's vector has {len(vector)}"
        )
    stretch = vector[cut.start : _stop(cut)]
    return [covering(f"column{k}", stretch[k :: cut.width]) for k in range(cut.width)]


def _joined(lists: list[list[Column]]) -> list[Column]:
    """Columns that cover every list. A narrower list is padded with zeros."""
    if len(lists) < 2:
        return lists[0] if lists else []
    joined = []
    for alike in itertools.zip_longest(*lists, fillvalue=_PADDING):
        first = next(column for column in alike if column is not _PADDING)
        role = "attribute" if first.role == "kind" else first.role
        joined.append(covering(first.name, alike)._replace(role=role))
    return [*joined, Column("list", 0, len(lists) - 1, True, "kind")]
