"""Scenes and actions as points in the unit cube."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

MAX_ACTION_FIELDS = 4  # the candidate actions are a grid, which grows as a power of this
_MIDDLE = 0.5
_DEVIATIONS = 16 / 3  # standard deviations in a unit, where the scale comes from data
_NEGLIGIBLE = 1e-100  # a range whose square could be lost


class Points(NamedTuple):
    """A scene's rows. One that has no value of its own has the kind -1."""

    coordinates: pm.Array  # (rows, dimensions), from about 0 to 1 unless they are unscaled
    kinds: pm.Array  # (rows,)


class Scale(NamedTuple):
    """A field's coordinate is (value - origin) / unit."""

    origin: pm.Array
    unit: pm.Array


class Inputs:
    """A row's coordinates are its object's observed fields, then the context.

    Where there is a context, the scene's own row is one more object, of a kind of its own, whose
    object fields sit at the middle. So a state may come as one object or as the context.
    """

    def __init__(self, schema: pm.Schema) -> None:
        self._columns = schema.columns("position", "attribute")
        self.fields = (*(schema.objects[column] for column in self._columns), *schema.context)
        self.object_dimensions = len(self._columns)
        self.bounds = low_and_span(self.fields)
        self._identity = Scale(np.zeros(len(self.fields)), np.ones(len(self.fields)))
        self._kind_column, self._first_kind = -1, 0
        self.object_kinds = int(bool(schema.objects) or not schema.context)
        for column in schema.columns("kind"):
            kind = schema.objects[column]
            self._kind_column, self._first_kind = int(column), int(kind.low)
            self.object_kinds = kind.levels
        self.kinds = self.object_kinds + bool(schema.context)
        self.own_kind = self.kinds - 1 if schema.context else -1

    def points(self, scene: pm.Scene, scale: Scale | None = None) -> Points:
        """A scene's rows at a scale; by default, the one that maps the bounds to 0 and 1."""
        origin, unit = scale or self.bounds
        context = origin[:0] if scene.context is None else scene.context
        kinds = (self._kind_column, self._first_kind, self.own_kind)
        return Points(*_points(scene.objects, context, self._columns, origin, unit, kinds))

    def unscaled(self, scene: pm.Scene) -> Points:
        return self.points(scene, self._identity)

    def scaled(self, unscaled: Points, scale: Scale) -> Points:
        coordinates = (unscaled.coordinates - scale.origin) / scale.unit
        coordinates[unscaled.kinds == self.own_kind, : self.object_dimensions] = _MIDDLE
        return Points(coordinates, unscaled.kinds)

    def scale_for(self, unscaled: Points) -> Scale:
        """Each field's mean and spread. One that has never varied keeps the unit of its bounds."""
        origin, unit = self.bounds.origin.copy(), self.bounds.unit.copy()
        of_objects = unscaled.kinds != self.own_kind
        for axis, column in enumerate(unscaled.coordinates.T):
            values = column[of_objects] if axis < self.object_dimensions else column
            if len(values) and np.ptp(values) > _NEGLIGIBLE:
                unit[axis] = _DEVIATIONS * values.std()
                origin[axis] = values.mean() - _MIDDLE * unit[axis]
        return Scale(origin, unit)


def low_and_span(fields: Sequence[pm.Field]) -> Scale:
    """The scale that maps the bounds to 0 and 1. It leaves a field without them as it is."""
    low, high = pm.bounds(fields)
    bounded = np.isfinite(high - low)
    return Scale(np.where(bounded, low, 0.0), np.where(bounded & (high > low), high - low, 1.0))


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
    kind_codes: tuple[int, int, int],
) -> tuple[pm.Array, pm.Array]:
    kind_column, first_kind, own_kind = kind_codes
    coordinates = np.full((len(objects) + 1, len(low)), _MIDDLE)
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
