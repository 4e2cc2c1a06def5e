"""The least total squared distance."""

import numpy as np

import pellmell as pm
from pellmell_matching.assignment import assign
from pellmell_matching.geometry import gate_radii, kind_column


class Optimal(pm.Matcher):
    """Pair objects of one kind so that the sum of squared distances is least.

    The gate acts before the assignment: an unpaired old object costs gate squared, so a far
    object never pushes a near pair apart.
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
        self.positions, self.kind_column = self.schema.columns("position"), kind_column(self.schema)
        self.radii = gate_radii(self.schema, self.options.gate)

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        old, new = self._points(before.objects), self._points(after.objects)
        count = len(before.objects)
        successor = np.full(count, -1)
        assign(*old, *new, np.ones(count), np.zeros(count), successor)
        return pm.Match(successor)

    def _points(self, objects: pm.Array) -> tuple[pm.Array, pm.Array]:
        kinds = objects[:, self.kind_column] if self.kind_column >= 0 else np.zeros(len(objects))
        return objects.take(self.positions, 1) / self.radii, kinds.astype(np.int64)
