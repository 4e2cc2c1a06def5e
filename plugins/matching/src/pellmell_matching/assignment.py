"""Gated assignment by shortest augmenting paths (Jonker and Volgenant, 1987).

Candidates come from a hash grid as they are needed, so memory is linear in the objects, and so
is time for a sparse scene.
"""

import numpy as np

from pellmell import Array
from pellmell_matching.compiled import allocating, inlined, loop

_SLACK = 1 + 1e-9  # a pair exactly on the gate is kept


@inlined
def _mask(count: int) -> int:
    mask = 7
    while mask < 4 * count:
        mask = 2 * mask + 1
    return mask


@inlined
def _bucket(group: int, x: int, y: int, mask: int) -> int:
    return (group * 7919 + x * 92821 + y) & mask


@inlined
def _cell(points: Array, row: int, axis: int, reach: float, shift: float) -> int:
    """Cells are twice the reach wide, so a gate overlaps two along each of the first two axes."""
    return int(np.floor(points[row, axis] / (2 * reach) + shift)) if axis < points.shape[1] else 0


@inlined
def _cost(squared: float, scatter: float) -> float:
    return squared if scatter == 0 else float(np.log(1 + squared / scatter))


@loop
def same_cells(
    old: Array, old_groups: Array, new: Array, new_groups: Array, cells: Array, reach: float,
    scratch: Array, successor: Array,
) -> int:  # fmt: skip
    """Give each old point a new one that it all but touches, or -1. Returns how many have none.

    `cells` is the number of a grid's cells in a unit along each axis. `scratch` holds 9 integers
    for each new point, and 8 more.
    """
    mask, last, misses = _mask(len(new)), old.shape[1] - 1, len(old)
    taken, table = scratch[: len(new)], scratch[len(new) : len(new) + mask + 1]
    taken[:], table[:], successor[:] = False, -1, -1
    for points, groups, seeking in ((new, new_groups, False), (old, old_groups, True)):
        for row in range(len(points)):
            x, y = np.rint(points[row, 0] * cells[0]), np.rint(points[row, last] * cells[last])
            slot = _bucket(groups[row], int(x), 31 * int(y), mask)
            while table[slot] >= 0:
                j = table[slot]
                if seeking and not taken[j] and new_groups[j] == groups[row]:
                    apart = squared = 0.0
                    for axis in range(last + 1):
                        gap = old[row, axis] - new[j, axis]
                        apart, squared = max(apart, abs(gap) * cells[axis]), squared + gap * gap
                    if apart < 0.3 and squared <= reach * reach:
                        successor[row], taken[j], misses = j, True, misses - 1
                        break
                slot = (slot + 1) & mask
            if not seeking:
                table[slot] = row
    return misses


@allocating
def assign(
    old: Array, old_groups: Array, new: Array, new_groups: Array,
    reaches: Array, scatter: Array, successor: Array,
) -> None:  # fmt: skip
    """Complete `successor`, per old point its new point or -1, at the least total cost.

    Pairs stay within a group and within the old point's reach, and an unpaired one costs as much
    as a pair that far apart. A pair costs its squared distance d2 or, where the old point's
    `scatter` s is not 0, log(1 + d2/s): that prefers one jump to a chain of small slips.
    """
    count, reach = len(new), _SLACK * (reaches.max() if len(old) else 1.0)
    mask = _mask(count)
    head = np.full(mask + 1, -1)
    integers = np.full((5, count), -1)
    following, owner, via, touched, visit = (
        integers[0], integers[1], integers[2], integers[3], integers[4],
    )  # fmt: skip
    floats = np.zeros((4, count))
    price, distance, offer, paid = floats[0], floats[1], floats[2], floats[3]
    given = successor.copy()
    for row, j in enumerate(given):
        if j >= 0:
            owner[j] = row
    for j in range(count - 1, -1, -1):
        if owner[j] < 0:
            x, y = _cell(new, j, 0, reach, 0.0), _cell(new, j, 1, reach, 0.0)
            bucket = _bucket(new_groups[j], x, y, mask)
            following[j], head[bucket] = head[bucket], j

    for start in range(len(old)):
        if given[start] >= 0:
            continue
        # Dijkstra from `start`. touched[:settled] are settled; visit[j] says which search saw j.
        row, base, settled, seen = start, 0.0, 0, 0
        end, leaver, length = -1, start, np.inf
        while True:
            limit = (_SLACK * reaches[row]) ** 2
            leaving = base + _cost(limit, scatter[row])
            if leaving < length:
                leaver, length = row, leaving
            x, y = _cell(old, row, 0, reach, -0.5), _cell(old, row, 1, reach, -0.5)
            for corner in range(4 if old.shape[1] > 1 else 2):
                j = head[_bucket(old_groups[row], x + (corner & 1), y + (corner >> 1), mask)]
                while j >= 0:
                    squared = 0.0
                    for axis in range(old.shape[1]):
                        squared += (old[row, axis] - new[j, axis]) ** 2
                    near = squared < limit and old_groups[row] == new_groups[j]
                    if near and visit[j] != 2 * start + 1:
                        cost = _cost(squared, scatter[row])
                        if visit[j] != 2 * start:
                            visit[j], distance[j], touched[seen] = 2 * start, np.inf, j
                            seen += 1
                        if base + cost - price[j] < distance[j]:
                            distance[j], via[j], offer[j] = base + cost - price[j], row, cost
                    j = following[j]
            nearest, least = -1, length
            for slot in range(settled, seen):
                j = touched[slot]
                if distance[j] < least or (distance[j] == least and owner[j] < 0):
                    nearest, least = slot, distance[j]
            if nearest < 0:
                break
            j = touched[nearest]
            if owner[j] < 0:
                end, length = j, least
                break
            touched[nearest], touched[settled], visit[j] = touched[settled], j, 2 * start + 1
            settled += 1
            row, base = owner[j], least - paid[j] + price[j]

        for slot in range(settled):
            price[touched[slot]] += distance[touched[slot]] - length
        if end < 0:
            end, successor[leaver] = successor[leaver], -1
        while end >= 0:
            row = via[end]
            owner[end], paid[end] = row, offer[end]
            end, successor[row] = successor[row], end
