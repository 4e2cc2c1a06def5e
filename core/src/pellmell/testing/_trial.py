"""One generated case, played to one component while its calls are watched."""

import copy
import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._data import fingerprint, show
from pellmell.testing.strategies import Episode

# The methods that only answer a question, and those that may change a part.
QUERIES = {
    "environment": ("truth", "reference", "readings"),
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
_FRAME = (24, 32, 3)
_COMMANDS = ("reset", "step", "see", "learn", "attribute", "update", "choose")


class ViolationError(Exception):
    """A property does not hold."""


class RefusedError(Exception):
    """The component turned the case down when it was built, as it may."""


@attrs.frozen(kw_only=True)
class Case:
    """A generated input. A learner's part gets `episodes`, and an environment `actions`."""

    options: Mapping[str, Any]
    seed: int
    schema: pm.Schema | None = None
    discount: float = 0.95
    beside: Mapping[str, type[pm.Component]] = {}
    episodes: tuple[Episode, ...] = ()
    actions: tuple[pm.Action, ...] = ()
    repeats: int = 1

    def __str__(self) -> str:
        lines = [f"options = {self.options!r}", f"seed = {self.seed}"]
        if self.schema is None:
            lines += [f"actions = {show(self.actions)}"]
        else:
            beside = ", ".join(f"{kind} {cls.__name__}" for kind, cls in self.beside.items())
            lines += [f"discount = {self.discount}", show(self.schema), f"beside {beside}"]
        for start, moves in self.episodes:
            lines += [f"begin with {show(start)}", *(f"  {show(move)}" for move in moves)]
        return "\n".join(lines + [f"all that {self.repeats} times"] * (self.repeats > 1))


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


class Trial(ABC):
    """What a property works with. It can be played once; `again` gives a fresh one."""

    part: Any
    schema: pm.Schema

    def __init__(self, cls: type[pm.Component], case: Case, cleanup: ExitStack) -> None:
        self.cls, self.case, self.cleanup = cls, case, cleanup
        self.rng = np.random.default_rng(case.seed)
        self.expectations = 0
        self.latest: Call | None = None
        try:
            self._build()
        except pm.PellmellError as error:
            raise RefusedError(str(error)) from None

    def again(self) -> Self:
        return type(self)(self.cls, self.case, self.cleanup)

    def expect(self, holds: object, otherwise: str) -> None:
        self.expectations += 1
        if not holds:
            raise ViolationError(otherwise)

    def calls(self, *methods: str, watch: Watch | None = None) -> Iterator[Call]:
        """Play the case, and after each move give its calls of `methods`, or of any."""
        spy, playing = _Spy(self.part, watch), self._play(self._ask, None)
        more, crash = True, None
        while more:
            try:
                with spy:
                    more = next(playing, None) is not None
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

    def transcript(self, *, curious: bool = False, reload: bool = False) -> dict[str, Any]:
        """Play the case, and give a fingerprint of all that came of it.

        `curious` puts every question twice. `reload` goes through a checkpoint halfway.
        """
        ask = self._ask if curious else lambda: None
        with _Spy(self.part, None, echo=curious) if curious else ExitStack():
            moves = self._play(ask, self._length() // 2 if reload else None)
            seen = [fingerprint({f"move {index}": move}) for index, move in enumerate(moves)]
        return {path: mark for move in seen for path, mark in move.items()}

    def learned(self) -> dict[str, Any]:
        """The component's state, without its generator and its counts."""
        state = self.part.state()
        return {name: state[name] for name in state if name not in ("rng", "counts")}

    def others(self) -> dict[str, Any]:
        """The parameters and state of the parts around the component."""
        return {}

    @abstractmethod
    def _build(self) -> None: ...

    @abstractmethod
    def _length(self) -> int: ...

    @abstractmethod
    def _ask(self) -> None:
        """Put the questions that the loop itself never does."""

    @abstractmethod
    def _play(self, ask: Callable[[], None], reload_at: int | None) -> Iterator[dict[str, Any]]: ...


class _Spy:
    """While entered, it records the calls that reach a part from outside."""

    def __init__(self, part: pm.Component, watch: Watch | None, echo: bool = False) -> None:
        self.part, self.watch, self.echo = part, watch or (lambda *_: None), echo
        self.methods = [name for name in (*QUERIES[part.kind], *_COMMANDS) if hasattr(part, name)]
        self.calls: list[Call] = []

    def __enter__(self) -> None:
        for method in self.methods:
            setattr(self.part, method, self._recorder(method))

    def __exit__(self, *_: object) -> None:
        for method in self.methods:
            vars(self.part).pop(method, None)

    def _recorder(self, method: str) -> Callable[..., Any]:
        real = getattr(self.part, method)

        def record(*arguments: Any, **named: Any) -> Any:
            self.__exit__()
            if self.echo and method in QUERIES[self.part.kind]:
                dice = self.part.rng.bit_generator.state
                episode = {name: getattr(self.part, name) for name in self.part.per_episode}
                vars(self.part).update(copy.deepcopy(episode))
                real(*arguments, **named)
                if method in ("match", "recall"):  # these may break ties, and move tracks on
                    self.part.rng.bit_generator.state = dice
                    vars(self.part).update(episode)
            given = (*arguments, *named.values())
            earlier = self.watch(method, given)
            result = real(*arguments, **named)
            self.calls.append(Call(method, given, result, earlier, self.watch(method, given)))
            self.__enter__()
            return result

        return record

    def drain(self) -> list[Call]:
        calls, self.calls = self.calls, []
        return calls


def _through_a_file(state: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    file = io.BytesIO()
    pm.write_state(file, state)
    return pm.read_state(file)


class LearnerTrial(Trial):
    """The component is one part of a real agent."""

    def _build(self) -> None:
        assert self.case.schema is not None
        self.registry = pm.Registry(discover=False)
        spec: dict[str, Any] = {"discount": self.case.discount}
        for kind, cls in {**self.case.beside, self.cls.kind: self.cls}.items():
            self.registry.add(cls.__name__, cls)
            spec[kind] = {"name": cls.__name__}
        spec[self.cls.kind] |= self.case.options
        schema = self.case.schema
        if self.cls.kind == "sensor":
            schema = attrs.evolve(schema, objects=(), frame=_FRAME)
        self._adopt(pm.Agent(schema, spec, self.case.seed, registry=self.registry))

    def _adopt(self, agent: pm.Agent) -> None:
        self.agent, self.part = agent, getattr(agent.parts, self.cls.kind)
        self.schema = self.part.schema

    def _shown(self, scene: pm.Scene) -> pm.Scene:
        """For a sensor, each object is drawn as a square, whose place and colour it decides."""
        if self.cls.kind != "sensor":
            return scene
        frame = np.zeros(_FRAME, np.uint8)
        for row in scene.objects:
            y, x, *colour = np.random.default_rng(zlib.crc32(row.tobytes())).integers(22, size=5)
            frame[y : y + 3, x : x + 3] = 255 - 10 * np.array(colour)
        return pm.Scene((), scene.context, scene.mask, frame=frame)

    def others(self) -> dict[str, Any]:
        parts = [part for part in self.agent.parts if part is not self.part]
        states = {part.kind: part.state() for part in parts}
        if self.cls.kind not in ("filter", "parameterization", "sensor", "matcher", "memory"):
            states["filter"]["mean"] = self.agent.parts.filter.mean
        return states

    def _length(self) -> int:
        return self.case.repeats * sum(len(episode.moves) for episode in self.case.episodes)

    def _ask(self) -> None:
        if self.cls.kind == "filter" and "spread" in self.part.offers:
            self.agent.spread()
            self.part.sample(np.random.default_rng(0))

    def _play(self, ask: Callable[[], None], reload_at: int | None) -> Iterator[dict[str, Any]]:
        for start, moves in self.case.episodes * self.case.repeats:
            self.agent.begin(self._shown(start))
            yield {"values": self.agent.values()}
            for move in moves:
                if self.agent.steps == reload_at:
                    state = _through_a_file(copy.deepcopy(self.agent).state())
                    self._adopt(pm.Agent.from_state(state, self.registry))
                chosen = self.agent.act()
                self.agent.observe(self._shown(move.scene), *move[2:], action=move.action)
                ask()
                assert self.agent.trace is not None
                step, lessons, *_ = self.agent.trace
                yield {
                    "action": chosen,
                    "successor": step.successor,
                    "tracked": step.after.scene.objects,
                    "context": step.after.scene.context,
                    "lessons": lessons,
                    "values": self.agent.values(),
                }
        yield {"state": self.learned()}


class EnvironmentTrial(Trial):
    """The component is reset, given the actions, and reset again whenever an episode ends."""

    def _build(self) -> None:
        self.part = self.cls.create(**self.case.options)
        self.cleanup.callback(self.part.close)
        self.schema = self.part.schema

    def _length(self) -> int:
        return self.case.repeats * len(self.case.actions)

    def _ask(self) -> None:
        for method in QUERIES["environment"]:
            if method == "readings" or method in self.part.offers:
                getattr(self.part, method)()

    def _play(self, ask: Callable[[], None], reload_at: int | None) -> Iterator[dict[str, Any]]:
        ended = True
        for index, action in enumerate(self.case.actions * self.case.repeats):
            if ended:
                scene = self.part.reset(self.case.seed + index)
                ask()
                yield {"scene": scene}
            if index == reload_at:
                state = _through_a_file({"environment": self.part.state()})
                self._build()
                self.part.restore(state["environment"])
            outcome = pm.Outcome(*self.part.step(copy.copy(action)))
            ended = outcome.terminated or outcome.truncated
            ask()
            yield outcome._asdict()
