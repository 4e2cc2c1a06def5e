"""Wet chicken, from section 5.2 of Geist, Pietquin and Fricout."""

import math
from functools import cache

import numpy as np

import pellmell as pm

WATERFALL = 10.0
DISCOUNT = 0.9  # of the task's score, whatever the learner's


class WetChicken(pm.Environment):
    """Paddle a canoe as near to a waterfall as you dare.

    s' = max(0, s + a + turbulence). The reward is s' / 10, but at s' >= 10 it is -1 and the
    episode ends. Starts are uniform.
    """

    @pm.options
    class Options:
        turbulence: float = pm.option(
            0.3, "The standard deviation of the current.", above=0, at_most=10, examples=[1.0]
        )

    options: Options
    offers = ("episodic", "resumable", "reference")
    remembers = ("position",)

    def setup(self) -> None:
        self.schema = pm.Schema(
            objects=[pm.Field("position", 0, WATERFALL, role="position")],
            actions=[pm.Field("paddle", -1, 1)],
            reward=(-1, 1),
        )
        self.position = 0.0

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, self.kind)
        self.position = WATERFALL * self.rng.random()
        return self._scene()

    def step(self, action: pm.Action) -> pm.Outcome:
        paddle = min(max(float(np.asarray(action).item()), -1.0), 1.0)
        moved = self.position + paddle + self.options.turbulence * self.rng.standard_normal()
        self.position = min(max(moved, 0.0), WATERFALL)
        fell = moved >= WATERFALL
        return pm.Outcome(self._scene(), -1.0 if fell else self.position / WATERFALL, fell)

    def reference(self) -> pm.Action:
        aims, values = aim_values(self.options.turbulence)
        # The value of an aim has one peak, so the best paddle stroke heads straight for it.
        return np.array([aims[values.argmax()] - self.position], float).clip(-1.0, 1.0)

    def _scene(self) -> pm.Scene:
        return pm.Scene(np.array([[self.position]]))


@cache
def aim_values(turbulence: float) -> tuple[pm.Array, pm.Array]:
    """The optimal Q by value iteration. It depends on the aim s + a alone: (aims, values)."""
    per_stroke = 50  # grid points in a unit of distance
    aims = np.linspace(-1, WATERFALL + 1, 12 * per_stroke + 1)
    states = aims[per_stroke:-per_stroke]
    # Each state owns the landings up to its edge; what passes the last edge falls.
    edges = np.minimum(states + 0.5 / per_stroke, WATERFALL)
    below = np.vectorize(math.erfc)((aims[:, None] - edges) / (turbulence * math.sqrt(2))) / 2
    lands, falls = np.diff(below, prepend=0), 1 - below[:, -1]
    values = np.zeros(len(aims))
    for _ in range(200):
        best = np.lib.stride_tricks.sliding_window_view(values, 2 * per_stroke + 1).max(axis=1)
        values = lands @ (states / WATERFALL + DISCOUNT * best) - falls
    return aims, values
