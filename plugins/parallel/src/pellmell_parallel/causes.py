"""Which of the objects present caused an event? A noisy-OR (Pearl, 1988), learned online."""

import numpy as np

from pellmell import Array, jit

FIRST_ODDS = 0.01
_RELIABILITY = 0.9  # the chance that a cause, when present, brings the event about
_LEAK = 0.001  # the chance of an event with no cause
_LEAST, _MOST = 1e-6, 1e3


def are_odds(odds: Array) -> bool:
    return bool(((odds >= _LEAST) & (odds <= _MOST)).all())


@jit.entry
def clear(odds: jit.Floats2, cells: jit.Indices, action: int) -> None:
    """Nothing happened, so each (cell, action) is less likely to be a cause."""
    for cell in cells:
        odds[cell, action] = max(_LEAST, (1 - _RELIABILITY) * odds[cell, action])


@jit.entry
def blame(odds: jit.Floats2, cells: jit.Indices, action: int, happened: bool) -> Array:
    """Update each (cell, action)'s odds of being a cause. Returns the rows' shares of the event."""
    shares = np.zeros(len(cells))
    if not happened:
        clear(odds, cells, action)
        return shares
    quiet = 1 - _LEAK  # the chance that nothing fires
    for row, cell in enumerate(cells):
        shares[row] = _RELIABILITY * odds[cell, action] / (1 + odds[cell, action])
        quiet *= 1 - shares[row]
    for row, cell in enumerate(cells):
        others_quiet = quiet / (1 - shares[row])
        evidence = (1 - (1 - _RELIABILITY) * others_quiet) / (1 - others_quiet)
        odds[cell, action] = min(_MOST, odds[cell, action] * evidence)
        shares[row] /= 1 - shares[row]
    # Drop shares under 1% of the largest: even a tiny one would break ties between actions.
    least = 0.01 * max(shares)
    for row, share in enumerate(shares):
        shares[row] = share if share >= least else 0.0
    total = shares.sum()
    for row in range(len(shares)):
        shares[row] /= total
    return shares
