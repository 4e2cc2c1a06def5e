"""An environment that can be put back as it was, even if it cannot save its own state."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

import pellmell as pm

MAX_REPLAYED = 100_000


class Episode:
    """The episode in progress. Its seed and its actions decide all of it."""

    def __init__(self, environment: pm.Environment) -> None:
        self.environment = environment
        self._resumable = "resumable" in environment.offers
        self.live, self.seed, self.steps, self.reward = False, 0, 0, 0.0
        self.scene = pm.Scene()
        self._actions: list[pm.Action] = []

    def begin(self, seed: int) -> pm.Scene:
        self.live, self.seed, self.steps, self.reward, self._actions = True, seed, 0, 0.0, []
        self.scene = self.environment.reset(seed)
        return self.scene

    def step(self, action: pm.Action) -> pm.Outcome:
        if not self._resumable and self.steps < MAX_REPLAYED:
            self._actions.append(action if isinstance(action, int) else action.copy())
        outcome = self.environment.step(action)
        self.scene, self.steps = outcome[0], self.steps + 1
        return outcome

    def state(self) -> dict[str, dict[str, Any]]:
        own = {name: getattr(self, name) for name in ("live", "seed", "steps", "reward")}
        own |= {"objects": np.array(self.scene.objects, float), "context": self._context()}
        own |= {"actions": np.array(self._actions), "mark": self._mark()}
        return {"episode": own, "environment": self.environment.state()}

    def restore(self, state: Mapping[str, Mapping[str, Any]]) -> bool:
        """False if the episode was lost, so that a new one must begin."""
        own = state["episode"]
        if not own["live"]:
            return True
        if self._resumable:
            self.environment.restore(state["environment"])
            self.seed, self.steps = own["seed"], own["steps"]
            self.scene = pm.Scene(own["objects"], own["context"], state["stream0"]["mask"])
        else:
            self.begin(own["seed"])
            for action in own["actions"]:
                if any(self.step(action if action.ndim else int(action))[2:]):
                    break
        self.live = (self.steps, self._mark()) == (own["steps"], own["mark"])
        self.reward = own["reward"]
        return bool(self.live)

    def _context(self) -> pm.Array:
        return np.array(() if self.scene.context is None else self.scene.context, float)

    def _mark(self) -> int:
        return zlib.crc32(np.array(self.scene.objects, float).tobytes() + self._context().tobytes())
