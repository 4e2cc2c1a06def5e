"""A compiled `values` for linear parameterizations whose rows touch few features."""

import numpy as np

import pellmell as pm
from pellmell_parallel.compiled import loop


class SparseLinear(pm.Linear):
    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        if theta.ndim > 1 or actions is not self.grid:
            return super().values(theta, code, actions)
        indices, values = code
        q = np.empty((len(indices), len(actions)))
        _values(theta, indices, values, len(theta) // self.feature_count, q)
        return q


@loop
def _values(
    theta: pm.Array, indices: pm.Array, values: pm.Array, columns: int, q: pm.Array
) -> None:
    last = q.shape[1] - 1
    for row in range(len(q)):
        for c0 in range(0, last + 1, 4):  # a few sums at a time stay in registers
            c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
            s0 = s1 = s2 = s3 = shared = 0.0
            for k in range(indices.shape[1]):
                base, value = indices[row, k] * columns, values[row, k]
                s0 += value * theta[np.uint64(base + c0)]
                s1 += value * theta[np.uint64(base + c1)]
                s2 += value * theta[np.uint64(base + c2)]
                s3 += value * theta[np.uint64(base + c3)]
                shared += value * theta[np.uint64(base + columns - 1)]
            shared = shared if columns > last + 1 else 0.0
            q[row, c3], q[row, c2] = s3 + shared, s2 + shared
            q[row, c1], q[row, c0] = s1 + shared, s0 + shared
