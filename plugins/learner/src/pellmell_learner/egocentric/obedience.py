"""Which object is the agent? The one whose moves the action predicts.

For each kind and axis, it counts the direction of each move, given the direction of the move before
and the level of each of the action's factors. An object's *obedience* in a step is the log
likelihood ratio of its move under those counts, against the same counts with the action ignored.
Changes of speed are counted in the same way, for agents that steer by acceleration.
"""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell.jit import Plain
from pellmell_learner.egocentric.actions import CLASSES
from pellmell_learner.egocentric.columns import (
    ABSENT,
    KIND_SLOTS,
    LONG_STILL,
    Columns,
    kind_slot,
)
from pellmell_learner.egocentric.frame import NEVER, Frame, look_of
from pellmell_learner.egocentric.keys import joined, way

SUM, COUNT, PAIRS, STEPS = range(4)  # the columns of the tallies
LAST_ACTION, ACTION_BEFORE, LAST_SEEN = range(3)  # the notes at the end of the context
MOST_OBEY = 0.55  # the share of a scene from which positions count as relative
_CUE_SLOTS = 2**13
_ANY = CLASSES  # the level that counts every action
_PRIOR = 20.0  # steps for which an action is assumed to make no difference
_MEMORY = 0.9  # of a track's own obedience, from step to step
_CLEAR = 0.1  # a step's obedience that counts as obeying
_CANDIDATE = 5.0  # the summed obedience from which a kind's objects are scored
_SAME_PLACE, _STAYING_ODDS = 3.5, 1.4  # within so many units of the agent's last place: log odds
_LEAST_ODDS = -5.0
_BODY = 8  # units from the agent within which an object may be a part of it
ALONE = 1.2  # objects of a kind in a step, up to which there is no choice to make


class Evidence(NamedTuple):
    moves: jit.Singles2  # per (kind, axis, move or change, last direction, level): 3 directions
    kinds: jit.Floats2  # per kind: its summed obedience, moves counted, pairs and steps seen
    cues: jit.Floats2  # a sum and a count per kind and look, and per kind and place
    crowd: jit.Floats  # the same for the share of a scene that obeys, when any of it does
    reach: jit.Floats  # the summed obedience of the agent's kind near the agent, and away from it

    @classmethod
    def blank(cls, axes: int) -> "Evidence":
        moves = np.zeros((KIND_SLOTS * axes * 2 * 3 * (_ANY + 1), 3), np.float32)
        kinds, cues = np.zeros((KIND_SLOTS, 4)), np.zeros((_CUE_SLOTS, 2))
        return cls(moves, kinds, cues, crowd=np.zeros(2), reach=np.zeros(2))


class _Pair(NamedTuple):
    """One object's rows before and after a step."""

    was: int
    row: int


@jit.inner
def _obedience(
    moves: pm.Array,
    at: Columns,
    axes: pm.Array,
    old: pm.Array,
    new: pm.Array,
    pair: _Pair,
    levels: pm.Array,
    count: bool,
) -> float:
    """If `count`, the move is then counted too."""
    ratio, kind = 1.0, kind_slot(new, pair.row, at)
    for axis in range(at.axes):
        move, last, unit = (
            new[pair.row, at.move + axis],
            old[pair.was, at.move + axis],
            axes[axis].unit,
        )
        for order in range(2):
            turn = 1 + way((move - order * last) / unit)
            situation = ((kind * at.axes + axis) * 2 + order) * 3 + 1 + way(last / unit)
            first = situation * (_ANY + 1)
            usual = (moves[first + _ANY, turn] + 1) / (_tries(moves, first + _ANY) + 3)
            for level in levels:
                given = first + level
                ratio *= (moves[given, turn] / usual + _PRIOR) / (_tries(moves, given) + _PRIOR)
                moves[given, turn] += count
            moves[first + _ANY, turn] += count
    return float(np.log(ratio) / 2)


@jit.inline
def _tries(moves: pm.Array, row: int) -> float:
    return float(moves[row, 0] + moves[row, 1] + moves[row, 2])


@jit.inner
def _cue(objects: pm.Array, row: int, at: Columns, frame: Frame, cue: int) -> int:
    """The slot of an object's place along an axis or, after the last axis, of its look."""
    key = kind_slot(objects, row, at) * 4 + cue
    if cue < at.axes:
        axis = frame.axes[cue]
        key = key * 8191 + int(np.floor(objects[row, at.positions[cue]] / (2 * axis.unit)) % 2**20)
    else:
        key = joined(key, look_of(objects, row, frame.attributes))
    return joined(key, 0) >> 20 & (_CUE_SLOTS - 1)


@jit.inner
def _from_agent(objects: pm.Array, row: int, context: pm.Array, at: Columns, frame: Frame) -> float:
    """An object's distance in units from where the agent was last seen."""
    distance, last_seen = 0.0, len(frame.context) + LAST_SEEN
    for axis in range(at.axes):
        gap = objects[row, at.positions[axis]] - context[last_seen + axis]
        distance += abs(gap) / frame.axes[axis].unit
    return distance


@jit.entry
def learn(
    evidence: Plain[Evidence],
    at: Plain[Columns],
    frame: Plain[Frame],
    before: tuple[jit.Floats2, jit.Floats],
    new: jit.Floats2,
    successor: jit.Ints,
    levels: jit.Ints,
) -> None:
    """Count the moves of a step. What has long stood still says nothing about its kind."""
    evidence, at, frame = Evidence(*evidence), Columns(*at), Frame(*frame)
    (old, context), present = before, np.zeros(KIND_SLOTS, np.bool_)
    pairs = obeying = defying = 0
    for was, row in enumerate(successor):
        if row < 0 or new[row, at.missed] or old[was, at.missed]:
            continue
        pairs += 1
        kind = kind_slot(new, row, at)
        evidence.kinds[kind, PAIRS] += 1
        evidence.kinds[kind, STEPS] += not present[kind]
        present[kind] = True
        ratio = 0.0
        if new[row, at.still] != LONG_STILL or old[was, at.age] <= LONG_STILL:
            pair = _Pair(was, row)
            ratio = _obedience(evidence.moves, at, frame.axes, old, new, pair, levels, True)
            _tally(evidence.kinds, kind, ratio)
        obeying, defying = obeying + (ratio > _CLEAR), defying + (ratio < -_CLEAR)
        if len(frame.selves) and frame.selves[kind] > NEVER:
            evidence.reach[int(_from_agent(old, was, context, at, frame) > _BODY)] += ratio
        for cue in range(at.axes + 1):
            _tally(evidence.cues, _cue(new, row, at, frame, cue), ratio)
    if obeying or defying:  # by chance, objects defy the action about as often as they obey it
        evidence.crowd[SUM] += (obeying - defying) / pairs
        evidence.crowd[COUNT] += 1 if obeying else -1


@jit.inline
def _tally(table: pm.Array, slot: int, ratio: float) -> None:
    table[slot, SUM] += ratio
    table[slot, COUNT] += 1


@jit.inner
def _score(
    evidence: Evidence,
    at: Columns,
    frame: Frame,
    old: pm.Array,
    new: pm.Array,
    successor: pm.Array,
    levels: pm.Array,
) -> None:
    """Fill in each candidate's recent obedience, and how well its look and place have obeyed."""
    kinds, cues = evidence.kinds, evidence.cues
    for was, row in enumerate(successor):
        if row >= 0 and kinds[kind_slot(new, row, at), SUM] > _CANDIDATE:
            recent = 0.0
            if not (new[row, at.missed] or old[was, at.missed]):
                recent = _obedience(
                    evidence.moves, at, frame.axes, old, new, _Pair(was, row), levels, False
                )
            new[row, at.obedience] = _MEMORY * old[was, at.obedience] + recent
    for row in range(len(new)):
        kind, product = kind_slot(new, row, at), 1.0
        if kinds[kind, SUM] > _CANDIDATE and kinds[kind, PAIRS] > ALONE * kinds[kind, STEPS]:
            mean = kinds[kind, SUM] / max(kinds[kind, COUNT], 1)
            for cue in range(at.axes + 1):
                slot = _cue(new, row, at, frame, cue)
                product *= max((cues[slot, SUM] / mean + 3) / (abs(cues[slot, COUNT]) + 10), 0.02)
            new[row, at.likeness] = np.log(product)


@jit.inner
def find_self(objects: pm.Array, context: pm.Array, at: Columns, frame: Frame) -> int:
    """The row of the agent, or ABSENT."""
    found, best = ABSENT, _LEAST_ODDS
    for row in range(len(objects) if len(frame.selves) else 0):
        odds = objects[row, at.likeness] + max(objects[row, at.obedience] / 2, -2.0)
        if _from_agent(objects, row, context, at, frame) < _SAME_PLACE:
            odds = max(odds, _LEAST_ODDS) + _STAYING_ODDS
        odds += frame.selves[kind_slot(objects, row, at)]
        if odds > best:
            found, best = row, odds
    return found


@jit.entry
def own_row(
    objects: jit.Floats2, context: jit.Floats, at: Plain[Columns], frame: Plain[Frame]
) -> int:
    return find_self(objects, context, Columns(*at), Frame(*frame))


@jit.entry
def annotate(
    evidence: Plain[Evidence],
    at: Plain[Columns],
    frame: Plain[Frame],
    old: tuple[jit.Floats2, jit.Floats],
    given: tuple[jit.Floats2, jit.Floats],
    successor: jit.Ints,
    action: int,
    levels: jit.Ints,
) -> tuple[jit.Floats2, jit.Floats]:
    """The given objects and context, with the notes at their ends. `action` is -1 at the start."""
    evidence, at, frame = Evidence(*evidence), Columns(*at), Frame(*frame)
    (old_objects, old_context), (given_objects, given_context) = old, given
    objects, context = np.zeros((len(given_objects), old_objects.shape[1])), old_context.copy()
    for row in range(len(objects)):
        for column in range(given_objects.shape[1]):
            objects[row, column] = given_objects[row, column]
    for column, value in enumerate(given_context):
        context[column] = value
    notes = len(given_context)
    context[notes + ACTION_BEFORE] = context[notes + LAST_ACTION] if action >= 0 else -1
    context[notes + LAST_ACTION] = action
    if at.move != ABSENT and evidence.crowd[SUM] <= MOST_OBEY * evidence.crowd[COUNT]:
        _score(evidence, at, frame, old_objects, objects, successor, levels)
    if action < 0:
        for axis in range(at.axes):
            context[notes + LAST_SEEN + axis] = frame.axes[axis].centre
    me = find_self(objects, context, at, frame)
    for axis in range(at.axes if me != ABSENT else 0):
        context[notes + LAST_SEEN + axis] = objects[me, at.positions[axis]]
    return objects, context
