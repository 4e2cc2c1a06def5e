"""The paper's sub-states: one cell for each object as seen in each context."""

import math

import numpy as np

import pellmell as pm
from pellmell_parallel.compiled import inlined, loop


class Cells:
    """Numbers a scene's rows. An integer field keeps its values; any other is cut into bins.

    The scene's own row has one cell per context, after all the objects' cells.
    """

    def __init__(self, schema: pm.Schema, bins: int) -> None:
        observed = schema.columns(*pm.OBSERVED)
        self._objects, per_context = _axes([(k, schema.objects[k]) for k in observed], bins)
        self._context, contexts = _axes(list(enumerate(schema.context)), bins)
        self._own, self.count = per_context * contexts, (per_context + 1) * contexts

    def of(self, scene: pm.Scene) -> pm.Array:
        """The cell of each row."""
        objects, context = scene
        cells = np.empty(len(objects) + 1, np.int32)
        _cells(objects, context, self._objects, self._context, self._own, cells)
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
    return np.array(rows, dtype=float).reshape(len(rows), 4), math.prod(levels)


@inlined
def _extend(cell: int, value: float, axes: pm.Array, k: int) -> int:
    low, span, levels = axes[k, 1], axes[k, 2], axes[k, 3]
    return cell * int(levels) + int(min(max((value - low) * levels / span, 0.0), levels - 1))


@loop
def _cells(
    objects: pm.Array, context: pm.Array, object_axes: pm.Array, context_axes: pm.Array, own: int,
    cells: pm.Array,
) -> None:  # fmt: skip
    setting = 0
    for k in range(len(context_axes)):
        setting = _extend(setting, context[k], context_axes, k)
    for row in range(len(objects)):
        cell = setting
        for k in range(len(object_axes)):
            cell = _extend(cell, objects[row, int(object_axes[k, 0])], object_axes, k)
        cells[row] = cell
    cells[-1] = own + setting
