"""A metric over seeds, with percentile bootstrap intervals."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import pellmell as pm

_RESAMPLES = 2_000


class Summary(NamedTuple):
    """`low` and `high` bound the mean, at 95%. Seeds that failed are left out."""

    mean: float
    median: float
    low: float
    high: float
    per_seed: list[float]
    iqm: float
    median_interval: tuple[float, float]
    iqm_interval: tuple[float, float]


def interquartile_mean(values: pm.Array, axis: int = -1) -> Any:
    """The mean without the lowest and the highest quarter (Agarwal et al., 2021)."""
    count = values.shape[axis]
    middle = np.arange(count // 4, count - count // 4)
    return np.sort(values, axis).take(middle, axis).mean(axis)


def interval(values: pm.Array, statistic: Callable[..., Any] = np.mean) -> pm.Array:
    """(2, ...): the bounds of a statistic along the first axis. Equal samples give (x, x)."""
    if (values == values[0]).all():
        return np.array([values[0], values[0]])
    rng, batch = np.random.default_rng(0), max(1, min(_RESAMPLES, 2**21 // values.size))
    resampled = [
        statistic(values[rng.integers(len(values), size=(batch, len(values)))], axis=1)
        for _ in range(_RESAMPLES // batch)
    ]
    bounds: pm.Array = np.quantile(np.concatenate(resampled), [0.025, 0.975], axis=0)
    return bounds


def summarize(per_seed: Sequence[float]) -> Summary:
    values = np.array(per_seed, float)
    (low, high), of_median, of_iqm = (
        tuple(interval(values, statistic).tolist())
        for statistic in (np.mean, np.median, interquartile_mean)
    )
    mean = float(values.mean().clip(values.min(), values.max()))
    iqm = float(interquartile_mean(values))
    return Summary(
        mean, float(np.median(values)), low, high, values.tolist(), iqm, of_median, of_iqm
    )
