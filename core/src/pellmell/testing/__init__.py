"""The conformance kit: each kind's invariants, tried on generated inputs.

One line in a test file gives a pytest case for each property that applies to a component:

    test_conformance = pellmell.testing.conformance(MyMatcher)
"""

from importlib.util import find_spec

if not (find_spec("hypothesis") and find_spec("pytest")):
    raise ModuleNotFoundError("pellmell.testing needs two packages: pip install hypothesis pytest")

from pellmell.testing import strategies
from pellmell.testing._checks import (
    EXAMPLES,
    Check,
    ConformanceError,
    Verdict,
    check,
    checks,
    conformance,
    verdicts,
)
from pellmell.testing._properties import PROPERTIES
from pellmell.testing._property import Property

__all__ = [
    "EXAMPLES",
    "PROPERTIES",
    "Check",
    "ConformanceError",
    "Property",
    "Verdict",
    "check",
    "checks",
    "conformance",
    "strategies",
    "verdicts",
]
