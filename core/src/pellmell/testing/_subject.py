"""A component under test: what it declares, and the cases that suit it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, NamedTuple

import attrs
from hypothesis import strategies as st

import pellmell as pm
from pellmell.testing import strategies
from pellmell.testing._property import Property
from pellmell.testing._standins import STANDINS
from pellmell.testing._trial import Case
from pellmell.testing._variants import variants

# Traits may depend on the schema, so they are read against two that differ in every way.
_PROBES = (
    pm.Schema(
        [pm.Field("kind", 0, 1, "kind"), pm.Field("x", 0, 4, "position", integer=True)],
        actions=2,
        reward=(-1, 1),
    ),
    pm.Schema([pm.Field("s", 0, 1)], [pm.Field("c", 0, 1)], actions=[pm.Field("u", 0, 1)]),
)
_SEEDS = st.integers(0, 999)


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
            found = self._declared([{**one.options, **invariant.options} for one in found])
        claiming = [one for one in found if invariant.trait in (None, *one.offers)]
        return [one for one in claiming if invariant.when(one.parsed)]

    def _declared(self, settings: list[dict[str, Any]]) -> list[Variant]:
        found = []
        for options in settings:
            try:
                parsed = pm.structure(options, self.cls.Options, self.cls.kind)
                found.append(_read(self.cls, options, parsed))
            except pm.PellmellError as refusal:
                self.trouble = self.trouble or refusal
            except Exception:  # kept, so that the properties meet the crash and report it
                found.append(Variant(options, None, set(), set()))
        return found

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
        fitting = [cls for cls in STANDINS[kind] if wanted <= set(cls(None).offers)]
        if not fitting:
            fitting = [cls for cls, has in self._installed if cls.kind == kind and wanted <= has]
        return fitting or list(STANDINS[kind])  # assembly will say what is lacking

    def cases(self, invariant: Property, suited: list[Variant]) -> st.SearchStrategy[Case]:
        # The defaults are what most people run, so they come up far more often than the rest.
        chosen = st.sampled_from(suited[:1] * (1 + len(suited) // 4) + suited[1:])
        if self.cls.kind == "environment":
            return chosen.flatmap(_walks)

        @st.composite
        def cases(draw: st.DrawFn) -> Case:
            variant = draw(chosen)
            offering = [*_traits(variant.needs, "schema"), *invariant.offering]
            schema = draw(strategies.schemas(offering))
            beside = {
                kind: draw(st.sampled_from(self._partners(kind, variant.needs)))
                for kind in STANDINS
                if kind != self.cls.kind
            }
            case = Case(
                options=variant.options,
                seed=draw(_SEEDS),
                schema=schema,
                discount=draw(st.sampled_from([0.95, 0.95, 0.5, 0.0, 1.0])),
                beside={**beside, **_cast(invariant.beside, variant.needs)},
                episodes=tuple(draw(st.lists(strategies.episodes(schema), min_size=1, max_size=2))),
                repeats=draw(st.sampled_from([1, 1, 1, 1, 1, 3, 3, 16])),
            )
            return draw(invariant.adapt(case))

        return cases()


def _cast(
    parts: Mapping[str, type[pm.Component]], needs: Collection[str]
) -> dict[str, type[pm.Component]]:
    """A property's own stand-ins, made to claim whatever is needed of them."""
    return {
        kind: type(cls.__name__, (cls,), {"offers": (*cls(None).offers, *_traits(needs, kind))})
        for kind, cls in parts.items()
    }


@st.composite
def _walks(draw: st.DrawFn, variant: Variant) -> Case:
    action = strategies.actions(variant.schema) if variant.schema else st.just(0)
    case = Case(
        options=variant.options,
        seed=draw(_SEEDS),
        actions=tuple(draw(st.lists(action, min_size=1, max_size=12))),
    )
    return attrs.evolve(case, repeats=draw(st.sampled_from([1, 3, 12])))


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
        offers |= set(part.offers)
        needs.append(set(part.needs))
    always = set.intersection(*needs)
    of_parts = {need for need in set.union(*needs) if not need.startswith("schema:")}
    return Variant(options, parsed, offers, always | of_parts)
