"""Any Gymnasium environment as a pellmell environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium

import pellmell as pm
from pellmell_gym import simulators
from pellmell_gym.actions import Actions
from pellmell_gym.observations import MASK, Observations
from pellmell_gym.options import GymOptions


class Gym(pm.Environment):
    """Run a Gymnasium environment.

    A Sequence, a 2-D Box of rows or a grid gives the objects, and an image gives a frame. Vectors
    and Discretes give the context. A Dict or a Tuple may hold any of these.
    """

    Options = GymOptions
    options: GymOptions
    offers = ("episodic",)

    def setup(self) -> None:
        if self.options.id is None:
            raise pm.PellmellError('environment.id is missing: give one such as "CartPole-v1"')
        self.adopt(simulators.make(self.options.id, self.options.kwargs))

    def adopt(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env = env
        options = simulators.completed(self.options, env, env.observation_space)
        self._observations = seen = Observations(env.observation_space, options)
        self._actions = Actions(env.action_space, options)
        self._info: dict[str, Any] = {}
        self._ended = False
        self.schema = pm.Schema(
            seen.objects,
            seen.context,
            actions=self._actions.declared,
            reward=options.reward,
            factors=self._actions.factors(),
            frame=seen.frame,
        )
        self.action_names = self._action_names(simulators.action_names(env))

    def _action_names(self, own: list[str]) -> Sequence[str]:
        given, count = self.options.action_names, self.schema.action_count
        if given and len(given) != count:
            raise pm.PellmellError(
                f"environment.action_names must name all {count} discrete actions"
            )
        return given or (own if len(own) == count else self._actions.names())

    def reset(self, seed: int) -> pm.Scene:
        simulators.forget_last_episode(self.env)
        self._observations.reset()
        observation, self._info = self.env.reset(seed=seed)
        self._ended = False
        return self._scene(observation)

    def step(self, action: pm.Action) -> pm.Outcome:
        observation, reward, ended, cut, self._info = self.env.step(self._actions.convert(action))
        self._ended = ended or cut
        if self.options.time_limit:
            ended, cut = False, ended or cut
        return pm.Outcome(self._scene(observation), float(reward), bool(ended), bool(cut))

    def _scene(self, observation: Any) -> pm.Scene:
        masked = isinstance(observation, dict) and MASK in observation
        mask = (observation if masked else self._info).get(MASK)
        scene = self._observations.scene(observation, self._actions.mask(mask))
        if self._observations.full:
            self.count("full_rows")
        return scene

    def readings(self) -> dict[str, float]:
        try:
            given = (key for key in self.options.readings if self._ended or key in self._info)
            return {key: float(self._info[key]) for key in given}
        except (KeyError, TypeError, ValueError):
            raise pm.PellmellError(
                f"environment.readings must name numbers in `info`, which has {list(self._info)}"
            ) from None

    def close(self) -> None:
        self.env.close()
