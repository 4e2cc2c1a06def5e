"""Any environment of Gymnasium or PettingZoo as a pellmell environment."""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell_gym import simulators
from pellmell_gym.actions import Actions
from pellmell_gym.many import Many, Seen, Vector, many_of
from pellmell_gym.observations import MASK, Observations
from pellmell_gym.options import GymOptions


@attrs.define
class _Stream:
    """What is kept of one stream's latest step."""

    observations: Observations
    info: Mapping[str, Any] = attrs.Factory(dict)
    mask: pm.Array | None = None
    ended: bool = False


class Gym(pm.Environment):
    """Run an environment of Gymnasium or PettingZoo.

    A Sequence, a 2-D Box of rows or a grid gives the objects, and an image gives a frame. Vectors
    and Discretes give the context. A Dict or a Tuple may hold any of these. The copies of a vector
    environment, and the agents of a parallel one, are streams on one learner.
    """

    Options = GymOptions
    options: GymOptions
    _many: Many | None = None

    @property
    def offers(self) -> Collection[str]:
        return ("episodic", "copies") if isinstance(self._many, Vector) else ("episodic",)

    def setup(self) -> None:
        if self.options.id is None:
            raise pm.PellmellError('environment.id is missing: give one such as "CartPole-v1"')
        self.adopt(simulators.make(self.options.id, self.options.kwargs, self.options.num_envs))

    def adopt(self, env: Any) -> None:
        self.env, self._many = env, many_of(env)
        spaces, sample = self._many or env, simulators.members(env)[0]
        options = simulators.completed(self.options, sample, spaces.observation_space)
        seen = Observations(spaces.observation_space, options)
        self._actions = Actions(spaces.action_space, options)
        self._streams = defaultdict[Any, _Stream](lambda: _Stream(copy.deepcopy(seen)))
        self._ended: dict[Any, _Stream] = {}  # whose next episodes have already begun
        self.schema = pm.Schema(
            seen.objects,
            seen.context,
            actions=self._actions.declared,
            reward=options.reward,
            factors=self._actions.factors(),
            frame=seen.frame,
        )
        self.action_names = self._action_names(simulators.action_names(sample))

    def _action_names(self, own: list[str]) -> Sequence[str]:
        given, count = self.options.action_names, self.schema.action_count
        if given and len(given) != count:
            raise pm.PellmellError(
                f"environment.action_names must name all {count} discrete actions"
            )
        return given or (own if len(own) == count else self._actions.names())

    def reset(self, seed: int) -> pm.Scene:
        if self._many:
            raise pm.PellmellError(
                "this environment has several streams: use pellmell.train, or reset_all"
            )
        simulators.forget_last_episode(self.env)
        observation, info = self.env.reset(seed=seed)
        return self._first(0, Seen(observation, info=info))

    def step(self, action: pm.Action) -> pm.Outcome:
        return self._outcome(0, self.env.step(self._actions.convert(action)))

    def reset_all(self, seed: int) -> dict[Any, pm.Scene]:
        if not self._many:
            return {0: self.reset(seed)}
        simulators.forget_last_episode(self.env)
        self._streams.clear()
        self._ended = {}
        return {key: self._first(key, seen) for key, seen in self._many.reset(seed).items()}

    def step_all(
        self, actions: Mapping[Any, pm.Action]
    ) -> tuple[dict[Any, pm.Outcome], dict[Any, pm.Scene]]:
        if not self._many:
            return {0: self.step(actions[0])}, {}
        chosen = {
            key: actions[key] if key in actions else self._idle(key) for key in self._many.acting
        }
        moved, begun = self._many.step({key: self._actions.convert(a) for key, a in chosen.items()})
        outcomes = {key: self._outcome(key, seen) for key, seen in moved.items()}
        self._ended = {key: copy.copy(self._streams[key]) for key in begun}
        return outcomes, {key: self._first(key, seen) for key, seen in begun.items()}

    def _idle(self, key: Any) -> pm.Action:
        """Some legal action, for a stream that must act though nobody is playing it."""
        if not self.schema.action_count:
            return pm.bounds(self.schema.action_fields)[0]
        mask = self._streams[key].mask
        return 0 if mask is None else int(np.argmax(mask))

    def _first(self, key: Any, seen: Seen) -> pm.Scene:
        stream = self._streams[key]
        stream.observations.reset()
        stream.ended = False
        return self._scene(stream, seen.observation, seen.info)

    def _outcome(self, key: Any, seen: tuple[Any, Any, Any, Any, Any]) -> pm.Outcome:
        observation, reward, ended, cut, info = seen
        stream = self._streams[key]
        stream.ended = bool(ended or cut)
        if self.options.time_limit:
            ended, cut = False, stream.ended
        scene = self._scene(stream, observation, info)
        return pm.Outcome(scene, float(reward), bool(ended), bool(cut))

    def _scene(self, stream: _Stream, observation: Any, info: Mapping[str, Any]) -> pm.Scene:
        masked = isinstance(observation, dict) and MASK in observation
        stream.info = info
        stream.mask = self._actions.mask((observation if masked else info).get(MASK))
        scene = stream.observations.scene(observation, stream.mask)
        if stream.observations.full:
            self.count("full_rows")
        return scene

    def readings(self) -> dict[str, float]:
        return self.readings_of(0)

    def readings_of(self, key: Any) -> dict[str, float]:
        if not self.options.readings:
            return {}
        stream = self._ended.get(key) or self._streams[key]
        given = (name for name in self.options.readings if stream.ended or name in stream.info)
        try:
            return {name: float(stream.info[name]) for name in given}
        except (KeyError, TypeError, ValueError):
            raise pm.PellmellError(
                "environment.readings must name numbers that `info` holds at least on an "
                f"episode's last step; it has {list(stream.info)}"
            ) from None

    def close(self) -> None:
        self.env.close()
