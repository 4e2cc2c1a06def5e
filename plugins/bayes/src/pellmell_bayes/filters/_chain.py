"""The lessons that `fitted` keeps, and its sweep over them."""

import numpy as np

import pellmell as pm
from pellmell import jit


class Chain:
    """Lessons as a table of states: a lesson's next state is the row after it.

    A row is [features, the basis of the action taken]; the basis is zero where no lesson starts.
    Consecutive lessons of an episode share a row, which halves the memory.
    """

    def __init__(self, features: int, bases: int, candidates: int) -> None:
        self._features = features
        self._table: pm.Array = np.zeros((0, features + bases), np.float32)
        self._rewards: pm.Array = np.zeros(0)
        self._legal: pm.Array = np.zeros((0, candidates), bool)
        self.length = 0

    @property
    def table(self) -> pm.Array:
        return self._table[: self.length]

    @property
    def rewards(self) -> pm.Array:
        return self._rewards[: self.length]

    @property
    def legal(self) -> pm.Array:
        """Per row, the candidate actions that its state allows."""
        return self._legal[: self.length]

    def replace(self, table: pm.Array, rewards: pm.Array, legal: pm.Array) -> None:
        self._table, self._rewards, self._legal = table.copy(), rewards.copy(), legal.copy()
        self.length = len(table)

    def add(
        self, before: pm.Array, basis: pm.Array, reward: float, after: pm.Array, step: pm.Step
    ) -> None:
        if self.length + 2 > len(self._table):
            more = self.length // 2 + 64
            self._table = np.pad(self._table, ((0, more), (0, 0)))
            self._rewards = np.pad(self._rewards, (0, more))
            self._legal = np.pad(self._legal, ((0, more), (0, 0)))
        row, features = self.length, self._features
        state = before.astype(np.float32)
        if row and not step.first and self._table[row - 1, :features].tobytes() == state.tobytes():
            row -= 1
        self._table[row, :features], self._table[row, features:] = state, basis
        self._table[row + 1, :features], self._rewards[row] = after, reward
        for at, view in enumerate((step.before, step.after), row):
            self._legal[at] = True if view.scene.mask is None else view.scene.mask
        self.length = row + 2

    def add_squares(self, gram: pm.Array, start: int) -> None:
        """gram += Z'Z over the lessons from row `start`, where a row of Z is features x basis."""
        states, bases = np.hsplit(self.table[start:].astype(np.float64), [self._features])
        count = bases.shape[1]
        for i, j in np.argwhere(np.tril(np.abs(bases).T @ np.abs(bases))):
            products = bases[:, i] * bases[:, j]
            used = np.flatnonzero(products)
            block = (states[used].T * products[used]) @ states[used]
            gram[i::count, j::count] += block
            if i != j:
                gram[j::count, i::count] += block


@jit.entry_with(fastmath={"reassoc", "contract"})
def sweep(
    table: jit.Singles2,
    rewards: jit.Floats,
    legal: jit.Flags2,
    weights: jit.Floats2,
    candidates: jit.Floats2,
    limits: tuple[float, float],
    discount: float,
    trace: float,
    gap: float,
) -> pm.Array:
    """Z'y for the targets y that `weights` (bases, features) imply, in one backward pass."""
    bases, features = weights.shape
    total, per_basis = np.zeros((bases, features)), np.zeros(bases)
    following = 0.0  # the value of the row after this one
    for row in range(len(table) - 1, -1, -1):
        taken, is_lesson = 0.0, False
        for b in range(bases):
            value = 0.0
            for f in range(features):
                value += table[row, f] * weights[b, f]
            per_basis[b] = value
            taken += value * table[row, features + b]
            is_lesson |= table[row, features + b] != 0
        best = -np.inf
        for candidate in range(len(candidates)):
            value = 0.0
            for b in range(bases):
                value += candidates[candidate, b] * per_basis[b]
            best = max(best, value) if legal[row, candidate] else best
        gain = rewards[row] + discount * following
        following = min(max(best, limits[0]), limits[1])
        if not is_lesson or row == len(table) - 1:
            continue
        shortfall = max(best - taken, 0.0)
        if shortfall <= 1e-6 * abs(best):  # greedy, to the precision of the table
            following += trace * (gain - following)
        for b in range(bases):
            target = (gain - gap * shortfall) * table[row, features + b]
            if target != 0:
                for f in range(features):
                    total[b, f] += target * table[row, f]
    return total
