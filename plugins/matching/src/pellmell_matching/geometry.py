"""What the matchers read from a schema."""

import numpy as np

import pellmell as pm

GATE_UNITS = 8.5**0.5  # reaches two cells along both axes, as a bounce does, and not three


def kind_column(schema: pm.Schema) -> int:
    """The column of the kind, or -1."""
    return int(schema.columns("kind").max(initial=-1))


def units(schema: pm.Schema, in_pixels: pm.Array | bool = False) -> pm.Array:
    """A typical move along each position field: one cell, or a twelfth of its range."""
    fields = [field for field in schema.objects if field.role == "position"]
    cells = np.array([field.integer for field in fields], dtype=bool) & np.logical_not(in_pixels)
    return np.where(cells, 1.0, [field.span / 12 for field in fields])


def gate_radii(
    schema: pm.Schema, gate: float | None, in_pixels: pm.Array | bool = False
) -> pm.Array:
    """The gate along each position field. Distances are measured in these, so the gate is 1."""
    typical = units(schema, in_pixels)
    return GATE_UNITS * typical if gate is None else np.full_like(typical, gate)
