"""Learn to act from unordered, unlabelled lists of objects."""

from pellmell._agent import Agent, Trace, load
from pellmell._assembly import Parts, make_environment
from pellmell._belief import Belief
from pellmell._border import Border
from pellmell._checkpoint import atomic_write, read_state, write_state
from pellmell._component import Component, generator
from pellmell._contracts import (
    CONTRACT,
    KINDS,
    Attributor,
    Environment,
    Explorer,
    Filter,
    Fusion,
    Linear,
    Matcher,
    Parameterization,
)
from pellmell._errors import MisfitError, PellmellError, suggest
from pellmell._hooks import Components, Presets, hookimpl, presets_in
from pellmell._layers import Source, merge, nest, parse_settings, parse_value
from pellmell._limits import MAX_OBJECTS, check_memory
from pellmell._options import option, options, structure, unstructure
from pellmell._records import Choices, Features, Lessons, Match, Outcome, Step, Truth, View
from pellmell._registry import Entry, Registry
from pellmell._schema import OBSERVED, Action, Array, Field, Role, Scene, Schema, bounds
from pellmell._spec import Spec, load_spec
from pellmell._train import train

__all__ = [
    "CONTRACT",
    "KINDS",
    "MAX_OBJECTS",
    "OBSERVED",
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
    "Explorer",
    "Features",
    "Field",
    "Filter",
    "Fusion",
    "Lessons",
    "Linear",
    "Match",
    "Matcher",
    "MisfitError",
    "Outcome",
    "Parameterization",
    "Parts",
    "PellmellError",
    "Presets",
    "Registry",
    "Role",
    "Scene",
    "Schema",
    "Source",
    "Spec",
    "Step",
    "Trace",
    "Truth",
    "View",
    "atomic_write",
    "bounds",
    "check_memory",
    "generator",
    "hookimpl",
    "load",
    "load_spec",
    "make_environment",
    "merge",
    "nest",
    "option",
    "options",
    "parse_settings",
    "parse_value",
    "presets_in",
    "read_state",
    "structure",
    "suggest",
    "train",
    "unstructure",
    "write_state",
]
