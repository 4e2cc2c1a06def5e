"""What the model reads of a schema: kinds, positions, the context, and features of actions."""

import itertools
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

MAX_AXES = 3
MAX_KINDS = 256
MAX_CONTEXT = 32
MAX_ACTIONS = 128
MAX_ACTION_FIELDS = 6

_HIGHEST_DEGREE = 5
_MOST_MONOMIALS = 28
_FEW_CHOICES = 32


class Seen(NamedTuple):
    """The objects of a scene."""

    kinds: jit.Ints  # counted from 0
    places: jit.Floats2
    doubtful: jit.Flags  # the matcher has only carried it forward


class Layout:
    """The sizes of a task, and the places of things in the robot's state.

    The state is the context, the robot's position and the offset of its goal (together its
    `slots`), then the last change of each of those, and then its last action.
    """

    def __init__(self, schema: pm.Schema) -> None:
        self._positions = position_columns(schema)
        self._kind, self._doubt = schema.columns("kind"), schema.columns("doubt")
        kinds = [schema.objects[column] for column in self._kind]
        _check_limits(schema, kinds)
        self._first_kind = kinds[0].low if kinds else 0.0
        self.kinds = kinds[0].levels if kinds else 1
        self._on_a_grid = all(schema.objects[column].integer for column in self._positions)
        self.fields = len(schema.context)
        self.axes = len(self._positions) or min(max(self.fields, 1), 2)
        self.controls = len(schema.action_fields)
        self._choices = schema.action_count
        self._low, self._high = pm.bounds(schema.action_fields)
        self._middle, self._per_half = (self._low + self._high) / 2, 2 / (self._high - self._low)
        self._monomials, degrees = _monomials(self.controls)
        self.basis_size = self._choices + 1 if self._choices else len(degrees)
        # The features that are worth trying with every other: powers up to 2, or a few choices.
        self.plain_basis = sum(degree <= 2 for degree in degrees)
        if 0 < self._choices <= _FEW_CHOICES:
            self.plain_basis = self.basis_size
        self.origin = slice(self.fields, self.fields + self.axes)
        self.goal = slice(self.origin.stop, self.origin.stop + self.axes)
        self.slots = self.goal.stop
        self.state_size = 2 * self.slots + self.controls

    def read(self, objects: pm.Array) -> Seen:
        """Matchers see scenes without the last columns, which tell of doubt."""
        if not len(self._positions):
            return Seen(np.zeros(0, np.int64), np.zeros((0, self.axes)), np.zeros(0, bool))
        kinds, doubtful = np.zeros(len(objects), np.int64), np.zeros(len(objects), bool)
        for column in self._kind:
            kinds = (objects[:, column] - self._first_kind).astype(np.int64)
        for column in self._doubt:
            doubtful = objects[:, column] > 0 if column < objects.shape[1] else doubtful
        return Seen(kinds, objects.take(self._positions, axis=1), doubtful)

    def real(self, places: pm.Array) -> pm.Array:
        """The rows that are objects. Off a grid, one at exactly zero is padding or the robot."""
        return np.arange(len(places)) if self._on_a_grid else np.flatnonzero(places.any(axis=1))

    def scaled(self, actions: pm.Array) -> pm.Array:
        """(controls or 1, ...): continuous actions from -1 to 1, and discrete ones as they are."""
        if self._choices:
            return np.ascontiguousarray(actions[None], float)
        scaled = np.array(actions, float, order="C")
        rows = scaled.reshape(self.controls, -1)
        rows -= self._middle[:, None]
        rows *= self._per_half[:, None]
        return scaled

    def basis(self, scaled: pm.Array) -> pm.Array:
        """Features of (controls, n) scaled actions: 1, then monomials or one flag for each."""
        if not self._choices:
            return _multiply(np.ascontiguousarray(scaled), self._monomials)
        flags = np.zeros((self.basis_size, scaled.shape[1]))
        flags[0] = flags[1 + scaled[0].astype(np.int64), np.arange(scaled.shape[1])] = 1
        return flags


def position_columns(schema: pm.Schema) -> pm.Array:
    """Where no field is marked as a position, a few plain numbers can only be that."""
    columns = schema.columns("position")
    columns = columns if len(columns) else schema.columns("attribute")
    given = schema.columns("kind", "position", "attribute")
    if len(given) and not 1 <= len(columns) <= MAX_AXES:
        raise pm.MisfitError(f'it needs 1 to {MAX_AXES} object fields with role="position"')
    return columns


def _check_limits(schema: pm.Schema, kinds: list[pm.Field]) -> None:
    for what, count, limit in (
        ("kinds, which must have bounds", kinds[0].span + 1 if kinds else 1, MAX_KINDS),
        ("context fields", len(schema.context), MAX_CONTEXT),
        ("discrete actions", schema.action_count, MAX_ACTIONS),
        ("action fields", len(schema.action_fields), MAX_ACTION_FIELDS),
    ):
        if count > limit:
            raise pm.MisfitError(f"it takes at most {limit} {what}, not {count:g}")


def _monomials(controls: int) -> tuple[pm.Array, list[int]]:
    """Each as (an earlier one, a control to multiply it by), and its degree. They are kept few."""
    found: list[tuple[int, ...]] = [()]
    for degree in range(1, _HIGHEST_DEGREE + 1):
        more = list(itertools.combinations_with_replacement(range(controls), degree))
        if len(found) + len(more) <= _MOST_MONOMIALS:
            found += more
    recipes = [(0, 0)] + [(found.index(factors[:-1]), factors[-1]) for factors in found[1:]]
    return np.array(recipes), [len(factors) for factors in found]


@jit.entry
def _multiply(actions: jit.Floats2, recipes: jit.Ints2) -> pm.Array:
    products = np.ones((len(recipes), actions.shape[1]))
    for row in range(1, len(recipes)):
        product = products[row]
        earlier = products[recipes[row, 0]]
        control = actions[recipes[row, 1]]
        for at in range(len(product)):
            product[at] = earlier[at] * control[at]
    return products
