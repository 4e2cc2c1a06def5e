"""Mountain car, as section 5.3 of Geist, Pietquin and Fricout poses it."""

from functools import cache
from typing import Any

import numpy as np

import pellmell as pm

WALL, GOAL, TOP_SPEED = -1.2, 0.5, 0.07
_POINTS = 301  # along each axis of the value iteration's grid


class MountainCar(pm.Environment):
    """Rock a weak car out of a valley: push left (0), coast (1) or push right (2).

    The only reward is 1, at the goal. Starts are uniform in position and velocity.
    """

    offers = ("episodic", "resumable", "reference")
    action_names = ("left", "coast", "right")
    remembers = ("position", "velocity")

    def setup(self) -> None:
        self.schema = pm.Schema(
            objects=[
                pm.Field("position", WALL, GOAL, role="position"),
                pm.Field("velocity", -TOP_SPEED, TOP_SPEED),
            ],
            actions=3,
            reward=(0, 1),
        )
        self.position = self.velocity = 0.0

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, self.kind)
        self.position = self.rng.uniform(WALL, GOAL)
        self.velocity = self.rng.uniform(-TOP_SPEED, TOP_SPEED)
        return self._scene()

    def step(self, action: pm.Action) -> pm.Outcome:
        self.position, self.velocity = map(float, drive(self.position, self.velocity, action))
        arrived = self.position >= GOAL
        return pm.Outcome(self._scene(), float(arrived), arrived)

    def reference(self) -> pm.Action:
        corners, weights = _corners(*drive(self.position, self.velocity, np.arange(3)))
        return int((_steps_to_go()[corners] * weights).sum(axis=0).argmin())

    def _scene(self) -> pm.Scene:
        return pm.Scene(np.array([[self.position, self.velocity]]))


def drive(position: Any, velocity: Any, action: Any) -> tuple[pm.Array, pm.Array]:
    """The next position and velocity, for one car or arrays of them."""
    velocity = velocity + 0.001 * (action - 1) - 0.0025 * np.cos(3 * position)
    velocity = np.minimum(np.maximum(velocity, -TOP_SPEED), TOP_SPEED)
    position = position + velocity
    return np.minimum(np.maximum(position, WALL), GOAL), velocity * (position >= WALL)


def _corners(position: pm.Array, velocity: pm.Array) -> tuple[pm.Array, pm.Array]:
    """Four grid points around each state, and their bilinear weights: zero at the goal."""
    scaled = np.array([(position - WALL) / (GOAL - WALL), (velocity / TOP_SPEED + 1) / 2])
    cell = np.minimum(scaled * (_POINTS - 1), _POINTS - 2).astype(np.int64)
    x, v = scaled * (_POINTS - 1) - cell
    first = cell[0] * _POINTS + cell[1]
    corners = np.array([first, first + 1, first + _POINTS, first + _POINTS + 1])
    weights = np.array([(1 - x) * (1 - v), (1 - x) * v, x * (1 - v), x * v])
    return corners, weights * (position < GOAL)


@cache
def _steps_to_go() -> pm.Array:
    """The fewest steps to the goal from each grid point, by value iteration."""
    position = np.linspace(WALL, GOAL, _POINTS).repeat(_POINTS)
    velocity = np.tile(np.linspace(-TOP_SPEED, TOP_SPEED, _POINTS), _POINTS)
    corners, weights = _corners(*drive(position, velocity, np.arange(3)[:, None]))
    steps = np.zeros(len(position))
    for _ in range(130):  # no start is more than about 110 steps from the goal
        steps = 1 + np.einsum("cas,cas->as", steps.take(corners), weights).min(axis=0)
    return steps
