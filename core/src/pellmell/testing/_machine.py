"""A state machine that calls an agent in any order, beside a twin that is never saved or asked."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

import pellmell as pm
from pellmell.testing._case import Case, move, scenes
from pellmell.testing._data import difference, fingerprint
from pellmell.testing._players import LearnerTrial
from pellmell.testing._property import holds_for

if TYPE_CHECKING:
    from pellmell.testing._search import Search

_STREAMS = st.integers(0, 2)
_ENDINGS = st.sampled_from(["", "", "", "terminated", "truncated"])
_BEFORE_FREEZING = 3  # steps, so that there is something to keep


@holds_for(*(kind for kind in pm.KINDS if kind != "environment"), cost=3)
def any_order_of_calls(twins: "Twins") -> None:
    """Whatever the order of `begin`, `act`, `observe`, `stream` and `frozen`, it makes no
    difference to save and load the agent or to question it."""
    where = difference(*(fingerprint(moment) for moment in twins.moments))
    twins.trial.expect(not where, f"an agent left alone differs in {where}")


class Twins:
    """Two agents that get the same calls. A stream is made, or begun, when it is first needed."""

    def __init__(self, trial: LearnerTrial) -> None:
        self.trial, self.both = trial, (trial, trial.again())
        self.scenes = scenes(trial.case, trial.rng)
        self.showing: dict[int, pm.Scene] = {}
        self.moments: list[Any] = [None, None]  # what each made of the latest call

    def begin(self, stream: int) -> None:
        self.showing[stream] = next(self.scenes)
        for trial in self.both:
            trial.begin(stream, self.showing[stream])

    def act(self, stream: int) -> None:
        if stream not in self.trial.running:
            self.begin(stream)
        self.trial.log.append((f"stream {stream}: act",))
        self.moments = [{"action": trial.stream(stream).act()} for trial in self.both]

    def observe(self, stream: int, terminated: bool, truncated: bool) -> None:
        made = move(self.trial.case.schema, self.showing[stream], next(self.scenes), self.trial.rng)
        made = made._replace(terminated=terminated, truncated=truncated)
        self.showing[stream] = made.scene
        self.moments = [trial.move(stream, made) for trial in self.both]

    def freeze(self) -> None:
        for trial in self.both:
            trial.freeze()

    def reload(self) -> None:
        self.trial.reload()

    def ask(self) -> None:
        self.trial.log.append(("questioned",))
        self.trial.ask()
        for stream in sorted(self.trial.running):
            self.trial.stream(stream).explain()


_ASIDES = st.sampled_from([Twins.reload, Twins.ask])


def machine(
    cases: st.SearchStrategy[Case], search: "Search"
) -> type[stateful.RuleBasedStateMachine]:
    class Calls(stateful.RuleBasedStateMachine):
        @stateful.initialize(case=cases)
        def build(self, case: Case) -> None:
            trial = search.start(case, ExitStack())
            if not isinstance(trial, LearnerTrial):
                hypothesis.reject()
            self.twins = Twins(trial)

        def call(self, method: Callable[..., None], *arguments: Any) -> None:
            with search.judging(self.twins.trial.case, self.twins.trial):
                method(self.twins, *arguments)
                any_order_of_calls.test(self.twins)

        @stateful.rule(stream=_STREAMS, between=st.lists(_ASIDES, max_size=1), ending=_ENDINGS)
        def step(self, stream: int, between: list[Callable[..., None]], ending: str) -> None:
            self.call(Twins.act, stream)
            for aside in between:
                self.call(aside)
            self.call(Twins.observe, stream, ending == "terminated", ending == "truncated")

        @stateful.rule(stream=_STREAMS, method=st.sampled_from([Twins.act, Twins.begin]))
        def act_or_begin(self, stream: int, method: Callable[..., None]) -> None:
            self.call(method, stream)

        @stateful.rule(aside=_ASIDES)
        def reload_or_ask(self, aside: Callable[..., None]) -> None:
            self.call(aside)

        @stateful.precondition(lambda self: self.twins.trial.agent.steps >= _BEFORE_FREEZING)
        @stateful.rule()
        def freeze(self) -> None:
            self.call(Twins.freeze)

    return Calls
