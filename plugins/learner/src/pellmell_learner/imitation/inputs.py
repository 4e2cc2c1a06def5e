"""Numbers as a network's inputs, scaled from the data alone."""

import numpy as np

import pellmell as pm

_KNOTS = 10
_FARTHEST = 4.0  # in widths of the middle of the data
COLUMNS = 5  # of a table of hats: the input's column, three knots, and whether it is a line


def fit_hats(values: pm.Array, most_levels: int) -> pm.Array:
    """For each column that varies, a line and a few hats between its quantiles.

    A column with only a few different values gets a hat on each, which is a one-hot code.
    """
    rows: list[tuple[float, ...]] = []
    for column, seen in enumerate(values.T):
        knots = np.unique(seen)
        if len(knots) > (most_levels if (knots % 1 == 0).all() else _KNOTS):
            knots = np.unique(np.quantile(seen, np.linspace(0.01, 0.99, _KNOTS)))
        if len(knots) > 1:
            rows.append((column, knots[0], (knots[0] + knots[-1]) / 2, knots[-1], True))
            padded = [knots[0], *knots, knots[-1]]
            rows += [(column, *padded[at : at + 3], False) for at in range(len(knots))]
    return np.array(rows, float).reshape(-1, COLUMNS)


def encode(hats: pm.Array, values: pm.Array) -> pm.Array:
    """(n, 1 + hats): a constant, then each hat. The outermost stay at 1 beyond their knots."""
    columns, left, middle, right, is_line = hats.T
    offsets = (values[:, columns.astype(np.int64)] - middle).astype(np.float32)
    rising, falling = (_reciprocal(width) for width in (middle - left, right - middle))
    features = np.ones((len(values), 1 + len(hats)), np.float32)
    peaks = np.maximum(1 - np.maximum(-offsets * rising, offsets * falling), 0)
    features[:, 1:] = np.where(is_line, 2 * (offsets * rising).clip(-_FARTHEST, _FARTHEST), peaks)
    return features


def _reciprocal(widths: pm.Array) -> pm.Array:
    return np.asarray(
        np.divide(1, widths, out=np.zeros_like(widths), where=widths > 1e-30), np.float32
    )
