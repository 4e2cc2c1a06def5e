"""The paper's sub-states: one cell for each object as seen in each context."""

import math
from typing import Annotated

import numpy as np

import pellmell as pm
from pellmell import jit

_AXIS = np.dtype([("column", int), ("low", float), ("span", float), ("levels", float)])
_Axes = Annotated[pm.Array, jit.Layout(_AXIS, 1)]


class Cells:
    """Numbers a scene's rows. An integer field keeps its values; any other is cut into bins.

    The scene's own row has one cell per context, after all the objects' cells.
    """

    def __init__(self, schema: pm.Schema, bins: int) -> None:
        observed = schema.columns(*pm.OBSERVED)
        self._objects, per_context = _axes([(k, schema.objects[k]) for k in observed], bins)
        self._context, contexts = _axes(
            [(k, f) for k, f in enumerate(schema.context) if f.role in pm.OBSERVED], bins
        )
        self._own, self.count = per_context * contexts, (per_context + 1) * contexts

    def coordinates(self, cells: pm.Array, columns: pm.Array) -> pm.Array:
        """The values of some integer fields in each of some objects' cells, along a last axis."""
        values = np.empty((*cells.shape, len(self._objects)))
        for place, axis in reversed(list(enumerate(self._objects))):
            cells, level = np.divmod(cells, int(axis["levels"]))
            values[..., place] = axis["low"] + level
        return values[..., np.searchsorted(self._objects["column"], columns)]

    def of(self, scene: pm.Scene) -> pm.Array:
        """The cell of each row."""
        cells = np.empty(len(scene.objects) + 1, np.int32)
        _cells(scene.objects, scene.context, self._objects, self._context, self._own, cells)
        return cells

    def table(self, what: str, columns: int, fill: float = 0.0) -> pm.Array:
        """An array with a row per cell, if it fits in memory."""
        self.check(what, columns)
        return np.full((self.count, columns), fill)

    def check(self, what: str, columns: int) -> None:
        advice = "narrow the fields' ranges, or use fewer bins"
        pm.check_memory(f"{what}, with {self.count:,} cells,", self.count * columns, advice)


def _axes(fields: list[tuple[int, pm.Field]], bins: int) -> tuple[pm.Array, int]:
    levels = [field.levels if field.integer else bins for _, field in fields]
    rows = [
        (column, field.low, count if field.integer else field.span, count)
        for (column, field), count in zip(fields, levels, strict=True)
    ]
    return np.array(rows, _AXIS), math.prod(levels)


@jit.inline
def _extend(cell: int, value: float, axes: pm.Array, k: int) -> int:
    axis = axes[k]
    level = min(max((value - axis.low) * axis.levels / axis.span, 0.0), axis.levels - 1)
    return cell * int(axis.levels) + int(level)


@jit.entry
def _cells(
    objects: jit.Floats2,
    context: jit.Floats,
    object_axes: _Axes,
    context_axes: _Axes,
    own: int,
    cells: jit.Indices,
) -> None:
    setting = 0
    for k in range(len(context_axes)):
        setting = _extend(setting, context[k], context_axes, k)
    for row in range(len(objects)):
        cell = setting
        for k in range(len(object_axes)):
            cell = _extend(cell, objects[row, object_axes[k].column], object_axes, k)
        cells[row] = cell
    cells[-1] = own + setting
