"""The one-to-one choice among candidates that gains the most in total.

This is the method of shortest augmenting paths (Jonker and Volgenant, 1987) on a sparse graph,
in which a row may also stay unpaired and gain nothing. SciPy's solvers cost more to call than a
whole step of the tracker does, so they are the tests' oracle instead.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellmell.jit import Floats, Floats2, Ints, Ints2, Layout, inner
from pellmell_matching.pairing.neighbours import Count

_COLUMN = np.dtype(
    [
        ("owner", np.int64),  # the row that it is paired with, or -1
        ("gain", np.float64),  # of that pair
        ("price", np.float64),  # the dual variable: each row holds its best gain less price
        ("search", np.int64),  # the latest search that reached it, which set the fields below
        ("settled", np.bool_),
        ("loss", np.float64),  # the length of the shortest path to it
        ("via", np.int64),  # the last row on that path
        ("offer", np.float64),  # what that row would gain from it
    ],
    align=True,
)
Columns: TypeAlias = Annotated[NDArray[Any], Layout(_COLUMN, 1)]


@inner
def assign(candidates: Ints2, gains: Floats2, count: int, effort: Count) -> tuple[Ints, Floats]:
    """Per row, one of its candidates among `count` columns or -1, and what it gains.

    A row's candidates end at its first -1. The result is the best possible unless some search
    has to pass through more than `effort` pairs; that limit keeps the time linear in a tangle.
    """
    chosen, columns = np.empty(len(candidates), np.int64), np.empty(count, _COLUMN)
    reached = np.empty(count, np.int64)  # by the current search, the settled ones first
    for column in range(count):
        columns[column].owner, columns[column].search, columns[column].price = -1, -1, 0.0
    for start in range(len(candidates)):
        chosen[start] = -1
        row, loss, settled, seen = start, 0.0, 0, 0
        end, leaver, least = -1, start, np.inf  # the path ends at a free column, or a row leaves
        while True:  # Dijkstra's search, from `start`
            if loss < least:
                leaver, least = row, loss
            for rank in range(candidates.shape[1]):
                column, gain = candidates[row, rank], gains[row, rank]
                if column < 0:
                    break
                if gain > 0 and _reach(columns[column], start, row, loss, gain):
                    reached[seen], seen = column, seen + 1
            if seen == settled or settled > effort:
                break
            nearest = columns[_bring_nearest_forward(columns, reached, settled, seen)]
            if nearest.loss >= least:
                break
            if nearest.owner < 0:
                end, least = reached[settled], nearest.loss
                break
            nearest.settled, settled = True, settled + 1
            row, loss = nearest.owner, nearest.loss + nearest.gain - nearest.price
        for slot in range(settled):
            columns[reached[slot]].price += least - columns[reached[slot]].loss
        if end < 0:
            end, chosen[leaver] = chosen[leaver], -1
        while end >= 0:  # each row on the path moves along to the next column
            taken = columns[end]
            taken.owner, taken.gain = taken.via, taken.offer
            end, chosen[taken.via] = chosen[taken.via], end
    gained = np.empty(len(candidates), np.float64)
    for row in range(len(candidates)):
        gained[row] = columns[chosen[row]].gain if chosen[row] >= 0 else 0.0
    return chosen, gained


@inner
def _reach(column: Any, search: int, row: int, loss: float, gain: float) -> bool:
    """Offer a column a path through `row`. Returns whether it is new to this search."""
    new: bool = column.search != search
    if new:
        column.search, column.settled, column.loss = search, False, np.inf
    if not column.settled and loss - gain + column.price < column.loss:
        column.loss, column.via, column.offer = loss - gain + column.price, row, gain
    return new


@inner
def _bring_nearest_forward(columns: Columns, reached: Ints, settled: int, seen: int) -> int:
    """Put the nearest unsettled column at `reached[settled]`. A free one wins a tie."""
    best = settled
    for slot in range(settled + 1, seen):
        column, loss = columns[reached[slot]], columns[reached[best]].loss
        if column.loss < loss or (column.loss == loss and column.owner < 0):
            best = slot
    reached[best], reached[settled] = reached[settled], reached[best]
    nearest: int = reached[settled]
    return nearest
