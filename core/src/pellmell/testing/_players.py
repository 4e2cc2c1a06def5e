"""The two sorts of trial: a part inside a real agent, and an environment on its own."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import episodes, interleaved
from pellmell.testing._trial import Moment, Trial, ViolationError, through_a_file
from pellmell.testing.strategies import Episode, Move

_FRAMES = ((24, 32, 3), (32, 24, 3))
_SQUARES = 40  # the most that a frame shows
_HOLD = 0.8  # the chance that an environment's action is repeated, so that it gets somewhere


class LearnerTrial(Trial):
    """The component is one part of a real agent."""

    def build(self) -> None:
        self.registry, schema = pm.Registry(discover=False), self.case.schema
        spec: dict[str, Any] = {"discount": self.case.discount}
        for kind, cls in {**self.case.beside, self.cls.kind: self.cls}.items():
            self.registry.add(cls.__name__, cls)
            spec[kind] = {"name": cls.__name__}
        spec[self.cls.kind] |= self.case.options
        if self.cls.kind == "sensor" and not schema.frame:
            schema = attrs.evolve(schema, objects=(), frame=_FRAMES[self.case.seed % 2])
        self.adopt(pm.Agent(schema, spec, self.case.seed, registry=self.registry))
        self.running: set[int] = set()  # the streams that are in mid-episode

    def adopt(self, agent: pm.Agent) -> None:
        self.agent, self.part = agent, getattr(agent.parts, self.cls.kind)
        self.schema = self.part.schema

    def stream(self, number: int) -> pm.Stream:
        while len(self.agent.streams) < number:
            self.agent.stream()
        return self.agent.streams[number - 1] if number else self.agent

    def begin(self, number: int, scene: pm.Scene) -> None:
        self.log.append((f"stream {number}: begin", scene))
        self.stream(number).begin(self._shown(scene))
        self.running.add(number)

    def observe(self, number: int, move: Move) -> pm.Trace:
        self.log.append((f"stream {number}: observe", move))
        stream = self.stream(number)
        stream.observe(self._shown(move.scene), *move[2:], action=move.action)
        if move.terminated or move.truncated:
            self.running.remove(number)
        assert stream.trace
        return stream.trace

    def move(self, number: int, move: Move) -> Moment:
        """Act, observe, and gather all that came of it."""
        action = self.stream(number).act()
        step, lessons, *_ = self.observe(number, move)
        return {
            "action": action,
            "successor": step.successor,
            "tracked": step.after.scene.objects,
            "context": step.after.scene.context,
            "lessons": lessons,
            "values": self.stream(number).values(),
        }

    def play(self, played: Iterable[Episode] | None = None) -> Iterator[Moment]:
        for number, event in interleaved(played or episodes(self.case), self.case.streams):
            if isinstance(event, Move):
                yield self.move(number, event)
            else:
                self.begin(number, event)
                yield {"values": self.stream(number).values()}
        yield {"state": self.learned()}

    def teach(self, played: Iterable[Episode]) -> Iterator[pm.Trace]:
        """Play episodes whose actions are all given, as a log does."""
        for number, event in interleaved(played, self.case.streams):
            if isinstance(event, Move):
                yield self.observe(number, event)
            else:
                self.begin(number, event)

    def learn_from(self, played: Iterable[Episode]) -> None:
        for _ in self.teach(played):
            pass

    def ask(self) -> None:
        if self.cls.kind == "filter" and "spread" in self.part.offers and self.running:
            self.stream(min(self.running)).spread()
            self.part.sample(np.random.default_rng(0))

    def freeze(self) -> None:
        self.log.append(("frozen",))
        self.adopt(self.agent.frozen())

    def reload(self) -> None:
        """Episode state that no file can hold starts afresh, so then the loaded agent is unused."""
        state = through_a_file(self.agent.state())
        loaded, prefix = pm.Agent.from_state(state, self.registry), f"{self.cls.kind}."
        sections = [state[f"stream{number}"] for number in self.running]
        whole = all(any(key.startswith(prefix) for key in section) for section in sections)
        if whole or not self.part.per_episode:
            self.log.append(("saved and loaded",))
            self.adopt(loaded)

    def others(self) -> dict[str, Any]:
        parts = [part for part in self.agent.parts if part is not self.part]
        states = {part.kind: part.state() for part in parts}
        if self.cls.kind not in ("filter", "parameterization"):
            states["filter"]["mean"] = self.agent.parts.filter.mean
        return states

    def _shown(self, scene: pm.Scene) -> pm.Scene:
        """For a sensor, each object is drawn as a square, whose place and colour it decides."""
        if self.cls.kind != "sensor" or scene.frame is not None:
            return scene
        frame = np.zeros(self.agent.schema.frame, np.uint8)
        for row in scene.objects[:_SQUARES]:
            rng = np.random.default_rng(np.frombuffer(row.tobytes(), np.uint32))
            y, x = rng.integers(frame.shape[:2])
            frame[y : y + 3, x : x + 3] = rng.integers(40, 256, 3)
        return pm.Scene((), scene.context, scene.mask, frame=frame)


class EnvironmentTrial(Trial):
    """The component is given random legal actions, and reset whenever no episode is left."""

    def build(self) -> None:
        self.part = self.cls.create(**self.case.options)
        self.cleanup.callback(self.part.close)
        self.schema = self.part.schema

    def play(self, seed: int = 0, policy: int = 0) -> Iterator[Moment]:
        """Another `seed` gives other resets, and another `policy` other actions."""
        rng, held = np.random.default_rng([self.case.seed, policy]), dict[Any, pm.Action]()
        self.live: dict[Any, pm.Scene] = {}
        for number in range(self.case.moves * self.case.episodes):
            if not self.live or number % self.case.moves == 0:
                self.log.append(("reset", start := self.case.seed + seed + number))
                self.live = dict(self.part.reset_all(start))
                yield {"scenes": self.live}
            for key, scene in self.live.items():
                if key not in held or scene.mask is not None or rng.random() > _HOLD:
                    held[key] = self.schema.random_action(rng, scene.mask)
            yield self.step({key: copy.copy(held[key]) for key in self.live})

    def step(self, actions: dict[Any, pm.Action]) -> Moment:
        self.log.append(("step", *actions.values()))
        outcomes, begun = self.part.step_all(actions)
        if not all(isinstance(outcome, pm.Outcome) for outcome in outcomes.values()):
            raise ViolationError("`step` gave no pellmell.Outcome")
        going_on = {k: o.scene for k, o in outcomes.items() if not (o.terminated or o.truncated)}
        self.live = going_on | begun
        return {"outcomes": outcomes, "scenes": begun}

    def ask(self) -> None:
        for method in ("truth", "reference"):
            if method in self.part.offers:
                getattr(self.part, method)()
        for key in self.live:
            self.part.readings_of(key)

    def reload(self) -> None:
        self.log.append(("saved and loaded",))
        state = through_a_file({"environment": self.part.state()})
        self.build()
        self.part.restore(state["environment"])
