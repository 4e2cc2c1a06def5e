"""Laurent and Piat's maze: section 4.1."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_worlds.environments.maze_layouts import DEAD_ENDS, Cell, Layout, parse

WALL, CHEESE = 0, 1
MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))  # north, south, east, west


class Maze(pm.Environment):
    """A mouse collects cheese among walls. It sees each as (x, y, kind), relative to itself.

    Actions are north, south, east and west. A wall stops the mouse and costs 1; the border stops
    it for free. A cheese pays 1, is seen under the mouse for that step, is absent for the next,
    and is then back on a free cell. The reward is a vector with an entry per object. Objects and
    rewards are shuffled separately at every step.
    """

    @pm.options
    class Options:
        size: int = pm.option(
            20, "Cells along a side. Objects keep to the middle half.", at_least=4, at_most=200
        )
        cheeses: int = pm.option(5, "Cheeses placed at random.", at_least=0, examples=(1,))
        walls: int = pm.option(10, "Walls placed at random.", at_least=0, examples=(0,))
        dead_end: Literal["none", "small", "large"] = pm.option(
            "none", "A trap of 4 or 11 walls round the start, in place of the random walls."
        )
        layout: str | None = pm.option(
            None,
            "A map, centred in the maze, in place of the random walls: # is a wall, M the mouse, "
            "C a cheese and . a free cell. With no C, cheeses are placed at random.",
            examples=("#.C\n.M#",),
        )
        redraw: int = pm.option(
            0, "Steps between new layouts; 0 for never.", at_least=0, examples=(3,)
        )
        scalar: bool = pm.option(False, "Give only the sum of the rewards.")

    options: Options
    offers = ("resumable", "truth", "reference")
    action_names = ("north", "south", "east", "west")
    remembers = ("things", "shown", "mouse", "eaten", "absent", "earner", "steps", "serial")
    shown: pm.Array  # per object of the scene, its row in `things`

    def setup(self) -> None:
        options = self.options
        if options.layout is not None and options.dead_end != "none":
            raise pm.PellmellError("environment: give either layout or dead_end, not both")
        text = options.layout if options.layout is not None else DEAD_ENDS.get(options.dead_end)
        self._drawn = Layout() if text is None else parse(text, options.size)
        self._walls = options.walls if text is None else 0
        self._cheeses = 0 if self._drawn.cheeses else options.cheeses
        middle = range(options.size // 4, options.size - options.size // 4)
        drawn = {*self._drawn.walls, *self._drawn.cheeses, *self._drawn.mouse}
        self._floor = [(x, y) for x in middle for y in middle if (x, y) not in self._drawn.walls]
        self._spare = [cell for cell in self._floor if cell not in drawn]
        room = min(len(self._spare) - 1, pm.MAX_OBJECTS - len(drawn))
        if self._walls + self._cheeses > room:
            raise pm.PellmellError(
                f"environment: {self._walls} walls and {self._cheeses} cheeses do not fit in "
                f"{max(room, 0)} cells; raise environment.size"
            )
        far = options.size - 1
        self.schema = pm.Schema(
            objects=[
                pm.Field("x", -far, far, role="position", integer=True),
                pm.Field("y", -far, far, role="position", integer=True),
                pm.Field("kind", 0, 1, role="kind", labels=("wall", "cheese")),
            ],
            actions=4,
            reward=(-1.0, 1.0),
        )
        self.reset(0)
        self.shown = self.shown[:0]  # its length varies

    def reset(self, seed: int) -> pm.Scene:
        self.rng = pm.generator(seed, "maze")
        drawn, placed = self._drawn, self._walls + self._cheeses
        cells = [self._spare[k] for k in self.rng.permutation(len(self._spare))[: placed + 1]]
        walls, cheeses = cells[: self._walls], cells[self._walls : placed]
        things = [(*cell, WALL) for cell in (*drawn.walls, *walls)]
        things += [(*cell, CHEESE) for cell in (*drawn.cheeses, *cheeses)]
        self.things = np.array([(*row, k) for k, row in enumerate(things)], float).reshape(-1, 4)
        self.mouse = list(drawn.mouse[0] if drawn.mouse else cells[-1])
        self.eaten = self.absent = self.earner = -1  # rows of `things`, then an identity
        self.steps, self.serial = 0, len(things)
        self._index()
        return self._scene()

    def _index(self) -> None:
        cells = enumerate(self.things[:, :2].astype(int).tolist())
        self._at = {(x, y): row for row, (x, y) in cells if row not in (self.eaten, self.absent)}
        self._rows = np.flatnonzero(np.arange(len(self.things)) != self.absent)

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._index()

    def step(self, action: pm.Action) -> pm.Outcome:
        count = len(self._rows)
        east, north = MOVES[int(action)]
        x, y = self.mouse[0] + east, self.mouse[1] + north
        row, reward, self.earner = self._at.get((x, y), -1), 0.0, -1
        if row >= 0:
            reward = 1.0 if self.things[row, 2] == CHEESE else -1.0
            self.earner = int(self.things[row, 3])
        if reward >= 0 and 0 <= x < self.options.size and 0 <= y < self.options.size:
            self.mouse = [x, y]
        if reward > 0 or self.eaten >= 0 or self.absent >= 0:
            self._restock(row if reward > 0 else -1)
        self.steps += 1
        rewards = np.zeros(count)
        if reward:
            rewards[int(self.rng.random() * count)] = reward
        given = reward if self.options.scalar else rewards
        return pm.Outcome(self._scene(), given, False, self.steps == self.options.redraw)

    def _restock(self, eaten: int) -> None:
        """An eaten cheese becomes absent, and an absent one comes back as a new object."""
        if self.absent >= 0:
            taken = {*self._at, tuple(self.mouse)}
            free = [cell for cell in self._floor if cell not in taken]
            free = free or [self._cell(self.absent)]
            cell = free[int(self.rng.random() * len(free))]
            self.things[self.absent] = (*cell, CHEESE, self.serial)
            self.serial += 1
        self.eaten, self.absent = eaten, self.eaten
        self._index()

    def _cell(self, row: int) -> Cell:
        return int(self.things[row, 0]), int(self.things[row, 1])

    def _scene(self) -> pm.Scene:
        self.shown = self._rows.copy()
        self.rng.shuffle(self.shown)
        objects = np.empty((len(self.shown), 3))
        _look(self.things, self.shown, self.mouse[0], self.mouse[1], objects)
        return pm.Scene(objects)

    def truth(self) -> pm.Truth:
        earners = np.array([self.earner] if self.earner >= 0 else [], np.int64)
        return pm.Truth(self.things[self.shown, 3].astype(np.int64), earners)

    def reference(self) -> pm.Action:
        """The first move of a shortest path to the nearest cheese, by breadth-first search."""
        start = (self.mouse[0], self.mouse[1])
        queue, seen, harmless = deque([(start, -1)]), {start}, 0
        while queue:
            (x, y), first = queue.popleft()
            for action, (east, north) in enumerate(MOVES):
                cell, move = (x + east, y + north), action if first < 0 else first
                if cell in self._at:
                    if self.things[self._at[cell], 2] == CHEESE:
                        return move
                elif cell not in seen and 0 <= min(cell) <= max(cell) < self.options.size:
                    seen.add(cell)
                    queue.append((cell, move))
                    harmless = move
        return harmless


@jit.entry_with(boundscheck=True)
def _look(things: jit.Floats2, shown: jit.Ints, x: int, y: int, objects: jit.Floats2) -> None:
    for row, thing in enumerate(shown):
        objects[row, 0], objects[row, 1] = things[thing, 0] - x, things[thing, 1] - y
        objects[row, 2] = things[thing, 2]
