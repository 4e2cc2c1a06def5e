"""A pellmell environment as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

import pellmell as pm


class Exported(gymnasium.Env[Any, Any]):
    """Observes a Dict of "objects", a stacked Sequence, "context" and "frame", if it has those."""

    def __init__(self, world: pm.Environment, longest: int | None) -> None:
        self.world, schema = world, world.schema
        self._longest, self._steps = longest, 0
        parts: dict[str, spaces.Space[Any]] = {}
        if schema.objects:
            parts["objects"] = spaces.Sequence(_box(schema.objects), stack=True)
        if schema.context:
            parts["context"] = _box(schema.context)
        if schema.frame:
            parts["frame"] = spaces.Box(0, 255, schema.frame, np.uint8)
        self.observation_space = spaces.Dict(parts)
        count = schema.action_count
        self.action_space = spaces.Discrete(count) if count else _box(schema.action_fields)
        self._keys, self._border = list(parts), pm.Border(schema)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, pm.Array], dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        scene = self.world.reset(int(self.np_random.integers(2**31)))
        return self._observation(scene), _mask(scene)

    def step(self, action: Any) -> tuple[dict[str, pm.Array], float, bool, bool, dict[str, Any]]:
        checked, _ = self._border.action(np.asarray(action)[()])
        scene, reward, terminated, truncated = self.world.step(checked)
        self._steps += 1
        truncated = truncated or self._steps == self._longest
        total, info = float(np.sum(reward)), self.world.readings() | _mask(scene)
        return self._observation(scene), total, bool(terminated), bool(truncated), info

    def close(self) -> None:
        self.world.close()

    def _observation(self, scene: pm.Scene) -> dict[str, pm.Array]:
        checked, rows, _ = self._border.scene(scene)
        parts = {"objects": checked.objects[np.argsort(rows)], "context": checked.context}
        parts["frame"] = np.array(scene.frame)
        return {key: parts[key] for key in self._keys}


def _mask(scene: pm.Scene) -> dict[str, Any]:
    return {} if scene.mask is None else {"action_mask": np.asarray(scene.mask, np.int8)}


def _box(fields: Sequence[pm.Field]) -> spaces.Box:
    return spaces.Box(*pm.bounds(fields), dtype=np.float64)
