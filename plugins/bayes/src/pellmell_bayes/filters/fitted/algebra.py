"""Linear algebra for a regression on features x basis, in slices that a control loop can afford.

Here the parameters are a (B, F) matrix of weights, or its rows end to end.
"""

from collections.abc import Generator, Iterator
from typing import TypeAlias, TypeVar

import numpy as np
from scipy import linalg, sparse

import pellmell as pm
from pellmell import jit

T = TypeVar("T")

# A calculation that pauses after each slice, and says how much work the slice was. The unit is a
# multiply-add of a matrix product.
Sliced: TypeAlias = Generator[int, None, T]
MEMORY_WORK = 12  # to read or write a number that is not in the cache
CALL_WORK = 200_000  # to call NumPy a few times

# A (B F, B F) matrix as (F, F) tiles, by their row and column. Those left out are zero.
Tiles: TypeAlias = dict[tuple[int, int], pm.Array]
_PANEL = 64  # columns of a Cholesky factor in one slice


def finish(calculation: Sliced[T]) -> T:
    """Run a calculation without a pause."""
    try:
        while True:
            next(calculation)
    except StopIteration as end:
        result: T = end.value
        return result


def products(
    left: pm.Array, left_bases: pm.Array, right: pm.Array, right_bases: pm.Array, lower: bool
) -> Iterator[tuple[tuple[int, int], pm.Array, int]]:
    """The tiles of X'Y, each with its place and its work. A row of X is left_bases x left."""
    overlap = np.abs(left_bases).T @ np.abs(right_bases)
    for i, j in np.argwhere(np.tril(overlap) if lower else overlap).tolist():
        shares = left_bases[:, i] * right_bases[:, j]
        used = np.flatnonzero(shares)
        tile = (left[used].T * shares[used]) @ right[used].astype(np.float64)
        yield (i, j), tile, CALL_WORK + tile.size * (len(used) + 3 * MEMORY_WORK)


def to_dense(tiles: Tiles, bases: int, features: int) -> pm.Array:
    dense = np.zeros((bases, features, bases, features))
    for (i, j), tile in tiles.items():
        dense[i, :, j] = tile
    return dense.reshape(bases * features, -1)


def to_tiles(dense: pm.Array, bases: int) -> Tiles:
    grid = dense.reshape(bases, len(dense) // bases, bases, -1)
    return {(i, j): grid[i, :, j].copy() for i, j in np.argwhere(grid.any(axis=(1, 3))).tolist()}


def assemble(gram: Tiles, ridge: sparse.csr_array, features: int) -> Sliced[pm.Array]:
    """gram + ridge, as one matrix."""
    size = ridge.shape[0]
    total = np.zeros((size, size))
    for start in range(0, size, features):
        ridge[start : start + features].toarray(out=total[start : start + features])
        yield CALL_WORK + 4 * MEMORY_WORK * features * size
    for (i, j), tile in gram.items():
        total[i * features : (i + 1) * features, j * features : (j + 1) * features] += tile
        yield CALL_WORK // 10 + 2 * MEMORY_WORK * tile.size
    return total


def factor(lower: pm.Array) -> Sliced[pm.Array]:
    """Turn the lower triangle of a matrix L L' into its Cholesky factor L, in place."""
    for start in range(0, len(lower), _PANEL):
        stop = min(start + _PANEL, len(lower))
        panel = lower[start:, start:stop] - lower[start:, :start] @ lower[start:stop, :start].T
        corner = linalg.cholesky(panel[: stop - start], lower=True, check_finite=False)
        lower[start:stop, start:stop], lower[start:stop, stop:] = corner, 0.0
        lower[stop:, start:stop] = substitute(corner, panel[stop - start :].T).T
        yield 2 * CALL_WORK + panel.size * (stop + 8 * MEMORY_WORK)
    return lower


def substitute(lower: pm.Array, right: pm.Array, transposed: bool = False) -> pm.Array:
    """L^-1 right, or L'^-1 right."""
    return linalg.solve_triangular(
        lower, right, "T" if transposed else "N", lower=True, check_finite=False
    )


def solve(lower: pm.Array, right: pm.Array) -> pm.Array:
    """(L L')^-1 right, for a right side in any shape."""
    return substitute(lower, substitute(lower, right.ravel()), transposed=True).reshape(right.shape)


@jit.entry_with(fastmath={"reassoc", "contract"})
def predict(features: jit.Singles2, weights: jit.Floats2) -> pm.Array:
    """features @ weights', without a copy of the features in double precision."""
    values = np.empty((len(features), len(weights)))
    for row in range(len(features)):
        for basis in range(len(weights)):
            total = 0.0
            for feature in range(features.shape[1]):
                total += features[row, feature] * weights[basis, feature]
            values[row, basis] = total
    return values


@jit.entry_with(fastmath={"contract"})
def project(features: jit.Singles2, targets: jit.Floats2) -> pm.Array:
    """targets' @ features, for (rows, B) targets that are mostly zeros."""
    total = np.zeros((targets.shape[1], features.shape[1]))
    for row in range(len(features)):
        for basis in range(len(total)):
            target = targets[row, basis]
            if target != 0:
                for feature in range(features.shape[1]):
                    total[basis, feature] += target * features[row, feature]
    return total
