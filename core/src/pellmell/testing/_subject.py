"""A component under test: what it declares, and the cases that suit it."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._property import Property
from pellmell.testing._samples import samples, tasks, walks
from pellmell.testing._shrinking import simpler
from pellmell.testing._standins import STANDINS, OneAction
from pellmell.testing._trial import Case
from pellmell.testing._variants import variants

T = TypeVar("T")

# Traits may depend on the schema, so they are read against two that differ in every way.
_PROBES = (
    pm.Schema(
        [pm.Field("kind", 0, 1, "kind"), pm.Field("x", 0, 4, "position", integer=True)],
        actions=2,
        reward=(-1, 1),
    ),
    pm.Schema([pm.Field("s", 0, 1)], [pm.Field("c", 0, 1)], actions=[pm.Field("u", 0, 1)]),
)


class Variant(NamedTuple):
    """One setting of the options, and what the component declares under it."""

    options: dict[str, Any]
    parsed: Any
    offers: set[str]
    needs: set[str]
    schema: pm.Schema | None = None  # an environment's own


class Subject:
    def __init__(
        self, cls: type[pm.Component], fixed: Mapping[str, Any], registry: pm.Registry | None
    ) -> None:
        self.cls, self.fixed, self.registry = cls, fixed, registry
        self.trouble: Exception | None = None  # why some variant could not be built

    @cached_property
    def variants(self) -> list[Variant]:
        mixtures = 16 if self.cls.kind == "environment" else 64
        return self._declared(variants(self.cls.Options, self.fixed, mixtures))

    def suited(self, invariant: Property) -> list[Variant]:
        """The variants of which a property is claimed."""
        found = self.variants
        if invariant.options and any(invariant.trait in variant.offers for variant in found):
            known = attrs.fields_dict(self.cls.Options)
            forced = {key: value for key, value in invariant.options.items() if key in known}
            found = self._declared([{**one.options, **forced} for one in found])
        claiming = [one for one in found if invariant.trait in (None, *one.offers)]
        return [one for one in claiming if invariant.when(one.parsed)]

    def _declared(self, settings: list[dict[str, Any]]) -> list[Variant]:
        found = []
        for options in settings:
            try:
                parsed = pm.structure(options, self.cls.Options, self.cls.kind)
                found.append(self._with_its_model(_read(self.cls, options, parsed)))
            except pm.PellmellError as refusal:
                self.trouble = self.trouble or refusal
            except Exception:  # kept, so that the properties meet the crash and report it
                found.append(Variant(options, None, set(), set()))
        return found

    def _with_its_model(self, variant: Variant) -> Variant:
        """A planner also needs whatever the model beside it needs."""
        if "plans" not in variant.offers:
            return variant
        model = self._partners("model", variant.needs)[0]
        return variant._replace(needs=variant.needs | _read(model, {}, model.Options()).needs)

    @cached_property
    def _installed(self) -> list[tuple[type[pm.Component], set[str]]]:
        registry, found = self.registry or pm.Registry(), []
        for kind in STANDINS:
            for name in registry.names(kind):
                with suppress(pm.PellmellError):
                    cls = registry.component(kind, name)
                    found.append((cls, _read(cls, {}, cls.Options()).offers))
        return found

    def _partners(self, kind: str, needs: Collection[str]) -> list[type[pm.Component]]:
        """Stand-ins with the traits needed; failing that, installed parts with them."""
        wanted = set(_traits(needs, kind))
        fitting = [cls for cls in STANDINS[kind] if wanted <= cls(None).traits]
        if not fitting:
            fitting = [cls for cls, has in self._installed if cls.kind == kind and wanted <= has]
        return fitting or list(STANDINS[kind])  # assembly will say what is lacking

    def cases(self, invariant: Property, suited: list[Variant], seed: int) -> Iterator[Case]:
        """An endless stream that goes through the variants in turn."""
        rng = np.random.default_rng([seed, *invariant.name.encode()])
        stream = cache(lambda make, key: samples(make, key, seed))
        # The defaults are what most people run, so they take every third turn.
        others = itertools.cycle(suited[1:] or suited)
        for turn in itertools.count():
            variant = next(others) if turn % 3 else suited[0]
            case = Case(options=variant.options, seed=int(rng.integers(1000)))
            if self.cls.kind == "environment":
                actions = next(stream(walks, variant.schema.actions if variant.schema else 1))
                yield attrs.evolve(case, actions=actions, repeats=_pick(rng, [1, 3, 12]))
                continue
            offering = frozenset([*_traits(variant.needs, "schema"), *invariant.offering])
            schema, episodes = next(stream(tasks, offering))
            partners = self._partners_by_kind(invariant, variant)
            case = attrs.evolve(
                case,
                schema=schema,
                episodes=episodes,
                discount=_pick(rng, [0.95, 0.95, 0.5, 0.0, 1.0]),
                beside={kind: _pick(rng, classes) for kind, classes in partners.items()},
                repeats=_pick(rng, [1, 1, 1, 1, 1, 3, 3, 16]),
            )
            yield invariant.adapt(case, rng)

    def simpler(self, case: Case, invariant: Property, suited: list[Variant]) -> Iterator[Case]:
        """Cases with fewer options set, plainer partners or less input."""
        variant = next(one for one in suited if one.options is case.options)
        for other in suited[: suited.index(variant)]:
            if all(case.options.get(key) == value for key, value in other.options.items()):
                yield attrs.evolve(case, options=other.options)
        for kind, cls in case.beside.items():
            if kind not in invariant.beside and cls is not OneAction:
                plainest = self._partners(kind, variant.needs)[0]
                if cls is not plainest:
                    yield attrs.evolve(case, beside={**case.beside, kind: plainest})
        for smaller in simpler(case):
            if not smaller.schema or smaller.schema.offers >= set(invariant.offering):
                yield smaller

    def _partners_by_kind(
        self, invariant: Property, variant: Variant
    ) -> dict[str, list[type[pm.Component]]]:
        return {
            kind: [_cast(invariant.beside[kind], variant.needs)]
            if kind in invariant.beside
            else self._partners(kind, variant.needs)
            for kind in STANDINS
            if kind != self.cls.kind and (kind != "model" or "plans" in variant.offers)
        } | ({"fusion": [OneAction]} if self.cls.kind == "model" else {})


def _pick(rng: np.random.Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def _cast(cls: type[pm.Component], needs: Collection[str]) -> type[pm.Component]:
    """A property's own stand-in, made to claim whatever is needed of it."""
    return type(cls.__name__, (cls,), {"offers": (*cls(None).offers, *_traits(needs, cls.kind))})


def _traits(needs: Collection[str], kind: str) -> Iterator[str]:
    return (need.partition(":")[2] for need in sorted(needs) if need.startswith(f"{kind}:"))


def _read(cls: type[pm.Component], options: dict[str, Any], parsed: Any) -> Variant:
    part = cls(parsed)
    if isinstance(part, pm.Environment):
        part.setup()
        with closing(part):
            return Variant(options, parsed, set(part.offers), set(), part.schema)
    offers, needs = set(), []
    for part.schema in _PROBES:
        offers |= part.traits
        needs.append(set(part.needs))
    always = set.intersection(*needs)
    of_parts = {need for need in set.union(*needs) if not need.startswith("schema:")}
    return Variant(options, parsed, offers, always | of_parts)
