"""A spec: which parts, with which options, and how a run uses them."""

from collections.abc import Mapping
from typing import Any, Literal, cast

import attrs

from pellmell._component import Component
from pellmell._contracts import KINDS, Parameterization, Planner
from pellmell._errors import PellmellError
from pellmell._layers import Source, Table, flatten, fold
from pellmell._options import option, structure, unstructure
from pellmell._registry import Registry
from pellmell._schema import Schema

LEARNER = tuple(kind for kind in KINDS if kind != "environment")
_USUAL_DISCOUNT = 0.97
_ALWAYS = ("matcher", "attributor", "parameterization", "filter", "fusion", "explorer")


@attrs.frozen(kw_only=True)
class Spec:
    """Resolved settings. Each stage is a table with a `name` and that component's options."""

    discount: float | Literal["auto"] = option(
        0.95, "The learner's discount; with auto, its filter may adapt it.", at_least=0, at_most=1
    )
    clip_reward: float | None = option(
        None, "The largest reward that is learned from, in size.", above=0
    )
    motion: bool | None = option(None, "Whether objects get motion fields; unset, if read.")
    environment: dict[str, Any] = option({}, "The task.")
    detector: dict[str, Any] = option({}, "Faults added to what is seen.")
    sensor: dict[str, Any] = option({}, "For frames: what is in the picture.")
    matcher: dict[str, Any] = option({}, "Which object became which.")
    memory: dict[str, Any] = option({}, "Optional: what one scene does not reveal.")
    attributor: dict[str, Any] = option({}, "Who earned the reward.")
    parameterization: dict[str, Any] = option({}, "The shape of q.")
    filter: dict[str, Any] = option({}, "How lessons change the parameters.")
    model: dict[str, Any] = option({}, "For a planner: what each object will do.")
    fusion: dict[str, Any] = option({}, "What the whole scene wants.")
    support: dict[str, Any] = option({}, "After a log: which actions it says anything about.")
    explorer: dict[str, Any] = option({}, "What to try.")
    # The core only carries the rest, so that one file can describe a whole run.
    steps: int = option(20_000, "Training steps, after any teaching.", at_least=1)
    episode_steps: int | None = option(
        None, "Cuts training episodes; 1 gives independent transitions.", at_least=1
    )
    evaluation: dict[str, Any] = option({}, "How the final policy is scored.")
    teaching: tuple[dict[str, Any], ...] = option((), "Stages that come before the main steps.")
    vary: dict[str, Any] = option({}, "For a comparison: keys, each with a list of values.")
    schema: Schema | None = option(None, "The fields of a log, where there is no environment.")

    @property
    def first_discount(self) -> float:
        """The discount that every part starts with."""
        return _USUAL_DISCOUNT if isinstance(self.discount, str) else self.discount

    def stages(self) -> list[str]:
        """The kinds of part that its learner has."""
        return [kind for kind in LEARNER if kind in _ALWAYS or getattr(self, kind)]

    def to_dict(self) -> Table:
        """Plain data that loads back to the same spec."""
        table: Table = unstructure(self)
        return {key: value for key, value in table.items() if value not in ({}, [])}

    def part(self, kind: str, registry: Registry) -> tuple[type[Component], Any]:
        """The class that a stage names, and its options."""
        table = dict(getattr(self, kind))
        name = table.pop("name", None)
        if not isinstance(name, str):
            raise PellmellError(
                f"{kind}.name must name one of: {', '.join(registry.names(kind)) or 'none'}. "
                "Set it, or add a preset that does."
            )
        cls = registry.component(kind, name)
        return cls, structure(table, cls.Options, kind)


def _names(layer: Table, kind: str) -> bool:
    return isinstance(layer.get(kind), Mapping) and "name" in layer[kind]


def _over_default(layers: list[Table], registry: Registry) -> list[Table]:
    """The layers, with as much of the `default` preset underneath as they leave open."""
    if "default" not in registry.names("preset") and all(_names(fold(layers), k) for k in _ALWAYS):
        return layers
    stages = [kind for kind in _ALWAYS if kind != "explorer"]
    if not any(all(_names(layer, kind) for kind in stages) for layer in layers):
        return flatten(["default"], registry) + layers
    if any(_names(layer, "explorer") for layer in layers):
        return layers
    return [{"explorer": fold(flatten(["default"], registry))["explorer"]}, *layers]


def _with_model(spec: Spec, registry: Registry) -> Spec:
    """A planner has a model, by default its usual one. Any other learner would ignore it."""
    fusion, _ = spec.part("fusion", registry)
    if issubclass(fusion, Planner):
        return attrs.evolve(spec, model={"name": fusion.usual_model, **spec.model})
    if spec.model:
        raise PellmellError(f"fusion {spec.fusion['name']!r} is no planner, so it takes no model")
    return spec


def _with_stand_in(spec: Spec, layers: list[Table], registry: Registry) -> Spec:
    """Swapping a learner's filter should not fail over a parameterization that came with it."""
    kinds = ("filter", "parameterization")
    filter, shape = (cls(chosen) for cls, chosen in (spec.part(kind, registry) for kind in kinds))
    unmet = set(shape.needs) - {f"filter:{trait}" for trait in filter.traits}
    last_named = [kind for layer in layers for kind in kinds if _names(layer, kind)][-1]
    stand_in = cast(Parameterization, shape).stand_in
    if stand_in and last_named == "filter" and any(need.startswith("filter:") for need in unmet):
        return attrs.evolve(spec, parameterization={**spec.parameterization, "name": stand_in})
    return spec


def load_spec(
    *sources: Source | Spec, registry: Registry | None = None, learner: bool = True
) -> Spec:
    """Fold presets, files and dicts, left to right, into a spec with every option filled in.

    Where no layer is a whole learner, the `default` preset goes underneath. With
    `learner=False` the learner's stages are left as they were written.
    """
    registry = registry or Registry()
    layers = flatten([s.to_dict() if isinstance(s, Spec) else s for s in sources], registry)
    layers = _over_default(layers, registry) if learner else layers
    spec = structure(fold(layers), Spec)
    if learner:
        spec = _with_model(_with_stand_in(spec, layers, registry), registry)
    stages: dict[str, Any] = {}
    for kind in KINDS if learner else ["environment"]:
        if table := getattr(spec, kind):
            _, chosen = spec.part(kind, registry)
            stages[kind] = {"name": table["name"], **unstructure(chosen)}
    return attrs.evolve(spec, **stages)
