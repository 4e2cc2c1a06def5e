"""The invariants: those of every part, then each kind's own."""

from pellmell.testing._properties import (
    attributor,
    common,
    environment,
    explorer,
    filter,
    fusion,
    matcher,
    memory,
    model,
    parameterization,
    sensor,
    support,
)
from pellmell.testing._property import Property

_MODULES = (
    common,
    environment,
    matcher,
    memory,
    sensor,
    attributor,
    parameterization,
    filter,
    model,
    fusion,
    support,
    explorer,
)

PROPERTIES = tuple(  # every property of every kind
    value for module in _MODULES for value in vars(module).values() if isinstance(value, Property)
)
