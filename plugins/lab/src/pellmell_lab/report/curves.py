"""Learning curves, as a tidy table and as a plot."""

import csv
import io
import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import pellmell as pm
from pellmell_lab.outputs import inert
from pellmell_lab.runs.results import Results, Row
from pellmell_lab.runs.statistics import interval

MAX_LINES = 10
_DASHES = {"random": ":", "constant": "-.", "ceiling": "--"}


def as_csv(results: Results) -> str:
    """A row for each variant, seed and point. A point covers the steps since the one before."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["variant", "seed", "step", "reward_per_step", "episodes", "episode_return"])
    for row in results.variants:
        for seed, curve in zip(row.seeds, row.curves, strict=True):
            ends = itertools.accumulate(curve[:, 1].astype(int).tolist())
            for end, (reward, steps, returns, episodes) in zip(ends, curve.tolist(), strict=True):
                mean = returns / episodes if episodes else ""
                writer.writerow([inert(row.label), seed, end, reward / steps, int(episodes), mean])
    return text.getvalue()


def draw(axes: Axes, rows: Sequence[Row], labels: Sequence[str] = ()) -> None:
    """Each variant's reward per step with a 95% band for its mean, and the baselines."""
    colours = iter(colormaps["tab10"](range(MAX_LINES)))
    for row, label in zip(rows, labels or [row.label for row in rows], strict=True):
        if row.baseline and row.seeds:
            level = row.metrics["reward_per_step"].mean
            axes.axhline(level, color="0.4", lw=1, ls=_DASHES.get(row.baseline, "-"), label=label)
        elif row.seeds:
            rewards, steps = _smoothed(row)
            colour = next(colours)
            axes.plot(steps, rewards.mean(axis=0), color=colour, label=label)
            axes.fill_between(steps, *interval(rewards), color=colour, alpha=0.2, lw=0)
    axes.set(xlabel="steps", ylabel="reward per step")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _smoothed(row: Row) -> tuple[pm.Array, pm.Array]:
    """Points joined in fours: per seed the reward per step, and where each point is centred."""
    starts = np.arange(0, row.curves.shape[1], 4 if row.curves.shape[1] > 40 else 1)
    rewards, steps = np.add.reduceat(row.curves[..., :2], starts, axis=1).transpose(2, 0, 1)
    return rewards / steps, steps[0].cumsum() - steps[0] / 2


def as_png(results: Results) -> bytes:
    rows, picture = [*results.variants[:MAX_LINES], *results.baselines[:3]], io.BytesIO()
    with rc_context({"text.parse_math": False}):  # a label is plain text
        figure = Figure(figsize=(8, 4.2), layout="constrained")
        axes = figure.add_subplot()
        draw(axes, rows, [row.label[:60] for row in rows])
        shown = f", first {MAX_LINES} variants" if len(results.variants) > MAX_LINES else ""
        seeds = results.plan.seeds
        axes.set_title(f"{results.plan.title[:60]} ({seeds} seed{'s' * (seeds > 1)}{shown})")
        if axes.lines:
            figure.legend(loc="outside right upper", frameon=False, fontsize=9)
        figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
