"""Learning curves, as a tidy table and as a plot."""

import csv
import io
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import pellmell as pm
from pellmell_lab.outputs import inert
from pellmell_lab.runs.ledger import EPISODES, RETURNS, REWARD, STEPS
from pellmell_lab.runs.results import Results, Row
from pellmell_lab.runs.statistics import interval

MAX_LINES = 10
STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
_DASHES = {"random": ":", "constant": "-.", "ceiling": "--"}


def as_csv(results: Results) -> str:
    """A row for each variant, seed and point. A point covers the steps since the one before."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["variant", "seed", "step", "reward_per_step", "episodes", "episode_return"])
    for row in results.variants:
        for seed, curve in zip(row.seeds, row.curves, strict=True):
            ends = itertools.accumulate(curve[:, STEPS].astype(int).tolist())
            for end, (reward, steps, returns, episodes) in zip(ends, curve.tolist(), strict=True):
                mean = returns / episodes if episodes else ""
                writer.writerow([inert(row.label), seed, end, reward / steps, int(episodes), mean])
    return text.getvalue()


def has_returns(row: Row) -> bool:
    """Whether its training came in episodes that the task itself ended, and enough of them."""
    episodic = "return" in row.metrics or any(details.terminations for details in row.details)
    if not (episodic and len(row.curves)) or row.spec.get("episode_steps"):
        return False
    return bool(row.curves[..., EPISODES].sum(axis=1).min() >= 2)


def draw(
    axes: Axes, rows: Sequence[Row], labels: Sequence[str] = (), metric: str = "reward_per_step"
) -> None:
    """Each variant's `metric` in training with a 95% band for its mean, and the baselines."""
    colours, labels = iter(colormaps["tab10"](range(MAX_LINES))), labels or [r.label for r in rows]
    for row, label in zip(rows, labels, strict=True):
        if row.seeds and not row.baseline:
            (rates, steps), colour = _smoothed(row, metric), next(colours)
            axes.plot(steps, rates.mean(axis=0), color=colour, label=label)
            axes.fill_between(steps, *interval(rates), color=colour, alpha=0.2, lw=0)
    draw_baselines(axes, rows, labels, metric)
    steps_axis(axes, metric)


def draw_baselines(axes: Axes, rows: Sequence[Row], labels: Sequence[str], metric: str) -> None:
    colours = itertools.cycle(colormaps["Dark2"](range(8)))  # for a world's own
    for row, label in zip(rows, labels, strict=True):
        if row.baseline and metric in row.metrics:
            colour = "0.4" if row.baseline in _DASHES else next(colours)
            dashes = _DASHES.get(row.baseline, "--")
            axes.axhline(row.metrics[metric].mean, color=colour, lw=1, ls=dashes, label=label)


def steps_axis(axes: Axes, metric: str) -> None:
    axes.set(
        xlabel="steps", ylabel="return per episode" if metric == "return" else "reward per step"
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _smoothed(row: Row, metric: str) -> tuple[pm.Array, pm.Array]:
    """Points joined in fours: the metric for each seed, and where each point is centred."""
    starts = np.arange(0, row.curves.shape[1], 4 if row.curves.shape[1] > 40 else 1)
    joined = np.add.reduceat(row.curves, starts, axis=1)
    steps = joined[0, :, STEPS].cumsum() - joined[0, :, STEPS] / 2
    columns = [RETURNS, EPISODES] if metric == "return" else [REWARD, STEPS]
    # Where no episode ended, the line runs straight on to the next that did.
    rates = [
        np.interp(steps, steps[counts > 0], sums[counts > 0] / counts[counts > 0])
        for sums, counts in joined[..., columns].transpose(0, 2, 1)
    ]
    return np.array(rates), steps


def metric_of(results: Results) -> str:
    finished = [row for row in results.variants[:MAX_LINES] if row.seeds]
    return "return" if finished and all(map(has_returns, finished)) else "reward_per_step"


def as_png(results: Results) -> bytes:
    task = results.plan.entrants[0].task
    rows = [*results.variants[:MAX_LINES], *results.baselines_of(task)]
    with rc_context(STYLE):
        figure = Figure(figsize=(8, 4.2), layout="constrained")
        axes = figure.add_subplot()
        draw(axes, rows, [row.label[:60] for row in rows], metric_of(results))
        shown = f", first {MAX_LINES} variants" if len(results.variants) > MAX_LINES else ""
        seeds = results.plan.seeds
        axes.set_title(f"{results.plan.title[:60]} ({seeds} seed{'s' * (seeds > 1)}{shown})")
        if axes.lines:
            figure.legend(loc="outside right upper", frameon=False, fontsize=9)
        return png_of(figure)


def png_of(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
