"""Environments with several streams: Gymnasium's vectors, and PettingZoo's parallel games."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

import pellmell as pm


class Seen(NamedTuple):
    """One stream's share of what a reset or a step returned, in Gymnasium's order."""

    observation: Any
    reward: Any = 0.0
    terminated: Any = False
    truncated: Any = False
    info: Mapping[str, Any] = {}


Streams = dict[Any, Seen]


class Many(ABC):
    observation_space: gymnasium.Space[Any]  # of one stream
    action_space: gymnasium.Space[Any]
    acting: Collection[Any]  # the streams that the next step needs an action for

    @abstractmethod
    def reset(self, seed: int) -> Streams: ...

    @abstractmethod
    def step(self, actions: dict[Any, Any]) -> tuple[Streams, Streams]:
        """The streams that have moved, and those that have just begun an episode."""


class Vector(Many):
    """Each copy starts its next episode by itself, at a time that the autoreset mode decides."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        self._env, self.acting = env, range(env.num_envs)
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self._restarting: list[int] = []  # the copies whose next step is a reset

    def reset(self, seed: int) -> Streams:
        self._restarting = []
        return self._first(*self._env.reset(seed=seed), self.acting)

    def _first(self, observations: Any, infos: dict[str, Any], copies: Collection[int]) -> Streams:
        split = list(iterate(self._env.observation_space, observations)) if copies else []
        return {copy: Seen(split[copy], info=_info_of(infos, copy)) for copy in copies}

    def step(self, actions: dict[Any, Any]) -> tuple[Streams, Streams]:
        space, listed = self.action_space, [actions[copy] for copy in self.acting]
        empty: Any = create_empty_array(space, len(listed))
        batch = concatenate(space, listed, empty)
        observations, rewards, terminated, truncated, infos = self._env.step(batch)
        shares = zip(
            iterate(self._env.observation_space, observations),
            rewards,
            terminated,
            truncated,
            strict=True,
        )
        moved = {copy: Seen(*share, _info_of(infos, copy)) for copy, share in enumerate(shares)}
        ended = np.logical_or(terminated, truncated)
        done = np.flatnonzero(ended).tolist()
        if self._mode is AutoresetMode.NEXT_STEP:
            begun, self._restarting = {copy: moved.pop(copy) for copy in self._restarting}, done
            return moved, begun
        if self._mode is AutoresetMode.SAME_STEP:
            begun = {copy: moved[copy] for copy in done}
            for copy, seen in begun.items():
                last = {
                    "observation": seen.info["final_obs"],
                    "info": seen.info.get("final_info", {}),
                }
                moved[copy] = seen._replace(**last)
            return moved, begun
        if not done:
            return moved, {}
        moved = deepcopy(moved)  # the reset may write over the observations
        return moved, self._first(*self._env.reset(options={"reset_mask": ended}), done)


def _info_of(infos: Mapping[str, Any], copy: int) -> dict[str, Any]:
    """A vector's `info` has an array for each key, and under `_key` which copies gave it."""
    own = {}
    for key, values in infos.items():
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][copy]):
            if isinstance(values, Mapping):
                own[key] = _info_of(values, copy)
            elif isinstance(values, list) or getattr(values, "ndim", 0) > 0:
                own[key] = values[copy]
    return own


class Parallel(Many):
    """Each agent is a stream, for as long as it is in the game."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._latest: dict[Any, Any] = {}  # an agent that has left may be given no observation
        first, *others = env.possible_agents
        self.observation_space = env.observation_space(first)
        self.action_space = env.action_space(first)
        for other in others:
            for what, ours, theirs in (
                ("observes", self.observation_space, env.observation_space(other)),
                ("acts in", self.action_space, env.action_space(other)),
            ):
                if ours != theirs:
                    raise pm.PellmellError(
                        f"environment: agents that share a learner need the same spaces, but "
                        f"{first!r} {what} {ours} and {other!r} {what} {theirs}"
                    )

    def reset(self, seed: int) -> Streams:
        observations, infos = self._env.reset(seed=seed)
        self._latest, self.acting = dict(observations), list(self._env.agents)
        return {key: Seen(observations[key], info=infos.get(key, {})) for key in self.acting}

    def step(self, actions: dict[Any, Any]) -> tuple[Streams, Streams]:
        observations, rewards, terminated, truncated, infos = self._env.step(actions)
        self._latest |= observations
        self.acting, moved = list(self._env.agents), {}
        for key in actions:
            cut = truncated.get(key, False)
            ended = terminated.get(key, False) or (key not in self.acting and not cut)
            moved[key] = Seen(
                self._latest[key], rewards.get(key, 0.0), ended, cut, infos.get(key, {})
            )
        going_on = {key for key, seen in moved.items() if not (seen.terminated or seen.truncated)}
        new = (key for key in self.acting if key not in going_on)
        return moved, {key: Seen(observations[key], info=infos.get(key, {})) for key in new}


def many_of(env: Any) -> Many | None:
    """None for an environment with a single stream."""
    if isinstance(env, VectorEnv):
        return Vector(env)
    if hasattr(env, "agent_iter"):
        raise pm.PellmellError("this PettingZoo environment takes turns: give its parallel_env")
    if hasattr(env, "possible_agents"):
        return Parallel(env)
    if not isinstance(getattr(env, "observation_space", None), gymnasium.Space):
        raise pm.PellmellError(
            f"expected an environment of Gymnasium or PettingZoo, not {type(env).__name__}"
        )
    return None
