"""Building the parts that a spec names, and refusing a mix that cannot work."""

from collections.abc import Iterator
from typing import Any, cast

import attrs

from pellmell import _recall, jit
from pellmell._component import Component, NoOptions
from pellmell._contracts import (
    Attributor,
    Environment,
    Explorer,
    Filter,
    Fusion,
    Matcher,
    Memory,
    Model,
    Parameterization,
    Sensor,
    Support,
    Wrapper,
)
from pellmell._errors import MisfitError, PellmellError
from pellmell._layers import Source
from pellmell._motion import Motion
from pellmell._options import structure
from pellmell._registry import Registry
from pellmell._schema import Schema
from pellmell._spec import Spec, load_spec

_SCHEMA_TRAITS = {
    "bounds": "every field to have a low and a high",
    "discrete-actions": "discrete actions",
    "integer-fields": "every field to be an integer",
    "positions": 'object fields with role="position"',
    "reward-bounds": "the reward's bounds (reward = [low, high])",
}


@attrs.frozen(kw_only=True, eq=False)
class Parts:
    """A learner's parts, in the order they are set up. Iterating gives those that it has."""

    sensor: Sensor | None = None
    matcher: Matcher
    motion: Motion | None = None  # the core's own, if some part reads motion
    memory: Memory | None = None
    parameterization: Parameterization
    filter: Filter
    attributor: Attributor
    model: Model | None = None
    fusion: Fusion
    support: Support | None = None
    explorer: Explorer

    def __iter__(self) -> Iterator[Component]:
        return filter(None, attrs.astuple(self, recurse=False))


class _ClashError(Exception):
    def __init__(self, kind: str, other: str, reason: str) -> None:
        self.kind, self.other, self.reason = kind, other, reason


def assemble(schema: Schema, spec: Spec, seed: int, registry: Registry) -> Parts:
    """Build a learner, or say which two parts clash and what would fit."""
    try:
        parts = _create(schema, spec, seed, registry)
        jit.prepare()
        return _set_up(parts, spec)
    except _ClashError as clash:
        kinds = [kind for kind in (clash.kind, clash.other) if kind in spec.stages()]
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
        spec = load_spec(attrs.evolve(spec, environment={}), registry=registry)
        parts = _set_up(_create(schema, spec, 0, registry), spec)
    except _ClashError as other:
        return other.other == "schema" and other.kind not in (clash.kind, clash.other)
    except PellmellError:
        return False
    return "does-nothing" not in getattr(parts, clash.kind, parts.fusion).traits


def _create(schema: Schema, spec: Spec, seed: int, registry: Registry) -> dict[str, Component]:
    """The parts, not yet set up, once their declared needs are known to be met."""
    parts: dict[str, Component] = {}
    for kind in spec.stages():
        cls, options = spec.part(kind, registry)
        parts[kind] = cls(options, spec.first_discount, seed)
        parts[kind].may_adapt_discount = spec.discount == "auto"
        parts[kind].schema = schema
        if isinstance(sensor := parts[kind], Sensor):  # it comes first, and decides the objects
            jit.prepare()
            _set_up_part(sensor)
            schema = attrs.evolve(schema, objects=sensor.fields, frame=())
    for kind, part in parts.items():
        for other, _, trait in (need.partition(":") for need in part.needs):
            if other == "schema" and trait not in part.schema.offers:
                raise _ClashError(kind, other, f"it needs {_SCHEMA_TRAITS.get(trait, trait)}")
            if other != "schema" and (other not in parts or trait not in parts[other].traits):
                raise _ClashError(kind, other, f"it needs the {other} to offer {trait!r}")
    return parts


def _set_up(parts: dict[str, Component], spec: Spec) -> Parts:
    """Each part is given the schema with the fields that the parts before it have added."""
    schema = parts["matcher"].schema
    if _wants_motion(parts, spec) and "positions" in schema.offers:
        parts = {**parts, "motion": Motion(NoOptions())}
    for kind in (kind for kind in attrs.fields_dict(Parts) if kind in parts.keys() - {"sensor"}):
        part = parts[kind]
        part.schema = schema
        vars(part).update(
            {key: parts[key] for key in ("parameterization", "model") if key in parts}
        )
        _set_up_part(part)
        if isinstance(part, Matcher | Motion | Parameterization):
            schema = attrs.evolve(schema, objects=(*schema.objects, *part.fields))
        elif isinstance(part, Memory):
            schema = _recall.extended(part)
        if isinstance(part, Parameterization):
            schema = attrs.evolve(schema, context=(*schema.context, *part.context_fields))
    return Parts(**cast(Any, parts))


def _set_up_part(part: Component) -> None:
    try:
        part.setup()
    except MisfitError as misfit:
        raise _ClashError(part.kind, misfit.other, str(misfit)) from None
    part.begin()


def _wants_motion(parts: dict[str, Component], spec: Spec) -> bool:
    if spec.motion is not None:
        return spec.motion
    paired = "does-nothing" not in parts["matcher"].traits
    return paired and any(part.reads_motion for part in parts.values())


def make_environment(*sources: Source | Spec, registry: Registry | None = None) -> Environment:
    """The environment that some presets, files or dicts name, behind the spec's detector."""
    registry = registry or Registry()
    spec = load_spec(*sources, registry=registry, learner=False)
    cls, options = spec.part("environment", registry)
    jit.prepare()
    environment = cast(Environment, cls(options, spec.first_discount))
    environment.setup()
    if not spec.detector:
        return environment
    cls = registry.component("wrapper", "detector")
    if (faults := structure(spec.detector, cls.Options, "detector")) == cls.Options():
        return environment
    detector = cast(Wrapper, cls(faults, spec.first_discount))
    detector.world = environment
    detector.setup()
    return detector
