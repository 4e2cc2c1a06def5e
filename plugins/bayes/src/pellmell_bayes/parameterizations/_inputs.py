"""Scenes and actions as points in the unit cube."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

MAX_ACTION_FIELDS = 4  # the candidate actions are a grid, which grows as a power of this


class Points(NamedTuple):
    """A scene's rows. One that has no value of its own has the kind -1."""

    coordinates: pm.Array  # (rows, dimensions), from 0 to 1
    kinds: pm.Array  # (rows,)


class Inputs:
    """A row's coordinates are its object's observed fields, then the context.

    Where there is a context, the scene's own row is one more object, of a kind of its own, whose
    object fields sit at the middle. So a state may come as one object or as the context.
    """

    def __init__(self, schema: pm.Schema) -> None:
        self._columns = schema.columns("position", "attribute")
        self.fields = (*(schema.objects[column] for column in self._columns), *schema.context)
        self.object_dimensions = len(self._columns)
        self._low, self._span = low_and_span(self.fields)
        self._kind_column, self._first_kind = -1, 0
        self.object_kinds = int(bool(schema.objects) or not schema.context)
        for column in schema.columns("kind"):
            kind = schema.objects[column]
            self._kind_column, self._first_kind = int(column), int(kind.low)
            self.object_kinds = kind.levels
        self.kinds = self.object_kinds + bool(schema.context)
        self._own_kind = self.kinds - 1 if schema.context else -1

    def points(self, scene: pm.Scene) -> Points:
        context = self._low[:0] if scene.context is None else scene.context
        return Points(
            *_points(
                scene.objects, context, self._columns, self._low, self._span,
                self._kind_column, self._first_kind, self._own_kind,
            )
        )  # fmt: skip


def low_and_span(fields: Sequence[pm.Field]) -> tuple[pm.Array, pm.Array]:
    low, high = pm.bounds(fields)
    return low, np.where(high > low, high - low, 1.0)


def check_action_fields(schema: pm.Schema) -> None:
    if (count := len(schema.action_fields)) > MAX_ACTION_FIELDS:
        raise pm.MisfitError(f"actions have {count} fields; the limit is {MAX_ACTION_FIELDS}")


def correlated_root(count: int, correlation: float) -> pm.Array:
    """A factor of the covariance of `count` unit variables that share one correlation."""
    return np.linalg.cholesky(correlation + (1 - correlation) * np.eye(count))


@jit.entry
def _points(
    objects: jit.Floats2,
    context: jit.Floats,
    columns: jit.Ints,
    low: jit.Floats,
    span: jit.Floats,
    kind_column: int,
    first_kind: int,
    own_kind: int,
) -> tuple[pm.Array, pm.Array]:
    coordinates = np.full((len(objects) + 1, len(low)), 0.5)
    kinds = np.zeros(len(objects) + 1, np.int64)
    kinds[-1] = own_kind
    for row in range(len(objects)):
        if kind_column >= 0:
            kinds[row] = int(objects[row, kind_column]) - first_kind
        for axis in range(len(columns)):
            coordinates[row, axis] = (objects[row, columns[axis]] - low[axis]) / span[axis]
    for axis in range(len(columns), len(low)):
        coordinates[:, axis] = (context[axis - len(columns)] - low[axis]) / span[axis]
    return coordinates, kinds
