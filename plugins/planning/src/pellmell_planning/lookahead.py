"""A beam search over whole scenes, on a model that is a table. A scene is a list of cells."""

import math
from typing import NamedTuple, Protocol, cast

import numpy as np

import pellmell as pm
from pellmell import jit

_GONE = -1
_MOST_CELLS_IN_A_LAYER = 2**22


class Tabular(Protocol):
    """A model that offers "tables". All but `leaves` are (cells, actions)."""

    successors: pm.Array  # the next cell, or -1 if the object goes
    rewards: pm.Array
    blocks: pm.Array  # the odds that nothing in the scene moves
    ends: pm.Array  # the odds that the episode ends
    legality: pm.Array  # negative where the action is masked
    leaves: pm.Array  # per cell, its value at the end of a plan

    def cells_of(self, scene: pm.Scene) -> pm.Array:
        """The cell of each row."""


class _Tables(NamedTuple):
    successors: jit.Indices2
    rewards: jit.Floats2
    blocks: jit.Floats2
    ends: jit.Floats2
    legality: jit.Indices2
    leaves: jit.Floats


class _Layer(NamedTuple):
    """The scenes at one depth. Each keeps its best plan for every first action that reaches it."""

    scenes: jit.Indices2  # (scenes, rows)
    returns: jit.Floats2  # (scenes, first actions); -inf if that action does not reach it
    plans: jit.Indices2  # (scenes * first actions, depth)
    outlook: jit.Floats  # per scene, the sum of its cells' leaves


class Lookahead(pm.Planner):
    """Try every sequence of actions on a table of what each object does.

    An action's value is the best return within `depth` steps, plus the objects' own values at the
    horizon. Equal scenes at one depth are merged, and only the most promising are kept.
    """

    @pm.options
    class Options:
        depth: int = pm.option(6, "Steps searched ahead.", at_least=1, at_most=32, examples=(2,))
        width: int = pm.option(
            128, "The most scenes kept at one depth.", at_least=1, at_most=4096, examples=(2,)
        )

    options: Options
    needs = ("model:tables",)
    usual_model = "cells"

    def search(self, view: pm.View) -> tuple[pm.Array, pm.Array]:
        model = cast(Tabular, self.model)
        actions = self.schema.action_count
        depth = self.options.depth
        tables = _Tables(*(getattr(model, name) for name in _Tables._fields))
        cells = np.sort(model.cells_of(view.scene))
        widest = math.ceil(_MOST_CELLS_IN_A_LAYER / (actions * max(len(cells), actions * depth)))
        legal = np.ones(actions, bool) if view.scene.mask is None else view.scene.mask
        plans, values = np.zeros((actions, depth), np.int32), np.full(actions, -np.inf)
        _search(
            tables,
            cells,
            legal,
            min(self.options.width, widest),
            float(self.discount),
            plans,
            values,
        )
        return plans[legal].astype(np.int64), values[legal]


@jit.entry
def _search(
    tables: _Tables,
    cells: jit.Indices,
    legal: jit.Flags,
    width: int,
    discount: float,
    plans: jit.Indices2,
    values: jit.Floats,
) -> None:
    """Fill in the best plan that starts with each legal action, and its value."""
    _check(tables, cells, len(legal))
    actions, depth = plans.shape
    best = _Layer(cells.reshape(1, -1), values.reshape(1, -1), plans, np.zeros(1))
    layer = _Layer(best.scenes, np.zeros((1, actions)), np.zeros_like(plans), np.zeros(1))
    for step in range(depth):
        layer = _grow(tables, layer, step, discount**step, legal, best)
        if step < depth - 1:
            layer = _most_promising(layer, discount ** (step + 1), width)
    for scene, outlook in enumerate(layer.outlook):
        for first in range(actions):
            _offer(layer, scene, first, discount**depth * outlook, best, 0)


@jit.inner
def _check(tables: _Tables, cells: pm.Array, actions: int) -> None:
    """The tables may be a stranger's. `_advance` checks each successor as it meets it."""
    sound = tables.successors.shape == tables.legality.shape == (len(tables.leaves), actions)
    for table in (tables.rewards, tables.blocks, tables.ends):
        sound &= table.shape == tables.successors.shape
    if not (sound and cells[0] >= 0 and cells[-1] < len(tables.leaves)):
        raise pm.PellmellError("the model's tables must have a row for each cell")


@jit.inner
def _grow(
    tables: _Tables, layer: _Layer, step: int, weight: float, legal: pm.Array, best: _Layer
) -> _Layer:
    """The next layer. A plan that ends the episode is offered to `best` instead."""
    actions, rows, count = len(legal), layer.scenes.shape[1], 0
    room = len(layer.scenes) * actions
    plans = np.empty((room * actions, layer.plans.shape[1]), np.int32)
    grown = _Layer(
        np.empty((room, rows), np.int32), np.full((room, actions), -np.inf), plans, np.empty(room)
    )
    keys, slots = np.empty(room, np.int64), np.full(2 * room + 1, -1)
    for parent in range(len(layer.scenes)):
        allowed = legal if step == 0 else _allowed(tables, layer.scenes[parent])
        for action in range(actions):
            if not allowed[action]:
                continue
            reward, ended, key = _advance(tables, layer.scenes[parent], action, grown, count)
            target, scene = best, 0
            if not ended:
                slot = key % len(slots)
                while slots[slot] >= 0 and keys[slots[slot]] != key:
                    slot = (slot + 1) % len(slots)
                if slots[slot] < 0:
                    slots[slot], keys[count], count = count, key, count + 1
                target, scene = grown, slots[slot]
            for first in range(actions) if step else range(action, action + 1):
                if _offer(layer, parent, first, weight * reward, target, scene):
                    target.plans[scene * actions + first, step] = action
    return _Layer(grown.scenes[:count], grown.returns[:count], plans, grown.outlook[:count])


@jit.inline
def _allowed(tables: _Tables, scene: pm.Array) -> pm.Array:
    """The actions that no cell is known to mask, or all of them if that leaves none."""
    allowed = np.ones(tables.legality.shape[1], np.bool_)
    for cell in scene:
        for action in range(len(allowed) if cell != _GONE else 0):
            allowed[action] &= tables.legality[cell, action] >= 0
    if not allowed.any():
        allowed.fill(True)
    return allowed


@jit.inline
def _advance(
    tables: _Tables, scene: pm.Array, action: int, grown: _Layer, place: int
) -> tuple[float, bool, int]:
    """Put the next scene in a layer. Returns the reward, whether the episode ends, and a hash."""
    reward, blocked, ended, key, outlook = 0.0, False, False, 0, 0.0
    for cell in scene:
        if cell != _GONE:
            reward += tables.rewards[cell, action]
            blocked |= tables.blocks[cell, action] > 1
            ended |= tables.ends[cell, action] > 1
    for row, cell in enumerate(scene):
        following = cell if blocked or cell == _GONE else tables.successors[cell, action]
        if not 0 <= following < len(tables.leaves):
            following = _GONE
        grown.scenes[place, row] = following
        key = (key * 1_000_003 + following + 2) & 0x7FFFFFFFFFFFFFFF
        outlook += tables.leaves[following] if following != _GONE else 0.0
    grown.outlook[place] = outlook
    return reward, ended, key


@jit.inline
def _offer(
    source: _Layer, parent: int, first: int, gain: float, target: _Layer, scene: int
) -> bool:
    """Let a scene take over a parent's plan for a first action, if that earns more than its own."""
    total, actions = source.returns[parent, first] + gain, source.returns.shape[1]
    better: bool = total > target.returns[scene, first]
    if better:
        target.returns[scene, first] = total
        for step in range(source.plans.shape[1]):
            target.plans[scene * actions + first, step] = source.plans[
                parent * actions + first, step
            ]
    return better


@jit.inner
def _most_promising(layer: _Layer, weight: float, width: int) -> _Layer:
    """The best `width` scenes, and the best for each first action, so that each has a value."""
    count, actions = layer.returns.shape
    if count <= width:
        return layer
    shortfalls, keep = np.full(count, np.inf), np.zeros(count, np.bool_)
    for first in range(actions):
        leader, most = 0, -np.inf
        for scene in range(count):
            total = layer.returns[scene, first] + weight * layer.outlook[scene]
            shortfalls[scene] = min(shortfalls[scene], -total)
            if total > most:
                leader, most = scene, total
        keep[leader] = True
    for scene in np.argsort(shortfalls, kind="mergesort")[:width]:
        keep[scene] = True
    kept = np.flatnonzero(keep)
    plans = layer.plans.reshape(-1, actions * layer.plans.shape[1])[kept]
    return _Layer(
        layer.scenes[kept],
        layer.returns[kept],
        plans.reshape(-1, layer.plans.shape[1]),
        layer.outlook[kept],
    )
