"""The agent: a learner, its streams and its checkpoints."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import attrs

from pellmell import _stream_state
from pellmell._assembly import Parts, assemble
from pellmell._belief import Belief
from pellmell._border import Sighting
from pellmell._checkpoint import Place, State, describe, read_state, write_state
from pellmell._errors import PellmellError
from pellmell._layers import Source
from pellmell._learner import Learner
from pellmell._options import structure, unstructure
from pellmell._registry import Registry
from pellmell._schema import Schema
from pellmell._spec import Spec, load_spec
from pellmell._stream import Stream

_USUAL_SENSOR = "patches"
_COUNTERS = ("learning", "steps", "clipped")


class Agent(Stream):
    """Learns to act from scenes. Call `begin`, and then `act` and `observe` in turn.

    An agent is itself one stream of episodes. `stream` gives it more.
    """

    def __init__(
        self,
        schema: Schema,
        spec: Source | Spec = "default",
        seed: int = 0,
        *,
        registry: Registry | None = None,
    ) -> None:
        if not isinstance(schema, Schema):
            raise PellmellError(f"an agent needs a pellmell.Schema first, not {schema!r}")
        registry = registry or Registry()
        self.schema = schema
        self.spec = load_spec(spec, registry=registry)
        if schema.frame and not self.spec.sensor:
            self.spec = load_spec(self.spec, {"sensor": {"name": _USUAL_SENSOR}}, registry=registry)
        if self.spec.sensor and not schema.frame:
            raise PellmellError(
                "the spec names a sensor, but the schema has no frame for it to see"
            )
        super().__init__(Learner(schema, self.spec, assemble(schema, self.spec, seed, registry)))
        self.seed = int(seed)  # a part's size may depend on it, so loading sets up with the same
        self.streams: list[Stream] = []  # those that `stream` has made, in order

    @property
    def parts(self) -> Parts:
        """The components that it is made of."""
        return self._learner.parts

    @property
    def belief(self) -> Belief:
        """What it thinks of any view."""
        return self._learner.belief

    @property
    def learning(self) -> bool:
        """False for a frozen policy."""
        return self._learner.learning

    @property
    def steps(self) -> int:
        """The steps that it has learned from, in all streams."""
        return self._learner.steps

    @property
    def discount(self) -> float:
        """The discount that its values have now."""
        return self.parts.filter.discount

    @property
    def clipped(self) -> int:
        """How many values it has seen outside their field's bounds."""
        return self._learner.clipped

    def sightings(self) -> list[Sighting]:
        """Each field's range and clipped values, since the agent was built, loaded or frozen."""
        with self._learner.lock:
            return self._learner.border.sightings()

    def stream(self) -> Stream:
        """A new stream, for one more robot or environment: its own episode, the agent's learning.

        It is saved with the agent as an item of `streams`. Remove it from there to forget it.
        """
        with self._learner.lock:
            self.streams.append(stream := Stream(self._learner))
            return stream

    def _all_streams(self) -> list[Stream]:
        return [self, *self.streams]

    def findings(self) -> list[str]:
        """What its parts have found out about the task, as sentences."""
        with self._learner.lock:
            return [sentence for part in self.parts for sentence in part.findings()]

    def frozen(self) -> Self:
        """A copy that never learns or explores, and leaves behind what only learning needs."""
        with self._learner.lock:
            acting = [part.for_acting() for part in self.parts]
            copies: dict[int, Any] = dict(zip(map(id, self.parts), acting, strict=True))
            for part in acting:  # parts refer to each other, so all are in `copies` first
                vars(part).update(copy.deepcopy(vars(part), copies))
            policy = copy.deepcopy(self, copies)
        policy._learner.learning = False
        policy._learner.border.forget()
        for stream in policy._all_streams():
            if stream._now:
                stream._now.action = None
        return policy

    def save(self, path: Place) -> None:
        """Write a checkpoint from which `load` carries on exactly, even mid-episode."""
        with self._learner.lock:
            write_state(path, self.state())

    def state(self) -> State:
        """What `save` writes. Arrays are not copied."""
        learner = self._learner
        with learner.lock:
            own = {"schema": unstructure(self.schema), "spec": self.spec.to_dict()}
            own |= {"seed": self.seed, "streams": len(self.streams)}
            own |= {name: getattr(learner, name) for name in _COUNTERS}
            state = {"agent": own, **{part.kind: part.state() for part in self.parts}}
            for number, stream in enumerate(self._all_streams()):
                episode = _stream_state.state_of(stream._moment(), learner) if stream._now else {}
                state[f"stream{number}"] = {"begun": bool(episode), **episode}
            return state

    @classmethod
    def from_state(
        cls, state: Mapping[str, Mapping[str, Any]], registry: Registry | None = None
    ) -> Self:
        """The agent that a `state` describes. One that no agent could have is refused."""
        try:
            agent = cls._build(state["agent"], registry)
            agent._restore(state)
            agent._learner.border.forget()
        except KeyError as error:
            raise PellmellError(f"it lacks {error}") from None
        except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise PellmellError(f"its state is impossible: {error}") from error
        return agent

    @classmethod
    def _build(cls, own: Mapping[str, Any], registry: Registry | None) -> Self:
        spec = structure(own["spec"], Spec)
        # The environment's plugin need not be installed where the agent is used.
        learner = attrs.evolve(spec, environment={})
        schema = structure(own["schema"], Schema, "schema")
        agent = cls(schema, learner, own["seed"], registry=registry)
        agent.spec = attrs.evolve(agent.spec, environment=spec.environment)
        return agent

    def _restore(self, state: Mapping[str, Mapping[str, Any]]) -> None:
        learner, own = self._learner, state["agent"]
        for name in _COUNTERS:
            if type(own[name]) is not type(getattr(learner, name)) or own[name] < 0:
                raise PellmellError(f"agent.{name} cannot be {own[name]!r}")
            setattr(learner, name, own[name])
        for part in self.parts:
            part.restore(state[part.kind])
            part.check()
        if own["streams"] < 0:
            raise PellmellError(f"agent.streams cannot be {own['streams']!r}")
        for number in range(own["streams"] + 1):
            saved, stream = state[f"stream{number}"], self.stream() if number else self
            if saved["begun"]:
                stream._take_turn()
                stream._now = _stream_state.restored(saved, learner)


def load(path: Place, schema: Schema | None = None, *, registry: Registry | None = None) -> Agent:
    """Read a saved agent. With a `schema`, refuse one that was made for another."""
    state = read_state(path)
    try:
        agent = Agent.from_state(state, registry)
        if schema is not None:
            agent.schema.require_same(schema, "the agent", "the task")
    except PellmellError as error:
        raise PellmellError(f"cannot load {describe(path)}: {error}") from None
    return agent
