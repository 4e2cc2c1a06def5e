"""One case, played to one component while its calls are watched."""

import copy
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._data import fingerprint, show

# The methods that only answer a question, and those that may change a part.
QUERIES = {
    "environment": ("truth", "reference", "readings_of"),
    "sensor": (),
    "matcher": ("match",),
    "memory": ("recall",),
    "attributor": (),
    "parameterization": ("encode", "actions", "values"),
    "filter": ("sample", "spread"),
    "model": ("predict",),
    "fusion": ("fuse", "search"),
    "support": ("allows",),
    "explorer": (),
}
_COMMANDS = ("reset_all", "step_all", "see", "follow", "learn", "attribute", "update", "choose")
_PRECISION = 1e-4  # a share of the largest number compared, which single precision can meet
_DOUBLINGS = 7  # after which a quick learner has settled, on the right answer or a wrong one
_PROGRESS = 0.995  # the least fall of an error, with twice the steps, that counts as learning


class ViolationError(Exception):
    """A property does not hold."""


class RefusedError(Exception):
    """The component turned the case down when it was built, as it may."""


class Call(NamedTuple):
    """One call of the component, with what was watched just before it and just after."""

    method: str
    arguments: tuple[Any, ...]
    result: Any
    earlier: Any
    later: Any

    def __str__(self) -> str:
        arguments = ", ".join(map(show, self.arguments))
        return f"{self.method}({arguments})\nreturned {show(self.result)}"


Watch = Callable[[str, tuple[Any, ...]], Any]
Moment = dict[str, Any]  # all that came of one move


class Trial(ABC):
    """What a property works with. `again` gives a fresh one of the same case."""

    part: Any
    schema: pm.Schema

    def __init__(self, cls: type[pm.Component], case: Case, cleanup: ExitStack) -> None:
        self.cls, self.case, self.cleanup = cls, case, cleanup
        self.rng = np.random.default_rng(case.seed)
        self.expectations = 0
        self.latest: Call | None = None
        self.log: list[tuple[Any, ...]] = []  # what was done: a name, and its arguments
        try:
            self.build()
        except pm.PellmellError as error:
            raise RefusedError(str(error)) from None

    @abstractmethod
    def build(self) -> None: ...

    @abstractmethod
    def play(self) -> Iterator[Moment]:
        """Go through the case, a move at a time."""

    @abstractmethod
    def ask(self) -> None:
        """Put the questions that the loop itself never does."""

    @abstractmethod
    def reload(self) -> None:
        """Carry on with a new component, made from this one's checkpoint."""

    def again(self) -> Self:
        return type(self)(self.cls, self.case, self.cleanup)

    def expect(self, holds: object, otherwise: str) -> None:
        self.expectations += 1
        if not holds:
            raise ViolationError(otherwise)

    def expect_close(self, got: Any, wanted: Any, what: str, share: float = _PRECISION) -> None:
        """Two arrays have one shape, and differ by rounding at most."""
        shapes = np.shape(got), np.shape(wanted)
        self.expect(shapes[0] == shapes[1], f"{what} has shape {shapes[0]}, not {shapes[1]}")
        gap = np.abs(np.subtract(got, wanted)).max(initial=0)
        allowed = share * np.abs(wanted).max(initial=1)
        self.expect(gap <= allowed, f"{what} is off by {gap:.3g}, where {allowed:.3g} is allowed")

    def expect_learns(self, errors: Iterable[tuple[float, str]], tolerance: float) -> None:
        """Errors, each with a description, come after twice the steps of the one before.

        Two in a row must be within the tolerance. Or else, after many, they must still be falling,
        since a slow learner is no wrong one.
        """
        seen, description = [np.inf], ""
        for error, words in errors:
            seen, description = [*seen, error], words
            if max(seen[-2:]) <= tolerance:
                break
            if len(seen) > _DOUBLINGS and error < _PROGRESS * seen[-2] < _PROGRESS**2 * seen[-3]:
                tolerance = error
                break
        self.expect(seen[-1] <= tolerance, description)

    def calls(
        self, *methods: str, watch: Watch | None = None, playing: Iterator[Any] | None = None
    ) -> Iterator[Call]:
        """Play the case or `playing`, and after each move give its calls of `methods`, or any."""
        spy = Spy(self.part, watch)
        playing = playing or (self.ask() for _ in self.play())
        more, crash = True, None
        while more:
            try:
                with spy:
                    more = next(playing, self) is not self
            except Exception as error:
                crash = error
            # A bad answer says more than the crash it causes further on, so it goes first.
            for call in spy.drain():
                if not methods or call.method in methods:
                    self.latest = call
                    yield call
            self.latest = None
            if crash:
                raise crash

    def transcript(self, between: Callable[[int], object] = lambda move: None) -> dict[str, Any]:
        """Play the case, doing something between moves. Gives a fingerprint of all that came."""
        marks: dict[str, Any] = {}
        for number, moment in enumerate(self.play()):
            marks |= fingerprint({f"move {number}": moment})
            between(number)
        return marks

    def learned(self) -> dict[str, Any]:
        """The component's state, without its generator and its counts."""
        state = self.part.state()
        return {name: state[name] for name in state if name not in ("rng", "counts")}

    def others(self) -> dict[str, Any]:
        """The parameters and state of the parts around the component."""
        return {}


class Spy:
    """While entered, it records the calls that reach a part from outside.

    With `echo`, it puts each question twice.
    """

    def __init__(self, part: pm.Component, watch: Watch | None = None, echo: bool = False) -> None:
        self.part, self.watch, self.echo = part, watch or (lambda *_: None), echo
        names = [name for name in (*QUERIES[part.kind], *_COMMANDS) if hasattr(part, name)]
        self.recorders = {name: self._recorder(name) for name in names}
        self.calls: list[Call] = []

    def __enter__(self) -> None:
        vars(self.part).update(self.recorders)

    def __exit__(self, *_: object) -> None:
        for method in self.recorders:
            vars(self.part).pop(method, None)

    def _recorder(self, method: str) -> Callable[..., Any]:
        real = getattr(self.part, method)

        def record(*arguments: Any, **named: Any) -> Any:
            self.__exit__()
            if self.echo and method in QUERIES[self.part.kind]:
                self._rehearse(method, lambda: real(*arguments, **named))
            given = (*arguments, *named.values())
            earlier = self.watch(method, given)
            result = real(*arguments, **named)
            self.calls.append(Call(method, given, result, earlier, self.watch(method, given)))
            self.__enter__()
            return result

        return record

    def _rehearse(self, method: str, call: Callable[[], object]) -> None:
        if method not in ("match", "recall"):
            call()
            return
        # These two may break ties and move tracks on, so they work on a copy of the episode.
        dice = self.part.rng.bit_generator.state
        episode = {name: getattr(self.part, name) for name in self.part.per_episode}
        vars(self.part).update(copy.deepcopy(episode))
        call()
        self.part.rng.bit_generator.state = dice
        vars(self.part).update(episode)

    def drain(self) -> list[Call]:
        calls, self.calls = self.calls, []
        return calls


def through_a_file(state: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    file = io.BytesIO()
    pm.write_state(file, state)
    return pm.read_state(file)
