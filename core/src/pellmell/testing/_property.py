"""An invariant, and the inputs it is tried on."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._trial import Case, Trial

Test = Callable[[Trial], None]


@attrs.frozen(kw_only=True, eq=False)
class Property:
    """An invariant of some kinds: of all such components, or of those that offer `trait`."""

    test: Test
    kinds: Collection[str]
    trait: str | None = None
    unless: str | None = None  # a trait that excuses a component
    options: Mapping[str, Any] = {}  # the settings under which it holds
    when: Callable[[Any], bool] = lambda options: True
    offering: Collection[str] = ()  # what the schema must offer
    beside: Mapping[str, type[pm.Component]] = {}
    adapt: Callable[[Case, np.random.Generator], Case] = lambda case, rng: case

    @property
    def name(self) -> str:
        return self.test.__name__.replace("_", "-")

    @property
    def statement(self) -> str:
        """The invariant in words."""
        return " ".join((self.test.__doc__ or "").split())


def holds_for(*kinds: str, **details: Any) -> Callable[[Test], Property]:
    """Make a property of a function. Its docstring states the invariant."""
    return lambda test: Property(test=test, kinds=kinds, **details)
