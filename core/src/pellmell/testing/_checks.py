"""Running properties on components, and saying what broke."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import attrs
import pytest

import pellmell as pm
from pellmell.testing._properties import PROPERTIES
from pellmell.testing._property import Property
from pellmell.testing._search import Search
from pellmell.testing._subject import Subject

EXAMPLES = 60  # how many small cases a cheap property is tried on; long ones grow with it
_SHRINKS = 200


class ConformanceError(AssertionError):
    """A component breaks a property, or could not be tried on it."""


@attrs.frozen(eq=False)
class Check:
    """One property of one component."""

    name: str
    property: Property
    _subject: Subject

    def __str__(self) -> str:
        return f"{self._subject.cls.kind}-{self.name}-{self.property.name}"

    def run(self, examples: int = EXAMPLES, seed: int = 0, shrinks: int = _SHRINKS) -> bool:
        """Try `examples` inputs; after a failure, up to `shrinks` more to find the smallest.

        Returns False if the property is one of purpose, and its problem is not one for this part.
        """
        __tracebackhide__ = True
        if examples < 1 or seed < 0:
            raise pm.PellmellError(f"examples start at 1 and seeds at 0, not {examples} and {seed}")
        who = f"{self._subject.cls.kind} {self.name!r}"
        what = f"{self.property.name}: {self.property.statement}"
        search = Search(self._subject, self.property, shrinks)
        search.run(examples, seed)
        if search.failure:
            excuse = '\n\nA part that is meant to do nothing offers "does-nothing".'
            raise ConformanceError(
                f"{who} breaks {what}\n\n{search.failure}{excuse * self.property.purpose}"
            )
        if not (search.tried or self.property.purpose):
            refusals = [f"It refused to be built: {reason}" for reason in search.refusals]
            why, *_ = *refusals, self._subject.trouble or "No input made the property apply."
            raise ConformanceError(
                f"{who} could not be tried on {what}\n\n{why}\n\n"
                "Give its options `examples` that work, or declare what it `needs`."
            )
        return bool(search.tried)


class Verdict(NamedTuple):
    """How a check went. One fault often breaks several properties, so only a component's first
    failure is "failed", with a full report. Each later one is "also failed"."""

    check: Check
    result: Literal["ok", "skipped", "failed", "also failed"]
    report: str = ""


def _verdict(one: Check, examples: int, seed: int, first: dict[Subject, Check]) -> Verdict:
    """`first` holds each component's first failure."""
    cause = first.get(one._subject, one)
    try:
        if one.run(examples, seed, _SHRINKS if cause is one else 0):
            return Verdict(one, "ok")
    except ConformanceError as failure:
        if first.setdefault(one._subject, one) is one:
            return Verdict(one, "failed", str(failure))
        return Verdict(one, "also failed", f"{one} fails too, perhaps for the same reason.")
    return Verdict(one, "skipped", "Its problem is not one for this part.")


def verdicts(found: Iterable[Check], examples: int = EXAMPLES, seed: int = 0) -> Iterator[Verdict]:
    """Run some checks in turn."""
    first: dict[Subject, Check] = {}
    return (_verdict(one, examples, seed, first) for one in found)


def checks(
    component: type[pm.Component] | str,
    *,
    kind: str | None = None,
    options: Mapping[str, Any] | None = None,
    registry: pm.Registry | None = None,
) -> list[Check]:
    """A check for each property that applies to a class, or to whatever has a name.

    `kind` picks among components that share the name. `options` are held fixed, not varied.
    """
    if isinstance(component, str):
        name, registry = component, registry or pm.Registry()
        classes = _named(name, kind, registry)
    else:
        name = getattr(component, "__name__", "")
        pm.Registry(discover=False).add(name, component)  # refuses what is no component
        classes = [component]
    subjects = [Subject(cls, options or {}, registry) for cls in classes]
    return [
        Check(name, invariant, subject)
        for subject in subjects
        for invariant in PROPERTIES
        if subject.cls.kind in invariant.kinds and subject.claims(invariant)
    ]


def _named(name: str, kind: str | None, registry: pm.Registry) -> list[type[pm.Component]]:
    kinds = [kind] if kind else list(pm.KINDS)
    if having := [one for one in kinds if name in registry.names(one)]:
        return [registry.component(one, name) for one in having]
    known = [other for one in kinds for other in registry.names(one)]
    raise registry.unknown(kind or "component", name, known)


def check(
    component: type[pm.Component] | str, *, examples: int = EXAMPLES, seed: int = 0, **which: Any
) -> None:
    """Run all of a component's `checks`, and raise one error that tells of every failure."""
    __tracebackhide__ = True
    found = verdicts(checks(component, **which), examples, seed)
    if reports := [one.report for one in found if one.result.endswith("failed")]:
        raise ConformanceError("\n\n".join(reports))


def conformance(
    *components: type[pm.Component] | str, examples: int = EXAMPLES, seed: int = 0, **which: Any
) -> Callable[[Check], None]:
    """A pytest function with one case for each of the components' `checks`."""
    found = [one for component in components for one in checks(component, **which)]
    if not found:
        raise pm.PellmellError("conformance needs a component: a class, or an installed name")
    first: dict[Subject, Check] = {}

    @pytest.mark.parametrize("check", found, ids=str)
    def test(check: Check) -> None:
        __tracebackhide__ = True
        _, result, report = _verdict(check, examples, seed, first)
        if result == "failed":
            raise ConformanceError(report)
        if result == "also failed":
            pytest.xfail(report)
        if result == "skipped":
            pytest.skip(report)

    return test
