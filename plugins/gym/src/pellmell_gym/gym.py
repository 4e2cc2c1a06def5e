"""Any Gymnasium environment as a pellmell environment."""

from typing import Any

import gymnasium

import pellmell as pm
from pellmell_gym import simulators
from pellmell_gym.actions import Actions
from pellmell_gym.observations import Observations
from pellmell_gym.options import GymOptions


class Gym(pm.Environment):
    """Run a Gymnasium environment.

    A Sequence, a 2-D Box of rows or a grid gives the objects. Vectors and Discretes give the
    context. A Dict or a Tuple may hold any of these.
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
        self._observations = seen = Observations(env.observation_space, self.options)
        self._actions = Actions(env.action_space, self.options.action_bins)
        self._info: dict[str, Any] = {}
        self._ended = False
        self.schema = pm.Schema(
            seen.objects,
            seen.context,
            actions=self._actions.declared,
            reward=self.options.reward,
            factors=self._actions.factors(),
        )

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
        scene = self._observations.scene(observation)
        if (mask := self._info.get("action_mask")) is None:
            return scene
        return scene._replace(mask=self._actions.mask(mask))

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
