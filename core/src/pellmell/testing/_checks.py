"""Running properties on components, and saying what broke."""

import itertools
import textwrap
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import pytest

import pellmell as pm
from pellmell.testing._properties import PROPERTIES
from pellmell.testing._property import Property
from pellmell.testing._subject import Subject
from pellmell.testing._trial import (
    Call,
    Case,
    EnvironmentTrial,
    LearnerTrial,
    RefusedError,
    ViolationError,
)

EXAMPLES = 60  # how many inputs a property is tried on
_SHRINKS = 400


class ConformanceError(AssertionError):
    """A component breaks a property, or could not be tried on it."""


class _Failure(NamedTuple):
    case: Case
    error: Exception
    call: Call | None

    def __str__(self) -> str:
        sections = {"The smallest input found:": self.case, "The call:": self.call}
        shown = [
            f"{title}\n{textwrap.indent(str(body), '    ')}"
            for title, body in sections.items()
            if body
        ]
        return "\n\n".join([_describe(self.error), *shown])


@attrs.frozen(eq=False)
class Check:
    """One property of one component."""

    name: str
    property: Property
    _subject: Subject

    def __str__(self) -> str:
        return f"{self._subject.cls.kind}-{self.name}-{self.property.name}"

    def run(self, examples: int = EXAMPLES, seed: int = 0, shrinks: int = _SHRINKS) -> None:
        """Try `examples` inputs; after a failure, up to `shrinks` more to find the smallest."""
        __tracebackhide__ = True
        if examples < 1 or seed < 0:
            raise pm.PellmellError(f"examples start at 1 and seeds at 0, not {examples} and {seed}")
        who = f"{self._subject.cls.kind} {self.name!r}"
        what = f"{self.property.name}: {self.property.statement}"
        search = _Search(self._subject, self.property)
        if failure := search.find(examples, seed):
            raise ConformanceError(f"{who} breaks {what}\n\n{search.shrink(failure, shrinks)}")
        if not search.tried:
            why = search.refusal or self._subject.trouble or "No input made the property apply."
            raise ConformanceError(
                f"{who} could not be tried on {what}\n\n{why}\n\n"
                "Give its options `examples` that work, or declare what it `needs`."
            )


class _Search:
    """Looks for a case that breaks a property, and then for the smallest."""

    def __init__(self, subject: Subject, invariant: Property) -> None:
        self.subject, self.invariant = subject, invariant
        self.suited = subject.suited(invariant)
        self.tried, self.refusal = 0, ""

    def find(self, examples: int, seed: int) -> _Failure | None:
        """A case that is refused, or to which the property does not apply, is not counted."""
        cases = self.subject.cases(self.invariant, self.suited, seed) if self.suited else ()
        for case in itertools.islice(cases, 60 + 3 * examples):
            if (failure := self._attempt(case)) or self.tried == examples:
                return failure
        return None

    def shrink(self, failure: _Failure, budget: int) -> _Failure:
        """Take simpler cases that fail in the same way, until a whole round finds none."""
        skipped = 0  # cuts that have just been tried in vain
        while budget > 0:
            cases = self.subject.simpler(failure.case, self.invariant, self.suited)
            start = skipped
            for case in itertools.islice(cases, start, start + budget):
                budget -= 1
                smaller = self._attempt(case)
                if smaller and type(smaller.error) is type(failure.error):
                    failure = smaller
                    break
                skipped += 1
            else:
                if not start:
                    break
                skipped = 0
        return failure

    def _attempt(self, case: Case) -> _Failure | None:
        cls, trial = self.subject.cls, None
        build = EnvironmentTrial if cls.kind == "environment" else LearnerTrial
        with ExitStack() as cleanup:
            try:
                trial = build(cls, case, cleanup)
                if self.invariant.trait in (None, *trial.part.traits):
                    self.invariant.test(trial)
                self.tried += trial.expectations > 0
            except RefusedError as refusal:
                self.refusal = f"It refused to be built: {refusal}"
            except Exception as error:
                return _Failure(case, error, trial.latest if trial else None)
        return None


def _describe(error: Exception) -> str:
    if isinstance(error, ViolationError):
        return f"But {error}."
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if Path(__file__).parent not in Path(frame.filename).parents
    ]
    where = "".join(traceback.format_list(theirs[-3:] or frames[-1:])).rstrip()
    return f"But there was an error. {type(error).__name__}: {error}\n{where}"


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
        if subject.cls.kind in invariant.kinds
        and _claims(subject, invariant.trait)
        and not (invariant.unless and _claims(subject, invariant.unless))
    ]


def _claims(subject: Subject, trait: str | None) -> bool:
    return trait is None or any(trait in variant.offers for variant in subject.variants)


def _named(name: str, kind: str | None, registry: pm.Registry) -> list[type[pm.Component]]:
    kinds = [kind] if kind else list(pm.KINDS)
    if having := [one for one in kinds if name in registry.names(one)]:
        return [registry.component(one, name) for one in having]
    known = [other for one in kinds for other in registry.names(one)]
    raise registry.unknown(kind or "component", name, known)


def check(
    component: type[pm.Component] | str, *, examples: int = EXAMPLES, seed: int = 0, **which: Any
) -> None:
    """Run all of a component's `checks`, and raise one error that holds every failure."""
    __tracebackhide__ = True
    failures = []
    for one in checks(component, **which):
        try:
            one.run(examples, seed)
        except ConformanceError as failure:
            failures.append(str(failure))
    if failures:
        raise ConformanceError("\n\n".join(failures))


def conformance(
    *components: type[pm.Component] | str, examples: int = EXAMPLES, seed: int = 0, **which: Any
) -> Callable[[Check], None]:
    """A pytest function with one case for each of the components' `checks`."""
    found = [one for component in components for one in checks(component, **which)]
    if not found:
        raise pm.PellmellError("conformance needs a component: a class, or an installed name")

    @pytest.mark.parametrize("check", found, ids=str)
    def test(check: Check) -> None:
        __tracebackhide__ = True
        check.run(examples, seed)

    return test
