"""Crowd: a robot crosses among people who do not see it."""

import cmath
import math
from typing import Literal

import numpy as np

import pellmell as pm
from pellmell_worlds.crowd import people
from pellmell_worlds.crowd.controllers import CONTROLLERS, Situation
from pellmell_worlds.crowd.people import HALF_WAY, RADIUS, SPEED
from pellmell_worlds.crowd.track_file import read_tracks

TIME_LIMIT = 24.0  # seconds
SIGHT = 10.0  # metres
TURN_RATE = 1.5  # radians a second, at most
ARRIVAL, COLLISION = 1.0, -0.25
PROGRESS = 0.1  # for each metre


class Crowd(pm.Environment):
    """Reach a goal 8 m away within 24 s, among simulated or recorded people who do not give way.

    The objects are the people within 10 m, and the context is the goal, both relative to the robot.
    Arriving pays 1 and touching a person costs 0.25; either ends the episode.
    """

    @pm.options
    class Options:
        people: int = pm.option(
            5,
            "How many cross the circle. With `tracks`, the fewest in the frame where a run starts.",
            at_least=0,
            at_most=200,
            examples=[0, 20],
        )
        robot: Literal["holonomic", "unicycle"] = pm.option(
            "holonomic",
            "The action is (vx, vy) in the world's axes, or (speed, turn) with x pointing ahead.",
            examples=["unicycle"],
        )
        progress: bool = pm.option(
            False, "Also pay 0.1 for each metre gained towards the goal.", examples=[True]
        )
        step: float = pm.option(
            0.25, "Seconds a step. With `tracks`, a step is a frame.", at_least=0.01, at_most=2
        )
        tracks: str | None = pm.option(
            None, "A file of recorded people to replay, with the columns frame, id, x and y (m)."
        )
        columns: tuple[str, ...] = pm.option((), "The file's columns, if it has no header.")
        part: tuple[float, float] = pm.option(
            (0.0, 1.0), "The stretch of the recording to use, as shares of its length."
        )

    options: Options
    offers = ("episodic", "truth")
    baselines = tuple(CONTROLLERS)

    def setup(self) -> None:
        far = 2 * HALF_WAY + SPEED * (TIME_LIMIT + self.options.step)
        actions = [pm.Field("vx", -SPEED, SPEED), pm.Field("vy", -SPEED, SPEED)]
        if self.options.robot == "unicycle":
            actions = [pm.Field("speed", 0, SPEED), pm.Field("turn", -TURN_RATE, TURN_RATE)]
        self.schema = pm.Schema(
            objects=[pm.Field(axis, -SIGHT, SIGHT, role="position") for axis in "xy"],
            context=[pm.Field(f"goal_{axis}", -far, far) for axis in "xy"],
            actions=actions,
            reward=(COLLISION - 1, ARRIVAL + 1) if self.options.progress else (COLLISION, ARRIVAL),
        )
        self._steps = math.ceil(TIME_LIMIT / self.options.step)
        self._replay = self._recording(self.options.tracks) if self.options.tracks else None

    def _recording(self, path: str) -> people.Replay:
        options = self.options
        if not 0 <= options.part[0] < options.part[1] <= 1:
            raise pm.PellmellError("environment.part must be two rising shares, such as [0, 0.7]")
        replay = people.Replay(read_tracks(path, options.columns), options.part, options.people)
        if not len(replay.openings(self._steps)):
            raise pm.PellmellError(
                f"this part of {path} has no frame with {options.people} people and {self._steps} "
                "more frames after it. Check environment.people, .step and .part."
            )
        return replay

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, self.kind)
        if self._replay:
            crossing = self._replay.crossing(self.rng, self._steps)
        else:
            crossing = people.circle(self.rng, self.options.people, self._steps, self.options.step)
        self.place, self.goal, self.paths = crossing
        self.velocity, self.time = 0j, 0
        self.arrived = self.collided = False
        self._touched = np.zeros(0, np.int64)
        way = self.goal - self.place
        self.heading = way / abs(way) if self.options.robot == "unicycle" else 1 + 0j
        return self._scene()

    def step(self, action: pm.Action) -> pm.Outcome:
        before, to_go = self.paths[self.time] - self.place, abs(self.goal - self.place)
        self._drive(*np.ravel(action).tolist())
        self.time += 1
        touching = _closest(before, self.paths[self.time] - self.place) < 2 * RADIUS
        self._touched = np.intersect1d(np.flatnonzero(touching), self._seen)
        self.collided = bool(touching.any())
        self.arrived = abs(self.goal - self.place) < RADIUS and not self.collided
        reward = ARRIVAL * self.arrived + COLLISION * self.collided
        if self.options.progress:
            reward += PROGRESS * (to_go - abs(self.goal - self.place))
        ended = self.arrived or self.collided
        return pm.Outcome(self._scene(), reward, ended, not ended and self.time == self._steps)

    def _drive(self, first: float, second: float) -> None:
        if self.options.robot == "unicycle":
            self.heading *= cmath.exp(1j * second * self.options.step)
            self.velocity = first * self.heading
        else:
            self.velocity = complex(first, second) * SPEED / max(math.hypot(first, second), SPEED)
        self.place += self.velocity * self.options.step

    def _scene(self) -> pm.Scene:
        offsets = (self.paths[self.time] - self.place) / self.heading
        self._seen = self.rng.permutation(np.flatnonzero(np.abs(offsets) < SIGHT))
        seen, goal = offsets[self._seen], (self.goal - self.place) / self.heading
        return pm.Scene(np.column_stack([seen.real, seen.imag]), np.array([goal.real, goal.imag]))

    def truth(self) -> pm.Truth:
        return pm.Truth(self._seen.copy(), self._touched.copy())

    def readings(self) -> dict[str, float]:
        outcome = {"success": float(self.arrived), "collision": float(self.collided)}
        return outcome | ({"seconds": self.time * self.options.step} if self.arrived else {})

    def baseline(self, name: str) -> pm.Action:
        now, earlier = (self.paths[time, self._seen] for time in (self.time, max(self.time - 1, 0)))
        step = self.options.step
        velocities = np.nan_to_num((now - earlier) / step)
        wanted = CONTROLLERS[name](
            Situation(self.goal - self.place, now - self.place, velocities, self.velocity, step)
        )
        if self.options.robot == "holonomic":
            return np.array([wanted.real, wanted.imag])
        bearing = cmath.phase(wanted / self.heading)
        turn = min(max(bearing / step, -TURN_RATE), TURN_RATE)
        return np.array([max(0.0, abs(wanted) * math.cos(bearing - turn * step)), turn])


def _closest(before: pm.Array, after: pm.Array) -> pm.Array:
    """Each person's least distance during a step. One who has only just appeared has no path."""
    before = np.where(np.isnan(before), after, before)
    move = after - before
    share = -(before * move.conj()).real / (np.abs(move) ** 2 + 1e-12)
    distances: pm.Array = np.abs(before + share.clip(0, 1) * move)
    return distances
