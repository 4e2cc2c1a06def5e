"""The pictures that explain one variant: its frozen policy, its values and its actions."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pellmell_lab.report.curves import STYLE, draw_baselines, png_of, steps_axis
from pellmell_lab.runs.results import Row

_MOST_SEEDS = 10
_MOST_ACTION_FIELDS = 3
_MOST_NAMED = 18


def as_png(row: Row, baselines: Sequence[Row]) -> bytes:
    fields = max((len(details.actions) for details in row.details), default=0)
    with rc_context(STYLE):
        figure = Figure(figsize=(11, 3.3))
        grid = figure.add_gridspec(1, 3, left=0.065, right=0.99, bottom=0.2, top=0.9, wspace=0.3)
        _frozen(figure.add_subplot(grid[0]), row, baselines)
        _values(figure.add_subplot(grid[1]), row)
        stacked = grid[2].subgridspec(min(max(fields, 1), _MOST_ACTION_FIELDS), 1, hspace=0.5)
        for field in range(min(fields, _MOST_ACTION_FIELDS)):
            _actions(figure.add_subplot(stacked[field]), row, field)
        return png_of(figure)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _frozen(axes: Axes, row: Row, baselines: Sequence[Row]) -> None:
    axes.set_title("The frozen policy as training goes")
    if not (seeds := [details.probes for details in row.details[:_MOST_SEEDS] if details.probes]):
        _say(axes, "it was not scored")
        return
    for probes in seeds:
        axes.plot(*zip(*probes, strict=True), "o-", c="C0", ms=3, lw=1, alpha=len(seeds) ** -0.4)
    metric = "return" if "return" in row.metrics else "reward_per_step"
    draw_baselines(axes, baselines, [baseline.baseline or "" for baseline in baselines], metric)
    steps_axis(axes, metric)
    if baselines:
        axes.legend(frameon=False, fontsize=8)


def _values(axes: Axes, row: Row) -> None:
    axes.set_title("Predicted against realised value")
    if not (pairs := [pair for details in row.details[:_MOST_SEEDS] for pair in details.values]):
        _say(axes, "no episode was long enough\nto tell what followed")
        return
    predicted, realised = np.array(pairs).T
    axes.plot(predicted, realised, ".", ms=4, alpha=0.4)
    ends = [min(predicted.min(), realised.min()), max(predicted.max(), realised.max())]
    axes.plot(ends, ends, c="0.4", lw=1)
    axes.set(xlabel="predicted", ylabel="discounted return that followed")
    axes.xaxis.set_major_locator(MaxNLocator(5))


def _actions(axes: Axes, row: Row, field: int) -> None:
    uses = [details.actions[field] for details in row.details if details.actions]
    name, labels = uses[0].name, uses[0].labels
    places, width = np.arange(len(labels)), 0.4
    for shift, label, counts in (
        (-width / 2, "late in training", np.sum([use.learning for use in uses], axis=0)),
        (width / 2, "frozen", np.sum([use.frozen for use in uses], axis=0)),
    ):
        if counts.any() and len(labels) <= _MOST_NAMED:
            axes.bar(places + shift, counts / counts.sum(), width, label=label)
        elif counts.any():
            axes.stairs(counts / counts.sum(), label=label)
    if len(labels) <= _MOST_NAMED:
        shown = [label[:12] for label in labels]
        slanted = sum(map(len, shown)) > 36
        axes.set_xticks(
            places, shown, rotation=40 * slanted, ha="right" if slanted else "center", fontsize=8
        )
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_ylabel(name[:16] if name != "action" else "share of steps")
    if not field:
        axes.set_title("The use of each action")
        axes.margins(y=0.3)
        axes.legend(frameon=False, fontsize=8, ncols=2, loc="upper center", borderpad=0)
