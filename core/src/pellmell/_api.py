"""The public names."""

from pellmell._agent import Agent, load
from pellmell._assembly import Parts, make_environment
from pellmell._belief import Belief
from pellmell._border import Border, Sighting
from pellmell._checkpoint import atomic_write, read_state, write_state
from pellmell._component import Component, generator
from pellmell._contracts import (
    KINDS,
    Attributor,
    Environment,
    Explorer,
    Filter,
    Fusion,
    Linear,
    Matcher,
    Memory,
    Model,
    Parameterization,
    Planner,
    Sensor,
    Support,
    Wrapper,
)
from pellmell._errors import MisfitError, PellmellError, suggest
from pellmell._hooks import CONTRACT, Components, Lazy, Presets, hookimpl, presets_in
from pellmell._layers import Source, merge, nest
from pellmell._limits import MAX_ACTIONS, MAX_OBJECTS, check_memory
from pellmell._migrations import RUN_FORMAT, migrate_run
from pellmell._motion import MotionColumns
from pellmell._options import option, options, structure, unstructure
from pellmell._records import (
    Choices,
    Features,
    Forecast,
    Lessons,
    Match,
    Outcome,
    Recall,
    Step,
    Truth,
    View,
)
from pellmell._registry import Entry, Registry
from pellmell._schema import OBSERVED, Action, Array, Field, Role, Scene, Schema, bounds
from pellmell._spec import Spec, load_spec
from pellmell._stream import Stream, Trace
from pellmell._train import Episode, Loop, Policy, train

__all__ = [
    "CONTRACT",
    "KINDS",
    "MAX_ACTIONS",
    "MAX_OBJECTS",
    "OBSERVED",
    "RUN_FORMAT",
    "Action",
    "Agent",
    "Array",
    "Attributor",
    "Belief",
    "Border",
    "Choices",
    "Component",
    "Components",
    "Entry",
    "Environment",
    "Episode",
    "Explorer",
    "Features",
    "Field",
    "Filter",
    "Forecast",
    "Fusion",
    "Lazy",
    "Lessons",
    "Linear",
    "Loop",
    "Match",
    "Matcher",
    "Memory",
    "MisfitError",
    "Model",
    "MotionColumns",
    "Outcome",
    "Parameterization",
    "Parts",
    "PellmellError",
    "Planner",
    "Policy",
    "Presets",
    "Recall",
    "Registry",
    "Role",
    "Scene",
    "Schema",
    "Sensor",
    "Sighting",
    "Source",
    "Spec",
    "Step",
    "Stream",
    "Support",
    "Trace",
    "Truth",
    "View",
    "Wrapper",
    "atomic_write",
    "bounds",
    "check_memory",
    "generator",
    "hookimpl",
    "load",
    "load_spec",
    "make_environment",
    "merge",
    "migrate_run",
    "nest",
    "option",
    "options",
    "presets_in",
    "read_state",
    "structure",
    "suggest",
    "train",
    "unstructure",
    "write_state",
]
