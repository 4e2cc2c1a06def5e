"""A compiled `values` for linear parameterizations whose rows touch few features."""

import numpy as np
from numba import njit

import pellmell as pm


class SparseLinear(pm.Linear):
    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        if theta.ndim > 1 or actions is not self.grid:
            return super().values(theta, code, actions)
        return _values(theta, code.indices, code.values, len(actions), self.feature_count)


@njit(cache=True)
def _values(
    theta: pm.Array, indices: pm.Array, values: pm.Array, actions: int, features: int
) -> pm.Array:
    columns = len(theta) // features
    q = np.empty((len(indices), actions))
    for row in range(len(indices)):
        shared = 0.0
        for column in range(columns - 1, -1, -1):
            total = shared
            for k in range(indices.shape[1]):
                total += values[row, k] * theta[np.uint64(indices[row, k] * columns + column)]
            if column == actions:
                shared = total
            else:
                q[row, column] = total
    return q
