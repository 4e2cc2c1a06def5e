"""From pellmell's actions to a Gymnasium space's."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

import pellmell as pm
from pellmell_gym.columns import limits


class Actions:
    """A discrete action counts from 0 through every combination of the space's dimensions."""

    def __init__(self, space: spaces.Space[Any], bins: int | None) -> None:
        if space.shape is None:
            raise pm.PellmellError(f"environment: cannot act in the space {space}")
        self._space = space
        self._low, self._high = low, high = [bound.ravel() for bound in limits(space)]
        continuous = np.dtype(space.dtype).kind == "f"
        if bins and not continuous:
            raise pm.PellmellError(f"environment.action_bins is set, but {space} is discrete")
        self.declared: int | list[pm.Field] = [
            pm.Field(f"action{index}", *bounds)
            for index, bounds in enumerate(zip(low, high, strict=True))
        ] if continuous else []  # fmt: skip
        self._levels = [bins] * len(low) if bins else []
        if not continuous:
            self._levels = [int(levels) for levels in high - low + 1]
        if self._levels:
            self.declared = math.prod(self._levels)

    def factors(self) -> list[tuple[int, ...]]:
        """Each action's level along each dimension, where there are several."""
        several = len(self._levels) > 1 and math.prod(self._levels) <= pm.MAX_ACTIONS
        return list(np.ndindex(*self._levels)) if several else []

    def mask(self, given: Any) -> pm.Array:
        """Gymnasium gives one mask for all actions, or one for each dimension."""
        if len(self._levels) < 2:
            return np.asarray(given)
        flat = np.concatenate([np.ravel(part) for part in given])
        if len(flat) != sum(self._levels) or (
            len(flat) == self.declared and np.ndim(given[0]) == 0
        ):
            return flat
        per_dimension = np.split(flat != 0, np.cumsum(self._levels)[:-1])
        mask: pm.Array = functools.reduce(np.logical_and.outer, per_dimension).ravel()
        return mask

    def convert(self, action: pm.Action) -> Any:
        if isinstance(self._space, spaces.Discrete):
            return int(self._space.start) + int(action)
        if self._levels:
            steps = (self._high - self._low) / np.maximum(np.array(self._levels) - 1, 1)
            action = self._low + steps * np.unravel_index(int(action), self._levels)
        values = np.clip(action, self._low, self._high)
        return values.astype(self._space.dtype).reshape(self._space.shape)
