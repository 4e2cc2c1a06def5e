"""What an environment's `readings` come to over some episodes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

Readings = Sequence[Mapping[str, float]]  # of one episode, step by step


def summarize_readings(episodes: Sequence[Readings]) -> dict[str, float]:
    """Each reading's last value in an episode, averaged over the episodes that give it.

    One that is more than an outcome, as a speed is, also gets its mean over all steps.
    """
    series: defaultdict[str, list[list[float]]] = defaultdict(list)
    for episode in episodes:
        for name in dict.fromkeys(name for step in episode for name in step):
            given = (float(step.get(name, math.nan)) for step in episode)
            if values := list(filter(math.isfinite, given)):
                series[name].append(values)
    metrics = {}
    for name, runs in series.items():
        metrics[name] = fmean(values[-1] for values in runs)
        if any(any(values[:-1]) for values in runs):
            metrics[f"{name}_per_step"] = fmean(value for values in runs for value in values)
    return metrics
