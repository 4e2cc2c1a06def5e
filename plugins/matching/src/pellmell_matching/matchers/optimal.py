"""The least total squared distance."""

import numpy as np

import pellmell as pm
from pellmell.jit import Floats, Floats2, Ints, entry, inner
from pellmell_matching.pairing import neighbours
from pellmell_matching.pairing.assignment import assign
from pellmell_matching.pairing.neighbours import AXES, KIND

_GATE_MOVES = 8.5**0.5  # reaches two cells along both axes, as a bounce does, and not three
_MOVES_IN_RANGE = 12  # a typical move is one cell, or this part of a continuous range
_GATE_SLACK = 1 + 1e-9  # a pair exactly on the gate is kept
_CANDIDATES = 64


class Optimal(pm.Matcher):
    """Pair objects of one kind so that the sum of squared distances is least.

    The gate acts before the assignment: an unpaired old object costs gate squared, so a far
    object never pushes a near pair apart. Where a gate holds more than 64 objects, only the
    nearest 64 are considered.
    """

    @pm.options
    class Options:
        gate: float | None = pm.option(
            None,
            "The longest move, in the position fields' units. Unset: 2.9 cells, or a quarter of "
            "a continuous field's range.",
            at_least=1e-12,
            examples=(0.5, 2.0),
        )

    options: Options
    needs = ("schema:positions",)

    @property
    def offers(self) -> tuple[str, ...]:
        # With no gate set each field has a reach of its own, so distances are not the plain ones.
        plain = () if self.options.gate is None else ("optimal",)
        return ("keeps-kinds", "gated", "recovers-shift", *plain)

    def setup(self) -> None:
        self._positions = self.schema.columns("position")
        self._kind = int(self.schema.columns("kind").max(initial=-1))
        self._radii = np.array([self._radius(self.schema.objects[at]) for at in self._positions])

    def _radius(self, field: pm.Field) -> float:
        if self.options.gate is not None:
            return float(self.options.gate)
        if not (field.integer or field.bounded):
            raise pm.MisfitError(f"matcher.gate must be set, since {field.name!r} has no bounds")
        return float(_GATE_MOVES * (1.0 if field.integer else field.span / _MOVES_IN_RANGE))

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        old, new = before.objects, after.objects
        return pm.Match(_pair(old, new, self._positions, self._radii, self._kind))


@entry
def _pair(old: Floats2, new: Floats2, positions: Ints, radii: Floats, kind: int) -> Ints:
    """Distances are measured in `radii`, so the gate is 1."""
    order, gates = np.empty(len(new), np.int64), np.empty(len(old), np.float64)
    for row in range(len(new)):
        order[row] = row
    for row in range(len(old)):
        gates[row] = _GATE_SLACK
    tree = neighbours.build(_points(new, positions, radii, kind), order)
    most = max(min(len(new), _CANDIDATES), 1)
    near = neighbours.nearest(tree, _points(old, positions, radii, kind), gates, most)
    gains = np.empty(near.shape, np.float64)
    for row in range(len(old)):
        for rank in range(most):
            gains[row, rank] = _GATE_SLACK**2
            for axis in range(len(positions) if near[row, rank] >= 0 else 0):
                move = new[near[row, rank], positions[axis]] - old[row, positions[axis]]
                gains[row, rank] -= (move / radii[axis]) ** 2
    return assign(near, gains, len(new), len(new))[0]


@inner
def _points(objects: Floats2, positions: Ints, radii: Floats, kind: int) -> Floats2:
    points = np.zeros((len(objects), KIND + 1), np.float64)
    for row in range(len(objects)):
        for axis in range(min(len(positions), AXES)):
            points[row, axis] = objects[row, positions[axis]] / radii[axis]
        points[row, KIND] = objects[row, kind] if kind >= 0 else 0.0
    return points
