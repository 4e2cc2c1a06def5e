"""The nearest points of the same kind, from a k-d tree with midpoint splits.

A point is three coordinates and a kind. Each query gets a bounded number of neighbours, so a
tight cluster costs no more than a sparse scene.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellmell.jit import Floats, Floats2, Ints, Ints2, Layout, inner

AXES = 3
KIND = AXES  # a point's column after its coordinates
_KINDS_APART = 1e100  # so that no radius reaches another kind
_LEAF_SIZE = 12

_NODE = np.dtype(
    [
        ("start", np.int64),  # its points are order[start:stop]
        ("stop", np.int64),
        ("below", np.int64),  # the child below the cut, or 0 in a leaf; the other child is next
        ("axis", np.int64),
        ("cut", np.float64),
    ]
)
Nodes: TypeAlias = Annotated[NDArray[Any], Layout(_NODE, 1)]

# Numba compiles a function again for each plain constant, but not for a NumPy one.
Count: TypeAlias = int | np.int64


class Tree(NamedTuple):
    points: Floats2
    order: Ints
    nodes: Nodes


@inner
def build(points: Floats2, order: Ints) -> Tree:
    """A tree of the points that `order` lists, which it rearranges."""
    nodes = np.empty(2 * len(order) + 1, _NODE)
    nodes[0].start, nodes[0].stop = 0, len(order)
    done, count = 0, 1
    while done < count:
        node, done = nodes[done], done + 1
        node.below = 0
        if node.stop - node.start > _LEAF_SIZE:
            middle = _split(points, order, node)
            if node.start < middle < node.stop:
                node.below, count = count, count + 2
                below, above = nodes[node.below], nodes[node.below + 1]
                below.start, below.stop = node.start, middle
                above.start, above.stop = middle, node.stop
    return Tree(points, order, nodes[:count])


@inner
def _split(points: Floats2, order: Ints, node: Any) -> int:
    """Cut a node between its kinds, or else across the middle of its widest axis.

    The points below the cut move to the front. Returns where they end.
    """
    widest = -1.0
    for axis in range(KIND, -1, -1):
        low, high = np.inf, -np.inf
        for slot in range(node.start, node.stop):
            low, high = min(low, points[order[slot], axis]), max(high, points[order[slot], axis])
        if high - low > widest:
            widest, node.axis, node.cut = high - low, axis, (low + high) / 2
        if axis == KIND and high > low:
            break
    middle: int = node.start
    for slot in range(node.start, node.stop):
        row = order[slot]
        order[slot], order[middle] = order[middle], row
        middle += points[row, node.axis] < node.cut
    return middle


@inner
def nearest(tree: Tree, queries: Floats2, radii: Floats, most: Count) -> Ints2:
    """Per query, up to `most` points within its radius, nearest first and then -1s."""
    points, order, nodes = tree
    found, squares = np.empty((len(queries), most), np.int64), np.empty(most, np.float64)
    waiting, bounds = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.float64)
    for query in range(len(queries)):
        for rank in range(most):
            found[query, rank], squares[rank] = -1, min(radii[query] ** 2, _KINDS_APART)
        waiting[0], bounds[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            if bounds[depth] >= squares[most - 1]:
                continue
            node = nodes[waiting[depth]]
            while node.below:  # go down the query's own side, and leave the other waiting
                gap = queries[query, node.axis] - node.cut
                bounds[depth] = np.inf if node.axis == KIND else gap * gap
                waiting[depth], depth = node.below + (gap < 0), depth + 1
                node = nodes[node.below + (gap >= 0)]
            size = node.stop - node.start
            # Queries start at different points of a pile, so that they do not all get the same.
            slot = node.start + (query % size if size > most else 0)
            for _ in range(size):
                row, slot = order[slot], slot + 1 if slot + 1 < node.stop else node.start
                square = (_KINDS_APART * (queries[query, KIND] - points[row, KIND])) ** 2
                for axis in range(AXES):
                    square += (queries[query, axis] - points[row, axis]) ** 2
                rank = len(squares) - 1
                if square < squares[rank]:
                    while rank and square < squares[rank - 1]:
                        found[query, rank] = found[query, rank - 1]
                        squares[rank], rank = squares[rank - 1], rank - 1
                    found[query, rank], squares[rank] = row, square
                    if squares[most - 1] == 0:
                        break
    return found
