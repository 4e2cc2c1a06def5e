"""Planning on a learned model: the parallel Dyna-Q that Laurent and Piat announce."""

import math

import numpy as np

import pellmell as pm
from pellmell_parallel.causes import FIRST_ODDS, blame
from pellmell_parallel.cells import Cells
from pellmell_parallel.fusions import lookahead_loops as loops


class Lookahead(pm.Fusion):
    """Learn what each action does to each object, and search over whole scenes.

    For each sub-state and action it learns the usual successor, the mean reward, and two ways in
    which one object acts on all the others: it may block the step, so that nothing moves, or end
    the episode. An action's value is the best return within `depth` steps, plus the objects' own
    values at the horizon. It knows nothing of any world's rules.
    """

    @pm.options
    class Options:
        depth: int = pm.option(6, "Steps searched ahead.", at_least=1, at_most=32, examples=(2,))
        width: int = pm.option(
            128, "The most scenes kept at one depth.", at_least=1, at_most=4096, examples=(2,)
        )

    options: Options
    needs = ("schema:discrete-actions", "schema:integer-fields", "attributor:per-object")
    remembers = (
        "successors",
        "votes",
        "rewards",
        "tries",
        "blocks",
        "ends",
        "leaves",
        "known",
        "steps",
        "largest",
    )

    def setup(self) -> None:
        actions = self.schema.action_count
        self.cells = Cells(self.schema, bins=1)
        self.cells.check("the look-ahead's model", 5 * actions)
        shape = (self.cells.count, actions)
        self.successors = np.full(shape, loops.GONE, np.int32)
        self.votes, self.tries = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        self.rewards, self.leaves = np.zeros(shape), np.zeros(self.cells.count)
        self.blocks, self.ends = np.full(shape, FIRST_ODDS), np.full(shape, FIRST_ODDS)
        self.known = np.zeros(0, np.int32)  # the cells seen so far
        self.steps, self.largest = 0, 0.0  # the largest reward so far, in size

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        cells = self.cells.of(view.scene)
        width = min(self.options.width, math.ceil(2**22 / (len(cells) * len(actions))))
        values = loops.search(
            np.sort(cells), self.options.depth, width, self.discount, *self._model(), self.leaves
        )
        chosen: pm.Array = values[actions]
        return chosen

    def _model(self) -> tuple[pm.Array, pm.Array, pm.Array, pm.Array]:
        return self.successors, self.rewards, self.blocks, self.ends

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        old, new, action = (
            self.cells.of(step.before.scene),
            self.cells.of(step.after.scene),
            step.action,
        )
        if len(unseen := old[~self.tries[old].any(axis=1)]):
            self.known = np.union1d(self.known, unseen)
        guilt = blame(self.ends, old, action, step.terminated)
        following = np.append(np.append(new[:-1], loops.GONE)[step.successor], new[-1])
        if step.terminated:  # its lessons hold lost futures too, which the search sees for itself
            expected = self.rewards[old, action]
            earned = expected + guilt * (step.reward - expected.sum())
            moved = False
        else:
            earned = lessons.earned()
            pairs = np.count_nonzero(step.successor >= 0)
            moved = bool(2 * np.count_nonzero(old[:-1] == following[:-1]) <= pairs)
            blame(self.blocks, old, action, not moved)
        self.largest = max(self.largest, abs(step.reward))
        loops.record(
            old, following, earned, action, moved, self.largest,
            self.successors, self.votes, self.rewards, self.tries,
        )  # fmt: skip
        self.steps += 1
        if self.steps % 10 == 0:
            loops.sweep(self.known, self.discount, self.largest, *self._model(), self.leaves)
