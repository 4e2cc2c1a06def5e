"""Are wide integer positions the cells of a large grid, or pixels? A schema cannot say.

In pixels, objects outrun a gate of a few cells. Each then seems to last for one frame, with a new
one of its kind far nearer than chance would put it.
"""

import numpy as np

from pellmell import Array

WIDE = 24  # with fewer levels, whatever outruns the gate is no nearer than chance
EVIDENT = 0.35  # the share of such near misses that settles it
_CHANCE = 0.1  # their share if new objects fall anywhere
_STEP_SIZE, _MOST = 0.01, 8


def near_misses(share: float, lost: Array, born: Array, extent: Array) -> float:
    """Update the running share. A row is a kind and then a point, within a box of `extent`."""
    axes = max(1, int(np.count_nonzero(extent)))
    for row in lost[:_MOST]:
        gaps = np.abs(born[born[:, 0] == row[0], 1:] - row[1:])
        if len(gaps):
            reach = extent * (_CHANCE / len(gaps)) ** (1 / axes) / 2
            share += _STEP_SIZE * (bool((gaps <= reach).all(axis=1).any()) - share)
    return share
