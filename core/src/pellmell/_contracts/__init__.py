"""The kinds of component. A plugin subclasses one and fills in its abstract methods."""

from pellmell._component import Component
from pellmell._contracts.acting import Explorer, Fusion, Model, Planner, Support
from pellmell._contracts.learning import Attributor, Filter, Linear, Parameterization
from pellmell._contracts.seeing import Matcher, Memory, Sensor
from pellmell._contracts.worlds import Environment, Wrapper

__all__ = [
    "KINDS",
    "Attributor",
    "Environment",
    "Explorer",
    "Filter",
    "Fusion",
    "Linear",
    "Matcher",
    "Memory",
    "Model",
    "Parameterization",
    "Planner",
    "Sensor",
    "Support",
    "Wrapper",
]

KINDS: dict[str, type[Component]] = {  # each kind of component, and its base class
    base.kind: base
    for base in (
        Environment,
        Sensor,
        Matcher,
        Memory,
        Attributor,
        Parameterization,
        Filter,
        Model,
        Fusion,
        Support,
        Explorer,
    )
}
