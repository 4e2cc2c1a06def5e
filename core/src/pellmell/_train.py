"""The one loop between a policy and an environment, for one stream or many."""

import math
from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any, Protocol

import attrs
import numpy as np

from pellmell._agent import Agent
from pellmell._component import generator
from pellmell._contracts import Environment
from pellmell._errors import PellmellError
from pellmell._records import Outcome
from pellmell._schema import Action, Array, Scene


class Policy(Protocol):
    """An agent, or anything that acts like one. For several streams it needs `stream` too."""

    def begin(self, scene: Scene, /) -> None: ...
    def act(self) -> Action: ...
    def observe(self, scene: Scene, reward: Any, terminated: bool, truncated: bool, /) -> None: ...


@attrs.define(eq=False)
class Episode:
    """One stream's episode so far, and its latest step."""

    key: Hashable  # the environment's name for the stream
    seat: int  # its policy's place in `Loop.policies`
    number: int  # how many episodes began before it
    scene: Scene
    steps: int = 0
    total: float = 0.0  # the return
    action: Action = 0
    outcome: Outcome = Outcome(Scene(), 0.0)
    reward: float = 0.0  # the outcome's, as one number
    ended: bool = False


class Loop:
    """Plays an environment's episodes, and resets it with the next seed whenever none is left.

    With `longest`, episodes are cut so many steps after a reset, and each stream plays only one
    between resets. So short episodes are no likelier to be counted than long ones.
    """

    def __init__(
        self,
        policy: Policy,
        environment: Environment,
        next_seed: Callable[[], int],
        longest: int | None = None,
    ) -> None:
        self.policies: list[Any] = [policy]  # more are made with `policy.stream()` when needed
        self.environment, self.next_seed, self.longest = environment, next_seed, longest
        self.live: list[Episode] = []
        self.opening: dict[Any, Scene] = {}  # the first scenes of episodes that are yet to begin
        self.begun = 0  # episodes
        self.seed = self.rounds = 0  # of the latest reset, and since it
        self.environment_seconds = 0.0
        self._played: set[Hashable] = set()

    @property
    def idle(self) -> bool:
        """Whether the next step starts with a reset."""
        return not (self.live or self.opening)

    def begin(self) -> list[Episode]:
        """Begin the episodes that are due. Returns all that the next `step` will move."""
        if self.idle:
            self._reset()
        for key, scene in self.opening.items():
            seat = min(set(range(len(self.live) + 1)) - {episode.seat for episode in self.live})
            if seat == len(self.policies):
                self.policies.append(self.policies[0].stream())
            self.policies[seat].begin(scene)
            self.live.append(Episode(key, seat, self.begun, scene))
            self.begun += 1
        self._played.update(self.opening)
        self.opening = {}
        return self.live

    def _reset(self) -> None:
        self.seed, self.rounds, self._played = self.next_seed(), 0, set()
        started = perf_counter()
        self.opening = self.environment.reset_all(self.seed)
        self.environment_seconds += perf_counter() - started
        if not self.opening:
            raise PellmellError("the environment has no agent after a reset")

    def step(self, most: float = math.inf, cut: bool = False) -> list[Episode]:
        """Move each episode by a step, and return them. Any past the first `most` are given up."""
        moved = self.begin() if self.opening or not self.live else self.live
        if len(moved) > most:
            moved = moved[: int(most)]
        policies, actions = self.policies, {}
        for episode in moved:
            action = episode.action = policies[episode.seat].act()
            actions[episode.key] = action.copy() if isinstance(action, np.ndarray) else action
        started = perf_counter()
        outcomes, opening = self.environment.step_all(actions)
        self.environment_seconds += perf_counter() - started
        self.rounds += 1
        cut = cut or self.rounds == self.longest
        self.live = live = []
        for episode in moved:
            if not _advance(episode, policies[episode.seat], outcomes[episode.key], cut):
                live.append(episode)
        if opening and not cut:
            played = self._played if self.longest else ()
            self.opening = {key: scene for key, scene in opening.items() if key not in played}
        return moved


def _advance(episode: Episode, policy: Policy, outcome: Outcome, cut: bool) -> bool:
    """Returns whether the episode has ended."""
    scene, reward, terminated, truncated = outcome
    if cut:
        outcome = Outcome(scene, reward, terminated, truncated := True)
    policy.observe(scene, reward, terminated, truncated)
    total = reward if type(reward) is float else math.fsum(np.asarray(reward).ravel().tolist())
    episode.scene, episode.outcome, episode.reward = scene, outcome, total
    episode.steps += 1
    episode.total += total
    episode.ended = ended = bool(terminated or truncated)
    return ended


def train(agent: Agent, environment: Environment, steps: int, seed: int = 0) -> Array:
    """Let an agent act for some steps, from a new episode. Returns each step's reward.

    Where the environment has several streams, `steps` counts those of all of them.
    """
    if not isinstance(environment, Environment):
        raise PellmellError(
            f"train needs a pellmell.Environment, not {type(environment).__name__}. Wrap one of "
            "Gymnasium's or PettingZoo's with pellmell_gym.from_gymnasium."
        )
    agent.schema.require_same(environment.schema, "the agent", "the environment")
    seeds, rewards = generator(seed, "episodes"), list[float]()
    loop = Loop(agent, environment, lambda: int(seeds.integers(2**30)))
    try:
        while (left := steps - len(rewards)) > 0:
            for episode in loop.step(left):
                rewards.append(episode.reward)
    finally:
        for stream in loop.policies[1:]:
            agent.streams.remove(stream)
    return np.array(rewards)
