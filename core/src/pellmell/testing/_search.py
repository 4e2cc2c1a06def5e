"""Hypothesis looks for a case that breaks a property, and then for the smallest."""

import math
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple, NoReturn

import hypothesis
from hypothesis import stateful

from pellmell.testing._case import Case
from pellmell.testing._data import show
from pellmell.testing._machine import any_order_of_calls, machine
from pellmell.testing._players import EnvironmentTrial, LearnerTrial
from pellmell.testing._property import Property
from pellmell.testing._subject import Subject
from pellmell.testing._trial import RefusedError, Trial, ViolationError

_LINES_SHOWN = 8
_MOST_REFUSALS = 100
_SECONDS = 1.0  # of CPU, after which a costly part is given no more small cases
_SHRINKING = 8  # times as long, for shrinking
_USUAL_EXAMPLES = 60
_CALLS = 20  # in one run of the state machine
_SETTINGS = hypothesis.settings(
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    report_multiple_bugs=False,
    stateful_step_count=_CALLS,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


class _Enough(BaseException):
    """Stops Hypothesis, which has no setting for how long it may shrink."""


class Failure(NamedTuple):
    case: Case
    error: Exception
    trial: Trial | None

    def __str__(self) -> str:
        log, call = (self.trial.log, self.trial.latest) if self.trial else ([], None)
        lines = [" ".join([name, *map(show, given)]) for name, *given in log[-_LINES_SHOWN:]]
        if len(log) > len(lines):
            lines.insert(0, f"({len(log) - len(lines):,} earlier lines)")
        sections = {"The smallest case found:": self.case, "What was done:": "\n".join(lines)}
        shown = [
            f"{title}\n{textwrap.indent(str(body), '    ')}"
            for title, body in (sections | {"The call:": call}).items()
            if body
        ]
        return "\n\n".join([_describe(self.error), *shown])


class Search:
    """One run of one property. `shrinks` is how many cases it may try after a failure."""

    def __init__(self, subject: Subject, invariant: Property, shrinks: int) -> None:
        self.subject, self.invariant = subject, invariant
        self.suited = subject.suited(invariant)
        self.shrinks = shrinks // invariant.cost
        self.failure: Failure | None = None
        self.tried, self.refusals = 0, list[str]()
        self.seconds = self.started = math.inf

    def run(self, examples: int, seed: int) -> None:
        """Small cases come first. The extreme ones follow, so that no run goes without them."""
        if not self.suited:
            return
        cases = self.subject.cases(self.invariant, self.suited)
        count = max(examples // self.invariant.cost, 1)
        settings = hypothesis.settings(_SETTINGS, max_examples=count)
        self.seconds = _SECONDS * max(examples / _USUAL_EXAMPLES, 1)
        if self.invariant is any_order_of_calls:
            factory = hypothesis.seed(seed)(machine(cases, self))
            self._guarded(lambda: stateful.run_state_machine_as_test(factory, settings=settings))
            return

        @hypothesis.given(cases)
        def holds(case: Case) -> None:
            hypothesis.assume(self._attempt(case))

        self._guarded(hypothesis.seed(seed)(settings(holds)))
        self.seconds = math.inf
        for forms in self.subject.extremes(self.invariant, self.suited[0], examples, seed):
            if not self.failure:
                self._guarded(partial(any, map(self._attempt, forms)))

    def _guarded(self, search: Callable[[], Any]) -> None:
        """Hypothesis raises a failure again, and may complain of being stopped."""
        self.stopped = False
        try:
            search()
        except (Exception, _Enough) as error:
            refused = isinstance(error, hypothesis.errors.Unsatisfiable)
            if not (self.failure or self.stopped or refused):
                raise

    def _stop(self) -> NoReturn:
        self.stopped = True
        raise _Enough

    def _attempt(self, case: Case) -> bool:
        """False if the component refuses the case."""
        with ExitStack() as cleanup:
            if trial := self.start(case, cleanup):
                with self.judging(case, trial):
                    if self.invariant.trait in (None, *trial.part.traits):
                        self.invariant.test(trial)
        return trial is not None

    def start(self, case: Case, cleanup: ExitStack) -> Trial | None:
        """A trial of a case, unless the component refuses it."""
        self.shrinks -= self.failure is not None
        if self.started == math.inf and (self.tried or self.failure):  # the first case may compile
            self.started = process_time()
        allowed = self.seconds * (_SHRINKING if self.failure else 1)
        if self.shrinks < 0 or process_time() - self.started > allowed:
            self._stop()
        build = EnvironmentTrial if self.subject.cls.kind == "environment" else LearnerTrial
        with self.judging(case, None):
            try:
                return build(self.subject.cls, case, cleanup)
            except RefusedError as refusal:
                self.refusals.append(str(refusal))
        if len(self.refusals) == _MOST_REFUSALS:
            self._stop()
        return None

    @contextmanager
    def judging(self, case: Case, trial: Trial | None) -> Iterator[None]:
        """Keep the latest failure, which is the smallest so far."""
        try:
            yield
        except Exception as error:
            self.failure = Failure(case, error, trial)
            raise
        self.tried += bool(trial and trial.expectations)


def _describe(error: Exception) -> str:
    if isinstance(error, ViolationError):
        return f"But {error}."
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if Path(__file__).parent not in Path(frame.filename).parents
    ]
    where = "".join(traceback.format_list(theirs[-3:] or frames[-1:])).rstrip()
    return f"But there was an error. {type(error).__name__}: {error}\n{where}"
