"""Where an object on a grid goes when the detector misses it.

A straight line is wrong whenever it bounces, waits its turn or is eaten. So the objects that are
seen teach a logistic regression: from hashed clues, how many cells off its prediction an object
lands along each axis, and whether it is seen at all.
"""

import numpy as np

from pellmell import Array
from pellmell_matching.compiled import inlined, loop
from pellmell_matching.tracker.model import (
    COLUMN,
    CROWD,
    DOUBT,
    MISSED,
    RADIUS,
    STILL,
    Model,
    anchor,
    carry_frames,
    habits_of,
    kind_of,
)  # fmt: skip

SLOTS, OUTCOMES = 2**14, 5  # an outcome is a landing -2 to 2 cells off
_CLUES = 9  # and then the place in the world along each axis alone
_ALONE, _AHEAD, _STRANGER, _MOVING_STRANGER, _IN_WORLD, _IN_VIEW, _COMPANION = range(7)
_COLLISION, _SPOT = 7, 8  # these two hold however it moves
_UNSEEN = -1  # the question after those of the axes; its outcomes are 0 and 1
_FARTHEST = OUTCOMES // 2
_MOVE_STEP, _SEEN_STEP = 0.2, 0.03  # being seen is mostly chance, so it is learned slowly
_GONE = 0.7  # an object this likely to be unseen is not merely missed


@inlined
def _applies(old: Array, row: int, model: Model) -> bool:
    """Neighbours are found by looking at every object, which a crowd cannot afford."""
    return len(old) <= CROWD and carry_frames(habits_of(old, row, model), model) > 0


@inlined
def _with(key: int, value: float) -> int:
    return ((key + int(value) + 77) * 48271) % 2147483647


@inlined
def _add(clues: Array, clue: int, value: float) -> None:
    clues[clue] = _with(clues[clue], value)


@inlined
def _cell(expected: Array, row: int, axis: int, model: Model) -> float:
    return float(np.rint(expected[row, axis] * model.axes[axis, RADIUS]))


@inlined
def _seen(successor: Array, row: int, new: Array) -> bool:
    return bool(0 <= successor[row] < len(new))


@inlined
def _off(row: int, axis: int, expected: Array, successor: Array, new: Array, model: Model) -> float:
    found: float = new[successor[row], int(model.axes[axis, COLUMN])]
    return found - _cell(expected, row, axis, model)


@loop
def _neighbours(
    old: Array, row: int, successor: Array, new: Array, model: Model
) -> tuple[int, int, int]:
    """The nearest seen object that moves alike, the nearest of another kind, and the one ahead."""
    count = len(model.axes)
    heading, kind = STILL - 3 * count, kind_of(old, row, model)
    companion = stranger = ahead = -1
    to_companion, to_stranger = np.inf, 8.5
    for other in range(len(old)):
        apart, aside, alike = 0.0, 0.0, old[other, STILL] == old[row, STILL]
        for k in range(count):
            column = int(model.axes[k, COLUMN])
            gap = old[other, column] - old[row, column]
            apart, aside = apart + gap**2, aside + (gap - old[row, heading + k]) ** 2
            alike &= old[other, heading + k] == old[row, heading + k]
        if other == row:
            continue
        if alike and apart < to_companion and _seen(successor, other, new):
            companion, to_companion = other, apart
        if 0 < apart < to_stranger and kind_of(old, other, model) != kind:
            stranger, to_stranger = other, apart
        if aside == 0:
            ahead = other
    return companion, stranger, ahead


@loop
def _collider(old: Array, row: int, expected: Array, model: Model) -> int:
    """The greatest kind among the objects that are about to meet this one, or -1."""
    found = -1
    for other in range(len(old)):
        meet, together = True, True
        for k in range(len(model.axes)):
            column = int(model.axes[k, COLUMN])
            meet &= _cell(expected, other, k, model) == _cell(expected, row, k, model)
            together &= old[other, column] == old[row, column]
        if meet and not together:
            found = max(found, kind_of(old, other, model))
    return found


@loop
def _find_clues(
    old: Array, row: int, context: Array, shift: Array, expected: Array, successor: Array,
    new: Array, model: Model, clues: Array,
) -> None:  # fmt: skip
    """Hash an object's motion with each thing that may change it. `new` holds the seen objects."""
    count = len(model.axes)
    heading = STILL - 3 * count
    companion, stranger, ahead = _neighbours(old, row, successor, new, model)
    kind = _with(0, kind_of(old, row, model))
    motion = _with(kind, old[row, STILL])
    for k in range(count):
        move = _cell(expected, row, k, model) - old[row, int(model.axes[k, COLUMN])] - shift[k]
        motion = _with(_with(motion, old[row, heading + k]), move)
    for clue in range(len(clues)):
        clues[clue] = _with(kind if clue in (_COLLISION, _SPOT) else motion, clue)
    _add(clues, _COLLISION, _collider(old, row, expected, model))
    if ahead >= 0:
        _add(clues, _AHEAD, kind_of(old, ahead, model))
    for k in range(count):
        column, field = int(model.axes[k, COLUMN]), anchor(k, model)
        in_world = old[row, column] + (context[field] if field >= 0 else 0.0)
        _add(clues, _CLUES + k, in_world)
        _add(clues, _IN_WORLD, in_world)
        _add(clues, _IN_VIEW, _cell(expected, row, k, model))
        _add(clues, _SPOT, _cell(expected, row, k, model))
        if companion >= 0:
            _add(clues, _COMPANION, _off(companion, k, expected, successor, new, model))
        if stranger >= 0:
            for clue in (_STRANGER, _MOVING_STRANGER):
                _add(clues, clue, kind_of(old, stranger, model))
                _add(clues, clue, old[stranger, column] - old[row, column])
            _add(clues, _MOVING_STRANGER, old[stranger, heading + k])
    for clue in range(len(clues)):
        clues[clue] %= SLOTS


@loop
def _chances(clues: Array, question: int, weights: Array, chances: Array) -> None:
    """A softmax over the summed weights. It starts by favouring the plain prediction."""
    top = -np.inf
    for outcome in range(OUTCOMES):
        chances[outcome] = 3.0 * (outcome == _FARTHEST)
        for slot in clues:
            chances[outcome] += weights[slot, question, outcome]
        top = max(top, chances[outcome])
    total = 0.0
    for outcome in range(OUTCOMES):
        chances[outcome] = np.exp(chances[outcome] - top)
        total += chances[outcome]
    for outcome in range(OUTCOMES):
        chances[outcome] /= total


@loop
def _teach(clues: Array, question: int, off: float, weights: Array, chances: Array) -> None:
    step_size = _MOVE_STEP if question >= 0 else _SEEN_STEP
    _chances(clues, question, weights, chances)
    for outcome in range(OUTCOMES):
        step = step_size * ((outcome - _FARTHEST == off) - chances[outcome])
        for slot in clues:
            weights[slot, question, outcome] += step


@loop
def learn(
    old: Array, context: Array, shift: Array, expected: Array, successor: Array, tracked: Array,
    model: Model, weights: Array, integers: Array, floats: Array,
) -> None:  # fmt: skip
    """Learn from each object that was seen before the step."""
    clues, chances, given = integers[: _CLUES + len(model.axes)], floats[:OUTCOMES], len(tracked)
    while given and tracked[given - 1, MISSED] > 0:
        given -= 1
    new = tracked[:given]
    for row in range(len(old)):
        if old[row, MISSED] > 0 or old[row, DOUBT] or not _applies(old, row, model):
            continue
        _find_clues(old, row, context, shift, expected, successor, new, model, clues)
        seen = _seen(successor, row, new)
        _teach(clues, _UNSEEN, 1.0 - seen, weights, chances)
        for k in range(len(model.axes) if seen else 0):
            off = _off(row, k, expected, successor, new, model)
            if abs(off) <= _FARTHEST:
                _teach(clues, k, off, weights, chances)


@loop
def forecast(
    old: Array, row: int, context: Array, shift: Array, expected: Array, successor: Array,
    new: Array, model: Model, weights: Array, integers: Array, floats: Array, point: Array,
) -> bool:  # fmt: skip
    """Move a missed object's `point` to its likeliest cell. False if it has likelier gone."""
    if not _applies(old, row, model):
        return True
    clues, chances = integers[: _CLUES + len(model.axes)], floats[:OUTCOMES]
    _find_clues(old, row, context, shift, expected, successor, new, model, clues)
    for k in range(len(model.axes)):
        _chances(clues, k, weights, chances)
        best = _FARTHEST
        for outcome in range(OUTCOMES):
            best = outcome if chances[outcome] > chances[best] else best
        point[k] = (_cell(expected, row, k, model) + best - _FARTHEST) / model.axes[k, RADIUS]
    _chances(clues, _UNSEEN, weights, chances)
    return bool(chances[_FARTHEST + 1] < _GONE)
