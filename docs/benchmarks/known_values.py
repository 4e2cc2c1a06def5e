"""Small tasks whose optimal action values are known, for checking `agent.spread()`."""

import numpy as np
from scipy import linalg

import pellmell as pm
from pellmell_worlds.environments.wet_chicken import WetChicken, aim_values


class River(WetChicken):
    """Wet chicken, at its discount of 0.9."""

    def probes(self) -> list[pm.Scene]:
        return [pm.Scene([[place]]) for place in np.linspace(0, 10, 21)]

    def truth_at(self, scene: pm.Scene, actions: pm.Array) -> pm.Array:
        """By value iteration."""
        return np.interp(scene.objects[0][0] + actions[:, 0], *aim_values(self.options.turbulence))


class Corridor(pm.Environment):
    """Twelve cells with a pit at one end and a prize at the other. Moves slip, and cost."""

    CELLS, SLIP, NOISE = 12, 0.25, 0.1

    def setup(self) -> None:
        cell = pm.Field("cell", 0, self.CELLS - 1, integer=True)
        self.schema = pm.Schema(context=[cell], actions=2)
        self.pay = np.array([-1, *[-0.02] * (self.CELLS - 2), 1])  # on entering each cell

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, "corridor")
        self.cell = int(self.rng.integers(1, self.CELLS - 1))
        return pm.Scene((), [self.cell])

    def step(self, action: pm.Action) -> pm.Outcome:
        self.cell += 1 if action != (self.rng.random() < self.SLIP) else -1
        reward = self.pay[self.cell] + self.rng.normal(0, self.NOISE)
        return pm.Outcome(pm.Scene((), [self.cell]), reward, self.cell in (0, self.CELLS - 1))

    def probes(self) -> list[pm.Scene]:
        return [pm.Scene((), [cell]) for cell in range(1, self.CELLS - 1)]

    def truth_at(self, scene: pm.Scene, actions: pm.Array) -> pm.Array:
        """By value iteration."""
        values, odds = np.zeros(self.CELLS), np.array([1 - self.SLIP, self.SLIP])
        for _ in range(500):
            gains = self.pay + self.discount * values
            q = np.array([odds, odds[::-1]]) @ [gains[:-2], gains[2:]]
            values[1:-1] = q.max(axis=0)
        return q[actions, scene.context[0] - 1]


class Regulator(pm.Environment):
    """A noisy point mass, pushed by a continuous force, at a quadratic cost. It has no bounds."""

    MOTION, PUSH = np.array([[0.9, 0.3], [0.0, 0.8]]), np.array([[0.0], [0.5]])
    NOISE, EFFORT, STEPS = 0.2, 1.0, 25

    def setup(self) -> None:
        context = [pm.Field("place"), pm.Field("speed")]
        self.schema = pm.Schema(context=context, actions=[pm.Field("force", -2, 2)])

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, "regulator")
        self.point, self.time = self.rng.uniform(-1.5, 1.5, 2), 0
        return pm.Scene((), self.point)

    def step(self, action: pm.Action) -> pm.Outcome:
        force = np.ravel(action)
        cost = self.point @ self.point + self.EFFORT * force @ force
        self.point = self.MOTION @ self.point + self.PUSH @ force
        self.point += self.rng.normal(0, self.NOISE, 2)
        self.time += 1
        return pm.Outcome(pm.Scene((), self.point), -cost, truncated=self.time == self.STEPS)

    def probes(self) -> list[pm.Scene]:
        ticks = np.linspace(-1, 1, 5)
        return [pm.Scene((), [place, speed]) for place in ticks for speed in ticks]

    def truth_at(self, scene: pm.Scene, actions: pm.Array) -> pm.Array:
        """By the Riccati equation. The best force stays well within its limits."""
        discount, point = self.discount, np.array(scene.context)
        motion, push = discount**0.5 * self.MOTION, discount**0.5 * self.PUSH
        bowl = linalg.solve_discrete_are(motion, push, np.eye(2), [[self.EFFORT]])
        after = self.MOTION @ point + actions @ self.PUSH.T
        later = ((after @ bowl) * after).sum(axis=1)
        later += self.NOISE**2 * np.trace(bowl) / (1 - discount)
        return -(point @ point + self.EFFORT * actions[:, 0] ** 2 + discount * later)
