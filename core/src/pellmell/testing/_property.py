"""An invariant, and the inputs it is tried on."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import attrs

import pellmell as pm
from pellmell.testing._case import Case

Test = Callable[[Any], None]  # it takes the sort of trial that its kinds have


@attrs.frozen(kw_only=True, eq=False)
class Property:
    """An invariant of some kinds: of all such components, or of those that offer `trait`."""

    test: Test
    kinds: Collection[str]
    trait: str | None = None
    unless: Collection[str] = ()  # traits that excuse a component
    purpose: bool = False  # it asks for a job well done, so only the default options are tried
    options: Mapping[str, Any] = {}  # the settings under which it holds
    when: Callable[[Any], bool] = lambda options: True
    offering: Collection[str] = ()  # what the schema must offer
    beside: Mapping[str, type[pm.Component]] = {}
    adapt: Callable[[Case], Case] = lambda case: case
    cost: int = 1  # it gets this many times fewer examples
    stretch: int = 5  # the moves of its long episode, for each example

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


def purpose_of(
    *kinds: str, unless: Collection[str] = (), **details: Any
) -> Callable[[Test], Property]:
    """As `holds_for`, for the job that a kind is there to do."""
    return holds_for(*kinds, purpose=True, unless=("does-nothing", *unless), **details)
