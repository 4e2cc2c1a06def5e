"""A table of what each object does: the parallel Dyna-Q that Laurent and Piat announce."""

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_parallel.causes import FIRST_ODDS, are_odds, blame
from pellmell_parallel.cells import Cells

GONE = -1  # also the successor of a cell that has never been tried
_MOST_VOTES = 8
_ENOUGH_TRIES = 4
_SWEEP_EVERY = 10
_MASKED, _UNSEEN, _LEGAL = -1, 0, 1


class CellModel(pm.Model):
    """For each sub-state and action, learn the usual successor and the mean reward.

    It also learns three ways in which one object acts on all the others: it may block the step, so
    that nothing moves, end the episode, or mask the action. Beyond a plan's last step, each object
    is worth what it would be alone. It knows nothing of any world's rules.
    """

    offers = ("tables",)
    needs = (
        "schema:discrete-actions",
        "schema:integer-fields",
        "schema:bounds",
        "attributor:per-object",
    )
    reads_motion = False
    remembers = (
        "successors",
        "votes",
        "rewards",
        "tries",
        "blocks",
        "ends",
        "legality",
        "leaves",
        "known",
        "steps",
        "largest",
    )

    def setup(self) -> None:
        actions = self.schema.action_count
        self.cells = Cells(self.schema, bins=1)
        self.cells.check("the model", 5 * actions)
        shape = (self.cells.count, actions)
        self.successors = np.full(shape, GONE, np.int32)
        self.votes, self.tries = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        self.rewards, self.leaves = np.zeros(shape), np.zeros(self.cells.count)
        self.blocks, self.ends = np.full(shape, FIRST_ODDS), np.full(shape, FIRST_ODDS)
        self.legality = np.full(shape, _UNSEEN, np.int32)  # _MASKED until it is once seen legal
        self.known = np.zeros(0, np.int32)  # the cells seen so far
        self.steps, self.largest = 0, 0.0  # the largest reward so far, in size

    def check(self) -> None:
        ranges = {
            "successors": (GONE, self.cells.count - 1),
            "known": (0, self.cells.count - 1),
            "votes": (0, _MOST_VOTES),
            "tries": (0, _ENOUGH_TRIES),
            "legality": (_MASKED, _LEGAL),
            "steps": (0, np.inf),
            "largest": (0, np.inf),
        }
        for name, (low, high) in ranges.items():
            self.require(np.all((getattr(self, name) >= low) & (getattr(self, name) <= high)), name)
        self.require(are_odds(self.blocks) and are_odds(self.ends), "blocks or ends")

    def cells_of(self, scene: pm.Scene) -> pm.Array:
        return self.cells.of(scene)

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        old, new = self.cells.of(step.before.scene), self.cells.of(step.after.scene)
        action = int(step.action)
        if len(unseen := old[~self.tries[old].any(axis=1)]):
            self.known = np.union1d(self.known, unseen)
        self._note_mask(old, step.before.scene.mask)
        guilt = blame(self.ends, old, action, step.terminated)
        self.largest = max(self.largest, abs(step.reward))
        if step.terminated:  # its lessons hold lost futures too, which a search sees for itself
            expected = self.rewards[old, action]
            earned = expected + guilt * (step.reward - expected.sum())
        else:
            earned = lessons.earned()
            following = np.append(np.append(new[:-1], GONE)[step.successor], new[-1])
            pairs = np.count_nonzero(step.successor >= 0)
            moved = bool(2 * np.count_nonzero(old[:-1] == following[:-1]) <= pairs)
            blame(self.blocks, old, action, not moved)
            if moved:
                _vote(self.successors, self.votes, old, action, following)
        _average(self.rewards, self.tries, old, action, earned, self.largest)
        self.steps += 1
        if self.steps % _SWEEP_EVERY == 0:
            self._sweep()

    def _note_mask(self, cells: pm.Array, mask: pm.Array | None) -> None:
        legal = (self.legality[cells] == _LEGAL) | (True if mask is None else mask)
        self.legality[cells] = np.where(legal, _LEGAL, _MASKED)

    def _sweep(self) -> None:
        """One step of value iteration for each object alone."""
        known = self.known
        following = np.where(self.blocks[known] > 1, known[:, None], self.successors[known])
        future = self.leaves[following] * ((following != GONE) & (self.ends[known] <= 1))
        values = self.rewards[known] + self.discount * future
        best = np.where(self.legality[known] == _MASKED, -np.inf, values).max(axis=1)
        # A value that only feeds on itself never quite fades, and would hold the agent there.
        self.leaves[known] = np.where(np.abs(best) > 1e-5 * self.largest, best, 0.0)

    def predict(self, view: pm.View, plans: pm.Array) -> pm.Forecast:
        cells = np.tile(self.cells.of(view.scene), (len(plans), 1))
        paths, rewards, hazards = [], [], []
        for actions in plans.T[:, :, None]:
            present = cells != GONE
            rewards.append(self.rewards[cells, actions] * present)
            hazards.append(1.0 * (self.ends[cells, actions] > 1) * present)
            blocked = ((self.blocks[cells, actions] > 1) & present).any(axis=1, keepdims=True)
            cells = np.where(blocked | ~present, cells, self.successors[cells, actions])
            paths.append(cells[:, :-1])
        path = np.stack(paths, axis=1)
        positions = self.cells.coordinates(path, self.schema.columns("position"))
        positions[path == GONE] = np.nan
        outlook = self.leaves[cells] * (cells != GONE)
        return pm.Forecast(positions, np.stack(rewards, 1), np.stack(hazards, 1), outlook)


@jit.entry
def _vote(
    successors: jit.Indices2,
    votes: jit.Indices2,
    cells: jit.Indices,
    action: int,
    following: jit.Ints,
) -> None:
    """Boyer and Moore's majority vote, with a bounded count so that it can change its mind."""
    for row, cell in enumerate(cells):
        if votes[cell, action] == 0:
            successors[cell, action] = following[row]
        agrees = successors[cell, action] == following[row]
        votes[cell, action] = min(votes[cell, action] + (1 if agrees else -1), _MOST_VOTES)


@jit.entry
def _average(
    rewards: jit.Floats2,
    tries: jit.Indices2,
    cells: jit.Indices,
    action: int,
    earned: jit.Floats,
    largest: float,
) -> None:
    """Move each cell's reward halfway to what it has just earned."""
    loss = 0.0
    for reward in earned:
        loss += min(reward, 0)
    for row, cell in enumerate(cells):
        tries[cell, action] = min(tries[cell, action] + 1, _ENOUGH_TRIES)
        # A wrong blame is never put right, since what is blamed is avoided. So a small part of a
        # loss counts only once a cell is well tried, and the remnant of one is wiped out.
        doubtful = tries[cell, action] < _ENOUGH_TRIES and loss / 2 < earned[row] < 0
        reward = 0.0 if doubtful else earned[row]
        rewards[cell, action] += (reward - rewards[cell, action]) / min(tries[cell, action], 2)
        if abs(reward) < 1e-4 * largest and abs(rewards[cell, action]) < 0.1 * largest:
            rewards[cell, action] = 0
