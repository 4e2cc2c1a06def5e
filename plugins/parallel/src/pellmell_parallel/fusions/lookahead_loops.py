"""The compiled loops of the `lookahead` fusion. A scene is a list of cells."""

import numpy as np
from numba import njit

from pellmell import Array

GONE = -1  # also the successor of a cell that has never been tried
_MOST_VOTES = 8
_ENOUGH_TRIES = 4


@njit(cache=True)
def record(
    old: Array, following: Array, earned: Array, action: int, moved: bool, largest: float,
    successors: Array, votes: Array, rewards: Array, tries: Array,
) -> None:  # fmt: skip
    """Average each cell's reward and, if the scene moved, vote for its successor."""
    loss = np.minimum(earned, 0).sum()
    for row, cell in enumerate(old):
        tries[cell, action] = min(tries[cell, action] + 1, _ENOUGH_TRIES)
        # A wrong blame is never put right, since what is blamed is avoided. So a small part of a
        # loss counts only once a cell is well tried, and the remnant of one is wiped out.
        doubtful = tries[cell, action] < _ENOUGH_TRIES and loss / 2 < earned[row] < 0
        reward = 0.0 if doubtful else earned[row]
        rewards[cell, action] += (reward - rewards[cell, action]) / min(tries[cell, action], 2)
        if abs(reward) < 1e-4 * largest and abs(rewards[cell, action]) < 0.1 * largest:
            rewards[cell, action] = 0
        if moved:
            if votes[cell, action] == 0:
                successors[cell, action] = following[row]
            agrees = successors[cell, action] == following[row]
            votes[cell, action] = min(votes[cell, action] + (1 if agrees else -1), _MOST_VOTES)


@njit(cache=True)
def sweep(
    known: Array, discount: float, largest: float,
    successors: Array, rewards: Array, blocks: Array, ends: Array, leaves: Array,
) -> None:  # fmt: skip
    """One step of value iteration for each object alone."""
    for cell in known:
        best = -np.inf
        for action in range(rewards.shape[1]):
            following = cell if blocks[cell, action] > 1 else successors[cell, action]
            future = leaves[following] if following != GONE and ends[cell, action] <= 1 else 0.0
            best = max(best, rewards[cell, action] + discount * future)
        # A value that only feeds on itself never quite fades, and would hold the agent there.
        leaves[cell] = best if abs(best) > 1e-5 * largest else 0.0


@njit(cache=True)
def search(
    cells: Array, depth: int, width: int, discount: float,
    successors: Array, rewards: Array, blocks: Array, ends: Array, leaves: Array,
) -> Array:  # fmt: skip
    """The value of each first action.

    Scenes grow layer by layer. Equal scenes merge within a layer only, and each keeps its best
    return for every first action that reaches it.
    """
    actions = rewards.shape[1]
    values = np.full(actions, -np.inf)
    scenes, returns = cells.reshape(1, -1).copy(), np.zeros((1, actions))
    weight = 1.0
    for layer in range(depth):
        room, count = len(scenes) * actions, 0
        grown = np.empty((room, len(cells)), cells.dtype)
        earned, promise = np.full((room, actions), -np.inf), np.empty(room)
        keys, slots = np.empty(room, np.int64), np.full(2 * room + 1, -1)
        for parent in range(len(scenes)):
            for action in range(actions):
                reward, blocked, ended = 0.0, False, False
                for cell in scenes[parent]:
                    if cell != GONE:
                        reward += rewards[cell, action]
                        blocked |= blocks[cell, action] > 1
                        ended |= ends[cell, action] > 1
                key, future = 0, 0.0
                for row, cell in enumerate(scenes[parent]):
                    following = cell if blocked or cell == GONE else successors[cell, action]
                    grown[count, row] = following
                    key = (key * 1_000_003 + following + 2) & 0x7FFFFFFFFFFFFFFF
                    future += leaves[following] if following != GONE else 0.0
                target = values
                if not ended:
                    slot = key % len(slots)
                    while slots[slot] >= 0 and keys[slots[slot]] != key:
                        slot = (slot + 1) % len(slots)
                    if slots[slot] < 0:
                        slots[slot], keys[count], promise[count] = count, key, future
                        count += 1
                    target = earned[slots[slot]]
                for first in range(actions) if layer else range(action, action + 1):
                    target[first] = max(target[first], returns[parent, first] + weight * reward)
        weight *= discount
        kept = _most_promising(earned[:count], weight * promise[:count], width)
        scenes, returns = grown[kept], earned[kept]
        if layer == depth - 1:
            for k in range(count):
                for first in range(actions):
                    values[first] = max(values[first], earned[k, first] + weight * promise[k])
    return values


@njit(cache=True)
def _most_promising(returns: Array, futures: Array, width: int) -> Array:
    """The best `width` scenes, and the best for each first action, so that each has a value."""
    if len(returns) <= width:
        return np.arange(len(returns))
    totals = np.array([returns[k].max() + futures[k] for k in range(len(returns))])
    keep = np.zeros(len(returns), np.bool_)
    keep[np.argsort(-totals, kind="mergesort")[:width]] = True
    for first in range(returns.shape[1]):
        keep[np.argmax(returns[:, first] + futures)] = True
    return np.flatnonzero(keep)
