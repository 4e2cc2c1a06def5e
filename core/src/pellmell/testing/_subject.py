"""A component under test: what it declares, and the cases that suit it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import attrs
from hypothesis import strategies as st

import pellmell as pm
from pellmell.testing import strategies
from pellmell.testing._case import Case
from pellmell.testing._property import Property
from pellmell.testing._standins import STANDINS, OneAction, claiming, traits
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
# What Hypothesis chooses among, the simplest first.
_SETTINGS: dict[str, list[Any]] = {
    "discount": [0.95, 0.5, 0.0, 1.0],
    "objects": [0, 1, 2, 3, 4, 6, 12, 40],
    "churn": [0.0, 0.1, 0.6],
    "masks": [False, True],
    "moves": [1, 2, 3, 5, 12],
    "episodes": [1, 2, 3],
    "streams": [1, 2],
}
_MOST_OBJECTS = 300


class Variant(NamedTuple):
    """One setting of the options, and what the component declares under it."""

    options: dict[str, Any]
    parsed: Any
    offers: set[str]
    needs: set[str]


class Subject:
    def __init__(
        self, cls: type[pm.Component], fixed: Mapping[str, Any], registry: pm.Registry | None
    ) -> None:
        self.cls, self.fixed, self.registry = cls, fixed, registry
        self.trouble: Exception | None = None  # why some variant could not be built

    @cached_property
    def variants(self) -> list[Variant]:
        mixtures = 6 if self.cls.kind == "environment" else 24
        return self._declared(variants(self.cls.Options, self.fixed, mixtures))

    def claims(self, invariant: Property) -> bool:
        """One that cannot be built claims what every part does, so that the trouble is reported."""
        return bool(self.suited(invariant)) if self.variants else not invariant.trait

    def suited(self, invariant: Property) -> list[Variant]:
        """The variants of which a property is claimed."""
        found = [one for one in self.variants if invariant.when(one.parsed)]
        found = found[:1] if invariant.purpose else found
        if invariant.options and any(invariant.trait in variant.offers for variant in found):
            known = attrs.fields_dict(self.cls.Options)
            forced = {key: value for key, value in invariant.options.items() if key in known}
            found = self._declared([{**one.options, **forced} for one in found])
        claimed = [one for one in found if invariant.trait in (None, *one.offers)]
        return [one for one in claimed if one.offers.isdisjoint(invariant.unless)]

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
        wanted = set(traits(needs, kind))
        fitting = [cls for cls in STANDINS[kind] if wanted <= cls(None).traits]
        if not fitting:
            fitting = [cls for cls, has in self._installed if cls.kind == kind and wanted <= has]
        return fitting or list(STANDINS[kind])  # assembly will say what is lacking

    def cases(self, invariant: Property, suited: list[Variant]) -> st.SearchStrategy[Case]:
        """Cases of every small size. The defaults are what most people run, so they come often."""
        settings = {name: st.sampled_from(values) for name, values in _SETTINGS.items()}
        if self.cls.kind == "environment":
            settings = {"moves": st.sampled_from([1, 3, 12, 40]), "episodes": settings["episodes"]}

        @cache
        def under(number: int) -> st.SearchStrategy[Case]:
            variant = suited[number]
            partners = self._partners_by_kind(invariant, variant)
            drawn: dict[str, st.SearchStrategy[Any]] = settings | {
                "options": st.just(variant.options),
                "seed": st.integers(0, 99),
            }
            if partners:
                drawn["needs"] = st.just(frozenset(variant.needs))
                drawn["schema"] = strategies.schemas(_offering(invariant, variant))
                drawn["beside"] = st.fixed_dictionaries(
                    {kind: st.sampled_from(classes) for kind, classes in partners.items()}
                )
            return st.fixed_dictionaries(drawn).map(lambda given: invariant.adapt(Case(**given)))

        return st.sampled_from([0] * (len(suited) // 2) + [*range(len(suited))]).flatmap(under)

    def extremes(
        self, invariant: Property, variant: Variant, examples: int, seed: int
    ) -> Iterator[list[Case]]:
        """A case with large scenes, and one with a long episode. Both have masks and streams.

        Each comes in a few forms, since a component may refuse three dimensions or these actions.
        """
        common = Case(options=variant.options, seed=seed, episodes=3)
        long = attrs.evolve(common, moves=invariant.stretch * examples + 1, seed=seed + 1)
        if not (partners := self._partners_by_kind(invariant, variant)):
            yield [invariant.adapt(attrs.evolve(long, episodes=2))]
            return
        large = attrs.evolve(common, objects=_MOST_OBJECTS, moves=2)
        for turn, case in enumerate((large, attrs.evolve(long, objects=4))):
            beside = {kind: classes[turn % len(classes)] for kind, classes in partners.items()}
            case = attrs.evolve(case, beside=beside, needs=frozenset(variant.needs))
            case = attrs.evolve(case, churn=0.1, masks=True, streams=2)
            schemas = _rich_schemas("integer-fields" in _offering(invariant, variant))
            yield [invariant.adapt(attrs.evolve(case, schema=schema)) for schema in schemas]

    def _partners_by_kind(
        self, invariant: Property, variant: Variant
    ) -> dict[str, list[type[pm.Component]]]:
        if self.cls.kind == "environment":
            return {}
        return {
            kind: [claiming(invariant.beside[kind], variant.needs)]
            if kind in invariant.beside
            else self._partners(kind, variant.needs)
            for kind in STANDINS
            if kind != self.cls.kind and (kind != "model" or "plans" in variant.offers)
        } | ({"fusion": [OneAction]} if self.cls.kind == "model" else {})


def _offering(invariant: Property, variant: Variant) -> set[str]:
    return {*traits(variant.needs, "schema"), *invariant.offering}


def _rich_schemas(whole: bool) -> Iterator[pm.Schema]:
    kind, looks = pm.Field("kind", 0, 1, "kind"), pm.Field("s", 0, 1, integer=True)
    axes = [pm.Field(name, -3, 6, "position", whole) for name in "xyz"]
    context, push = [pm.Field("c", 2, 4, integer=whole)], [pm.Field("u", -1, 2)]
    for count, actions in ((3, 3), (2, 3), (1, 3), (2, push)):
        yield pm.Schema([kind, *axes[:count], looks], context, actions=actions, reward=(-1, 1))


def _read(cls: type[pm.Component], options: dict[str, Any], parsed: Any) -> Variant:
    part = cls(parsed)
    if isinstance(part, pm.Environment):
        part.setup()
        with closing(part):
            return Variant(options, parsed, set(part.offers), set())
    offers, needs = set(), []
    for part.schema in _PROBES:
        offers |= part.traits
        needs.append(set(part.needs))
    always = set.intersection(*needs)
    of_parts = {need for need in set.union(*needs) if not need.startswith("schema:")}
    return Variant(options, parsed, offers, always | of_parts)
