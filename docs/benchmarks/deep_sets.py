"""The rival: Stable-Baselines3's DQN with a Deep Sets extractor, on the scenes that we see."""

import time
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import pellmell as pm
from pellmell_gym import to_gymnasium
from pellmell_lab import score

ROWS = 80
SETTINGS = {
    "minatar": {"gamma": 0.95, "n_steps": 3, "train_freq": 4, "target_update_interval": 250},
    "highway": {"gamma": 0.8, "n_steps": 1, "train_freq": 1, "target_update_interval": 100},
}


def pad(schema: pm.Schema, objects: Any, context: Any) -> pm.Array:
    """The context, then rows whose last column marks the real ones. n-step DQN takes no Dict."""
    rows = np.zeros((ROWS, len(schema.objects) + 1), np.float32)
    rows[: len(objects), :-1], rows[: len(objects), -1] = objects[:ROWS], 1
    return np.concatenate([context, rows.ravel()], dtype=np.float32)


class Padded(gymnasium.ObservationWrapper):
    def __init__(self, task: pm.Spec) -> None:
        super().__init__(to_gymnasium(task))
        self.schema, self.seconds = self.env.world.schema, 0.0
        shape = self.observation(self.env.reset(seed=0)[0]).shape
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape)

    def observation(self, observation: dict[str, pm.Array]) -> pm.Array:
        return pad(self.schema, **observation)

    def reset(self, **options: Any) -> Any:
        return self._timed(super().reset, **options)

    def step(self, action: int) -> Any:
        return self._timed(super().step, action=action)

    def _timed(self, method: Any, **arguments: Any) -> Any:
        started = time.process_time()
        result = method(**arguments)
        self.seconds += time.process_time() - started
        return result


class Encoder(torch.nn.Module):
    """Each field scaled to [-1, 1], and each integer field one-hot as well."""

    def __init__(self, fields: tuple[pm.Field, ...]) -> None:
        super().__init__()
        self.low, self.high = (torch.tensor(b, dtype=torch.float32) for b in pm.bounds(fields))
        self.whole = [k for k, field in enumerate(fields) if field.integer]
        levels = np.cumsum([0, *(fields[k].levels for k in self.whole)])
        self.starts, self.levels = torch.tensor(levels[:-1]), int(levels[-1])
        self.size = len(fields) + self.levels

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        above = values.clamp(self.low, self.high) - self.low
        hot = torch.zeros(len(values), self.levels)
        hot.scatter_(1, above[:, self.whole].long() + self.starts, 1.0)
        return torch.cat([2 * above / (self.high - self.low) - 1, hot], dim=1)


class DeepSets(BaseFeaturesExtractor):
    """A 64-64 network on each object with the context, then the maximum over objects."""

    def __init__(self, space: gymnasium.Space, schema: pm.Schema) -> None:
        objects, context = Encoder(schema.objects), Encoder(schema.context)
        super().__init__(space, 64 + context.size)
        self.objects, self.context = objects, context
        self.each = torch.nn.Sequential(
            torch.nn.Linear(objects.size + context.size, 64),
            torch.nn.ReLU(),
            torch.nn.Linear(64, 64),
            torch.nn.ReLU(),
        )

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        width = len(self.context.low)
        context, padded = self.context(batch[:, :width]), batch[:, width:].unflatten(1, (ROWS, -1))
        scenes, rows = padded[..., -1].nonzero(as_tuple=True)  # padding costs nothing
        objects = self.objects(padded[scenes, rows, :-1])
        each = self.each(torch.cat([objects, context[scenes]], dim=1))
        pooled = torch.zeros(len(context), 64)
        pooled = pooled.scatter_reduce(0, scenes[:, None].expand_as(each), each, "amax")
        return torch.cat([pooled, context], dim=1)


class Greedy:
    def __init__(self, model: DQN, schema: pm.Schema) -> None:
        self.model, self.schema = model, schema

    def begin(self, scene: pm.Scene) -> None:
        self.scene = scene

    def act(self) -> int:
        return int(self.model.predict(pad(self.schema, *self.scene), deterministic=True)[0])

    def observe(self, scene: pm.Scene, *_: object) -> None:
        self.scene = scene


def train_and_score(preset: str, seed: int, **changes: Any) -> dict[str, float]:
    """The metrics of the final greedy policy on our evaluation episodes, and its own CPU time."""
    torch.set_num_threads(1)
    task = pm.load_spec(preset)
    env = Padded(task)
    settings = {
        "learning_rate": lambda remaining: 1e-4 + 9e-4 * remaining,
        "buffer_size": task.steps,
        "learning_starts": task.steps // 100,
        "batch_size": 32,
        "exploration_fraction": 0.15,
        "exploration_final_eps": 0.05,
        **SETTINGS[preset.partition("-")[0]],
        **changes,
    }
    network = {
        "features_extractor_class": DeepSets,
        "features_extractor_kwargs": {"schema": env.schema},
        "net_arch": [64],
    }
    model = DQN("MlpPolicy", env, policy_kwargs=network, seed=seed, **settings)
    started = time.process_time()
    model.learn(task.steps)
    seconds = time.process_time() - started - env.seconds
    with closing(pm.make_environment(task)) as world:
        return {**score(Greedy(model, env.schema), world, task, seed), "cpu": seconds}
