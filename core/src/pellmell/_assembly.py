"""Building the parts that a spec names, and refusing a mix that cannot work."""

from typing import Any, NamedTuple, cast

import attrs

from pellmell._component import Component
from pellmell._contracts import (
    Attributor,
    Environment,
    Explorer,
    Filter,
    Fusion,
    Matcher,
    Parameterization,
)
from pellmell._detector import Detector, DetectorOptions
from pellmell._errors import MisfitError, PellmellError
from pellmell._layers import Source
from pellmell._registry import Registry
from pellmell._schema import Schema
from pellmell._spec import Spec, load_spec

_SCHEMA_TRAITS = {
    "discrete-actions": "discrete actions",
    "integer-fields": "every field to be an integer",
    "positions": 'object fields with role="position"',
    "reward-bounds": "the reward's bounds (reward = [low, high])",
}


class Parts(NamedTuple):
    """A learner's parts, in the order they are set up."""

    matcher: Matcher
    parameterization: Parameterization
    filter: Filter
    attributor: Attributor
    fusion: Fusion
    explorer: Explorer


class _ClashError(Exception):
    def __init__(self, kind: str, other: str, reason: str) -> None:
        self.kind, self.other, self.reason = kind, other, reason


def assemble(schema: Schema, spec: Spec, seed: int, registry: Registry) -> Parts:
    """Build a learner, or say which two parts clash and what would fit."""
    try:
        return _build(schema, spec, seed, registry)
    except _ClashError as clash:
        kinds = [kind for kind in (clash.kind, clash.other) if kind in Parts._fields]
        names = [f"{kind} {getattr(spec, kind)['name']!r}" for kind in kinds] + ["this schema"]
        fits = [
            f"{kind} {name!r}"
            for kind in kinds
            for name in registry.names(kind)
            if _cures(clash, schema, _swapped(spec, kind, name), registry)
        ]
        advice = f"These would fit: {', '.join(fits)}." if fits else "No other part would fit."
        raise PellmellError(
            f"{names[0]} does not fit {names[1]}: {clash.reason}. {advice}"
        ) from None


def _swapped(spec: Spec, kind: str, name: str) -> Spec:
    changes: dict[str, Any] = {kind: {"name": name}}
    return attrs.evolve(spec, **changes)


def _cures(clash: _ClashError, schema: Schema, spec: Spec, registry: Registry) -> bool:
    """Whether a spec assembles, or fails only over some third part that has its own cure."""
    try:
        _build(schema, spec, 0, registry)
    except _ClashError as other:
        return other.other == "schema" and other.kind not in (clash.kind, clash.other)
    except PellmellError:
        return False
    return True


def _build(schema: Schema, spec: Spec, seed: int, registry: Registry) -> Parts:
    parts: dict[str, Component] = {}
    for kind in Parts._fields:
        cls, options = spec.part(kind, registry)
        parts[kind] = cls(options, spec.discount, seed)
        parts[kind].schema = schema
    for kind, part in parts.items():
        for other, _, trait in (need.partition(":") for need in part.needs):
            if other == "schema" and trait not in schema.offers:
                raise _ClashError(kind, other, f"it needs {_SCHEMA_TRAITS.get(trait, trait)}")
            if other != "schema" and (other not in parts or trait not in parts[other].offers):
                raise _ClashError(kind, other, f"it needs the {other} to offer {trait!r}")
    for kind, part in parts.items():
        part.schema = schema
        part.parameterization = cast(Parameterization, parts["parameterization"])
        try:
            part.setup()
        except MisfitError as misfit:
            raise _ClashError(kind, misfit.other, str(misfit)) from None
        if isinstance(part, Matcher):
            schema = attrs.evolve(schema, objects=(*schema.objects, *part.fields))
    return Parts._make(parts.values())


def make_environment(*sources: Source | Spec, registry: Registry | None = None) -> Environment:
    """The environment that some presets, files or dicts name, behind the spec's detector."""
    registry = registry or Registry()
    spec = load_spec(*sources, registry=registry, learner=False)
    cls, options = spec.part("environment", registry)
    environment = cast(Environment, cls(options, spec.discount))
    environment.setup()
    if spec.detector == DetectorOptions():
        return environment
    return Detector(environment, spec.detector)
