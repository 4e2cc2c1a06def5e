"""Drawing plans. A plan is a row of cells, each a discrete action or a point of a grid."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit

DICE = 6  # uniform numbers for each plan
_FRESH = 0.3  # the share of plans that start anew
_FROM_THE_START = 0.5  # the share of changes that begin with the next action
_NUDGES, _HASTES = 0.6, 0.1  # shares of the changes
_NUDGE = 3  # cells along each axis, at most


class Menu(NamedTuple):
    """The cells that a plan may hold."""

    deck: jit.Ints  # each allowed cell, as many times as it is likely
    habits: jit.Ints  # cells that have been of use
    allowed: jit.Flags
    levels: int  # cells along each axis
    axes: int  # 0 if actions are discrete, and so have no neighbours


@jit.entry
def propose(menu: Menu, best: jit.Ints, dice: jit.Floats2) -> pm.Array:
    """The `best` plan, then one for each further row of dice. Most are changes to it."""
    plans = np.empty((len(dice), len(best)), np.int64)
    for number, plan in enumerate(plans):
        sort, first, second, start, length, way = dice[number]
        cell, other = _draw(menu, first), _draw(menu, second)
        span = 1 + int(length**2 * len(best))  # short pieces are the likelier
        for step in range(len(best)):
            if number == 0 or sort >= _FRESH:
                plan[step] = best[step]
            elif step < span:
                plan[step] = cell
            else:  # a second piece, or back to the best plan, perhaps late
                plan[step] = other if sort < _FRESH / 2 else best[step - int(way * (span + 1))]
        if number and sort >= _FRESH:
            begin = int(max(start - _FROM_THE_START, 0) / (1 - _FROM_THE_START) * len(best))
            _change(menu, plan[begin:], span, way, cell, second)
    return plans


@jit.inner
def _draw(menu: Menu, die: float) -> int:
    habit: int = menu.habits[int(2 * die % 1 * len(menu.habits))]
    return (
        habit if die < 0.5 and menu.allowed[habit] else menu.deck[int(2 * die % 1 * len(menu.deck))]
    )


@jit.inner
def _change(menu: Menu, rest: pm.Array, span: int, way: float, cell: int, die: float) -> None:
    """Drop a plan's next step, or else nudge or replace its next few."""
    if way < _HASTES:
        for step in range(len(rest) - 1):
            rest[step] = rest[step + 1]
        return
    for step in range(min(span, len(rest))):
        rest[step] = _nudged(menu, rest[step], die) if menu.axes and way > 1 - _NUDGES else cell


@jit.inner
def _nudged(menu: Menu, cell: int, die: float) -> int:
    """A cell nearby, if it is allowed. Each axis takes one digit of the die."""
    moved, place = 0, 1
    for _ in range(menu.axes):
        digit, die = divmod(die * (2 * _NUDGE + 1), 1)
        level = cell // place % menu.levels + int(digit) - _NUDGE
        moved += place * min(max(level, 0), menu.levels - 1)
        place *= menu.levels
    return moved if menu.allowed[moved] else cell
