"""The invariants, in the order they are tried.

A component's first failure is the one that is reported in full. So the shape of its answers comes
before the way it keeps its state, and that comes before the job that it does.
"""

from pellmell.testing import _machine
from pellmell.testing._properties import (
    attributor,
    common,
    environment,
    explorer,
    filter,
    following,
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
    environment,
    sensor,
    matcher,
    following,
    memory,
    attributor,
    parameterization,
    filter,
    model,
    fusion,
    support,
    explorer,
    common,
    _machine,
)
_FOUND = dict.fromkeys(
    value for module in _MODULES for value in vars(module).values() if isinstance(value, Property)
)
# Chance that no seed controls would break most properties, so `repeatable` is tried early.
_FIRST = (common.declarations, common.repeatable)

PROPERTIES = tuple(  # every property of every kind
    sorted(_FOUND, key=lambda one: (one not in _FIRST, one.purpose))
)
