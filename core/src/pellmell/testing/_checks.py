"""Running properties on components, and saying what broke."""

import textwrap
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import attrs
import hypothesis
import pytest
from hypothesis.errors import Flaky, Unsatisfiable

import pellmell as pm
from pellmell.testing._properties import PROPERTIES
from pellmell.testing._property import Property
from pellmell.testing._subject import Subject
from pellmell.testing._trial import (
    Case,
    EnvironmentTrial,
    LearnerTrial,
    RefusedError,
    ViolationError,
)

EXAMPLES = 40
_SHRINKS = 400


class ConformanceError(AssertionError):
    """A component breaks a property, or could not be tried on it."""


class _EnoughError(BaseException):
    """Ends the search for a smaller input. Hypothesis would catch an Exception."""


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
        if examples < 1:
            raise pm.PellmellError(f"examples must be at least 1, not {examples}")
        search = _Search(self._subject.cls, self.property, shrinks)
        if suited := self._subject.suited(self.property):
            search.run(self._subject.cases(self.property, suited), examples, seed)
        who = f"{self._subject.cls.kind} {self.name!r}"
        what = f"{self.property.name}: {self.property.statement}"
        if search.failure:
            raise ConformanceError(f"{who} breaks {what}\n{search.failure}")
        if not search.tried:
            why = search.refusal or self._subject.trouble or "no input made the property apply"
            raise ConformanceError(
                f"{who} could not be tried on {what}\n\n{why}\n\n"
                "Give its options `examples` that work, or declare what it `needs`."
            )


class _Search:
    """Looks for the smallest case that breaks a property."""

    def __init__(self, cls: type[pm.Component], invariant: Property, shrinks: int) -> None:
        self.cls, self.invariant, self.shrinks = cls, invariant, shrinks
        self.tried = 0
        self.failure = self.refusal = ""

    def run(
        self, cases: hypothesis.strategies.SearchStrategy[Case], examples: int, seed: int
    ) -> None:
        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(cases)
        def search(case: Case) -> None:
            if self.failure:
                self.shrinks -= 1
                if self.shrinks < 0:
                    raise _EnoughError
            with ExitStack() as cleanup:
                self._attempt(case, cleanup)

        # Hypothesis only moves on to smaller cases, so the latest failure is the one to show.
        with suppress(ViolationError, Flaky, Unsatisfiable, _EnoughError):
            search()

    def _attempt(self, case: Case, cleanup: ExitStack) -> None:
        trial = None
        try:
            build = EnvironmentTrial if self.cls.kind == "environment" else LearnerTrial
            trial = build(self.cls, case, cleanup)
            if self.invariant.trait in (None, *trial.part.offers):
                self.invariant.test(trial)
        except RefusedError as refusal:
            self.refusal = f"It refused to be built: {refusal}"
        except Exception as error:
            sections = {_describe(error): "", "The smallest input found:": case}
            if trial and trial.latest:
                sections["The call:"] = trial.latest
            self.failure = "".join(
                f"\n{title}\n{textwrap.indent(str(body), '    ')}\n".removesuffix("\n" * (not body))
                for title, body in sections.items()
            )
            raise ViolationError from None
        hypothesis.assume(trial and trial.expectations)
        self.tried += 1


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
        if subject.cls.kind in invariant.kinds and _claims(subject, invariant.trait)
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
