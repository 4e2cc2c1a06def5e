"""The agent: one loop for every learner."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from pellmell._assembly import assemble
from pellmell._belief import Belief
from pellmell._border import Border
from pellmell._checkpoint import Place, State, read_state, write_state
from pellmell._errors import PellmellError
from pellmell._layers import Source
from pellmell._options import structure, unstructure
from pellmell._records import Choices, Lessons, Step, View, maker
from pellmell._registry import Registry
from pellmell._schema import Action, Array, Scene, Schema
from pellmell._spec import LEARNER, Spec, load_spec


class Trace(NamedTuple):
    """The latest step from the inside, for tools that score or draw an agent."""

    step: Step
    lessons: Lessons | None  # None if the agent is frozen
    before_rows: Array  # the caller's row for each given object of `step.before`
    after_rows: Array


_scene, _view, _step, _trace = maker(Scene), maker(View), maker(Step), maker(Trace)


class Agent:
    """Learns to act from scenes. Call `begin`, then `act` and `observe` in turn."""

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
        self.parts = assemble(schema, self.spec, seed, registry)
        self.seed = int(seed)  # a part's size may depend on it, so loading sets up with the same
        self.belief = Belief(self.parts.parameterization, self.parts.filter, self.parts.fusion)
        self.learning = True
        self.steps = 0
        self.clipped = 0  # values seen outside their field's bounds
        self.trace: Trace | None = None
        self._border = Border(schema)
        self._view: View | None = None
        self._rows: Array = np.zeros(0, np.int64)
        self._first = self._ended = False
        self._choices: Choices | None = None
        self._action: Action | None = None

    def begin(self, scene: Scene) -> None:
        """Start an episode."""
        scene, rows, clipped = self._border.scene(scene)
        nothing = np.zeros((0, len(self.parts.parameterization.schema.objects)))
        _, self._view = self._track(Scene(nothing, scene.context), None, scene)
        self._rows, self._first, self._ended = rows, True, False
        self._choices = self._action = None
        self.clipped += clipped

    def act(self) -> Action:
        """The action to take now. It stays the same until the next `observe`."""
        action = self._action
        if action is None:
            choices, explorer = self._playing(), self.parts.explorer
            if self.learning:
                action = self._action = explorer.choose(choices, self.belief, self._first)
            else:
                action = self._action = choices.best(explorer.rng)
        return action.copy() if isinstance(action, np.ndarray) else int(action)

    def observe(
        self,
        scene: Scene,
        reward: Any,
        terminated: bool = False,
        truncated: bool = False,
        *,
        action: Action | None = None,
    ) -> None:
        """Learn from what followed the action; `action` says what was done, if not `act`'s."""
        choices, clipped_action = self._playing(), 0
        if action is not None:
            action, clipped_action = self._border.action(action)
        elif (action := self._action) is None:
            raise PellmellError("call act() before observe(), or pass action=")
        scene, rows, clipped = self._border.scene(scene)
        total, rewards = self._border.reward(reward)
        terminated, truncated = bool(terminated), bool(truncated)

        before = choices.view
        successor, after = self._track(before.scene, action, scene)
        step = _step((
            before, action, after, successor, total, rewards,
            terminated, truncated, self._first, choices.is_best(action),
        ))  # fmt: skip
        self.trace = _trace((step, self._learn(step) if self.learning else None, self._rows, rows))

        self._view, self._rows = after, rows
        self._first, self._ended = False, terminated or truncated
        self._choices = self._action = None
        self.clipped += clipped + clipped_action

    def _track(self, before: Scene, action: Action, scene: Scene) -> tuple[Array, View]:
        matcher, parameterization, _, _, _, _ = self.parts
        successor, tracked = matcher.match(before, action, scene)
        if tracked is not None:
            scene = _scene((tracked, scene.context))
        return np.asarray(successor, np.int64), _view((scene, parameterization.encode(scene)))

    def _learn(self, step: Step) -> Lessons:
        matcher, _, filter, attributor, fusion, explorer = self.parts
        lessons = attributor.attribute(step, self.belief)
        filter.update(step, lessons, self.belief)
        matcher.learn(step)
        fusion.learn(step, lessons)
        explorer.learn(step)
        self.steps += 1
        return lessons

    def _playing(self) -> Choices:
        if self._ended:
            raise PellmellError("the episode has ended: call begin() with the next one's scene")
        return self._choices or self._current()

    def _current(self) -> Choices:
        if self._view is None:
            raise PellmellError("call begin() with the first scene")
        if self._choices is None:
            self._choices = self.belief.choices(self._view)
        return self._choices

    def actions(self) -> Array:
        """The actions that `values`, `explain` and `spread` speak of."""
        return self._current().actions.copy()

    def values(self) -> Array:
        """The fused value of each action in the current scene."""
        return self._current().values.copy()

    def explain(self) -> Array:
        """(n + 1, actions): each object's q, in the caller's order, then the rest of `values`."""
        view, actions, values = self._current()
        given = self.belief.q(view, actions)[: len(self._rows)]
        shares = np.empty((len(given) + 1, len(values)))
        shares[self._rows], shares[-1] = given, values - given.sum(axis=0)
        return shares

    def spread(self) -> Array:
        """The filter's standard deviation for each action's value. It is not calibrated."""
        if "spread" not in self.parts.filter.offers:
            raise PellmellError(f"filter {self.spec.filter['name']!r} keeps no spread")
        view, actions, _ = self._current()
        return self.parts.filter.spread(view, actions)

    def frozen(self) -> Self:
        """A copy that acts greedily and never learns."""
        policy = copy.deepcopy(self)
        policy.learning, policy._action = False, None
        return policy

    def save(self, path: Place) -> None:
        """Write a checkpoint from which `load` carries on exactly, even mid-episode."""
        write_state(path, self.state())

    def state(self) -> State:
        """What `save` writes. Arrays are not copied."""
        scene = self._view.scene if self._view else Scene(None, None)
        own = {
            "schema": unstructure(self.schema),
            "spec": self.spec.to_dict(),
            "seed": self.seed,
            "objects": scene.objects,
            "context": scene.context,
            **{name.lstrip("_"): getattr(self, name) for name in _REMEMBERED},
        }
        return {"agent": own, **{part.kind: part.state() for part in self.parts}}

    @classmethod
    def from_state(
        cls, state: Mapping[str, Mapping[str, Any]], registry: Registry | None = None
    ) -> Self:
        try:
            own = state["agent"]
            spec = structure(own["spec"], Spec)
            # The environment's plugin need not be installed where the agent is used.
            learner = attrs.evolve(spec, environment={})
            schema = structure(own["schema"], Schema, "schema")
            agent = cls(schema, learner, own["seed"], registry=registry)
            agent.spec = attrs.evolve(agent.spec, environment=spec.environment)
            for kind in LEARNER:
                getattr(agent.parts, kind).restore(state[kind])
            for name in _REMEMBERED:
                setattr(agent, name, copy.copy(own[name.lstrip("_")]))
            if own["objects"] is not None:
                scene = Scene(own["objects"], own["context"])
                agent._view = View(scene, agent.parts.parameterization.encode(scene))
        except KeyError as error:
            raise PellmellError(f"it lacks {error}") from None
        return agent


_REMEMBERED = ("learning", "steps", "clipped", "_rows", "_first", "_ended", "_action")


def load(path: Place, schema: Schema | None = None, *, registry: Registry | None = None) -> Agent:
    """Read a saved agent. With a `schema`, refuse one that was made for another."""
    state = read_state(path)
    try:
        agent = Agent.from_state(state, registry)
        if schema is not None:
            agent.schema.require_same(schema, "the agent", "the task")
    except PellmellError as error:
        raise PellmellError(f"cannot load {path}: {error}") from None
    return agent
