"""New York Driving (McCallum, 1995), reconstructed from Laurent and Piat's figure 16."""

from typing import Literal

import numpy as np

import pellmell as pm

ROWS, LANES, COLOURS, OWN_ROW = 17, 4, 6, 8
SLOW, FAST = 0, 1
SHIFTS = (0, -1, 1)  # stay, left, right
CRASH, HINDER, CLEAR = -10.0, -1.0, 0.1

Car = list[int]  # row, lane, speed, colour, identity


class NewYorkDriving(pm.Environment):
    """Change lanes among slower and faster cars. Each is seen as (row, lane, speed, colour).

    The agent stays on row 8 of 17, and its lane is the context. Actions are stay, left and right.
    Hitting a slow car costs 10, hindering a fast one costs 1, and any other step pays 0.1.
    """

    @pm.options
    class Options:
        hindering: Literal["pass", "queue"] = pm.option(
            "pass",
            "pass: a fast car drives through the agent, for one penalty. queue: it waits behind, "
            "for a penalty each step, and swerving into any car is a crash.",
        )
        traffic: float = pm.option(
            0.35, "The chance that a car enters at each end.", at_least=0, at_most=1
        )

    options: Options
    offers = ("resumable", "truth", "reference")
    action_names = ("stay", "left", "right")
    remembers = ("cars", "lane", "earners", "serial")

    def setup(self) -> None:
        self.schema = pm.Schema(
            objects=[
                pm.Field("row", 0, ROWS - 1, role="position", integer=True),
                pm.Field("lane", 0, LANES - 1, role="position", integer=True),
                pm.Field("speed", 0, 1, role="kind", labels=("slow", "fast")),
                pm.Field("colour", 0, COLOURS - 1, integer=True),
            ],
            context=[pm.Field("own_lane", 0, LANES - 1, integer=True)],
            actions=len(SHIFTS),
            reward=(CRASH, CLEAR),
        )
        self.reset(0)

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, "nyd")
        self.cars: list[Car] = []
        self.lane, self.serial = int(self.rng.integers(LANES)), 0
        for _ in range(20):
            scene: pm.Scene = self.step(0).scene
        self.earners: list[int] = []
        return scene

    def step(self, action: pm.Action) -> pm.Outcome:
        self.cars, self.lane, reward, self.earners = self._advance(
            self.cars, self.lane, int(action)
        )
        draws = self.rng.random(6).tolist()
        for speed, row in ((SLOW, ROWS - 1), (FAST, 0)):
            enters, lane, colour = draws[3 * speed : 3 * speed + 3]
            car = [row, int(lane * LANES), speed, int(colour * COLOURS), self.serial]
            if enters < self.options.traffic and all(car[:3] != other[:3] for other in self.cars):
                self.cars.append(car)
                self.serial += 1
        self.rng.shuffle(self.cars)
        objects = np.array(self.cars, dtype=float).reshape(-1, 5)[:, :4]
        return pm.Outcome(pm.Scene(objects, np.array([float(self.lane)])), reward)

    def _advance(
        self, cars: list[Car], old_lane: int, action: int
    ) -> tuple[list[Car], int, float, list[int]]:
        """The cars, the agent's lane, the reward and who caused it, before any car enters."""
        lane = min(max(old_lane + SHIFTS[action], 0), LANES - 1)
        near = {(car[0], car[2]): car[4] for car in cars if car[1] == lane}
        struck, held_from = [(OWN_ROW + 1, SLOW)], OWN_ROW
        if self.options.hindering == "queue":
            struck += [(OWN_ROW, SLOW), (OWN_ROW, FAST)] if lane != old_lane else []
            while (held_from - 1, FAST) in near:
                held_from -= 1
        moved = []
        for row, column, speed, colour, identity in cars:
            held = speed == FAST and column == lane and held_from <= row < OWN_ROW
            row += 0 if held else 1 if speed == FAST else -1
            if 0 <= row < ROWS:
                moved.append([row, column, speed, colour, identity])
        if crashes := [near[place] for place in struck if place in near]:
            return moved, lane, CRASH, crashes
        if (OWN_ROW - 1, FAST) in near:
            return moved, lane, HINDER, [near[OWN_ROW - 1, FAST]]
        return moved, lane, CLEAR, []

    def truth(self) -> pm.Truth:
        identities = np.array([car[4] for car in self.cars], np.int64)
        return pm.Truth(identities, np.array(self.earners, np.int64))

    def reference(self) -> pm.Action:
        """The first action of the best five-step plan, under the true rules."""
        cars = [car for car in self.cars if 0 <= (OWN_ROW - car[0]) * (2 * car[2] - 1) <= 5]
        return self._plan(cars, self.lane, 5)[1]

    def _plan(self, cars: list[Car], lane: int, depth: int) -> tuple[float, int]:
        """The least penalty that cannot be avoided, and the action that keeps to it."""
        best = (np.inf, 0)
        for action in range(len(SHIFTS)) if depth else ():
            moved, next_lane, reward, _ = self._advance(cars, lane, action)
            if CLEAR - reward < best[0]:
                later = self._plan(moved, next_lane, depth - 1)[0]
                best = min(best, (CLEAR - reward + 0.99 * later, action))
        return best if depth else (0.0, 0)
