"""The panels that show numbers: the actions, and the agent's own state."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

import pellmell as pm
from pellmell_lab.watch.panel import Now, Panel

_MOST_NAMED = 18  # actions beside their bars
_MOST_TRACES = 16
_LONGEST_NAME = 13
_CHOSEN, _OTHER = "tab:blue", "0.75"


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """A row for each name, from the top down."""
    shown = [name[:_LONGEST_NAME] for name in names] if len(names) <= _MOST_NAMED else []
    axes.set_yticks(range(len(shown)), shown, fontsize=9 if len(names) < 10 else 6)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _thickness(axes: Axes, rows: int) -> float:
    """In points, for a bar in one of so many rows."""
    return min(12.0, 0.7 * 72 / axes.figure.dpi * axes.bbox.height / rows)


class ActionValues(Panel):
    """Each legal action's value, against their mean."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._frames: list[tuple[pm.Array, pm.Array, pm.Action]] = []

    def record(self, now: Now) -> None:
        values = now.choices.values
        self._frames.append((now.choices.actions, values - values.mean(), now.action))

    def prepare(self, axes: Axes) -> None:
        widest = 1.05 * max(np.abs(values).max() for _, values, _ in self._frames) or 1.0
        axes.set(xlim=(-widest, widest), title="action values")
        axes.set_xticks([0], ["mean"])
        axes.axvline(0, c="0.85", lw=1)
        _name_rows(axes, self._names)

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        actions, values, chosen = self._frames[frame]
        colours = [_CHOSEN if action == chosen else _OTHER for action in actions]
        yield axes.hlines(actions, 0, values, colours, lw=_thickness(axes, len(self._names)))


class ActionFields(Panel):
    """A continuous action: where each of its fields stands between its bounds."""

    def __init__(self, fields: Sequence[pm.Field]) -> None:
        self._fields = fields
        self._shares: list[pm.Array] = []

    def record(self, now: Now) -> None:
        low, high = pm.bounds(self._fields)
        self._shares.append((now.action - low) / np.where(high > low, high - low, 1))

    def prepare(self, axes: Axes) -> None:
        axes.set(xlim=(-0.08, 1.08), title="action")
        axes.set_xticks([0, 1], ["low", "high"])
        axes.hlines(range(len(self._fields)), 0, 1, _OTHER)
        _name_rows(axes, [field.name for field in self._fields])

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        yield from axes.plot(self._shares[frame], range(len(self._fields)), "o", c=_CHOSEN)


class Traces(Panel):
    """Each field of the context over time, on a scale of its own, with its value now."""

    def __init__(self, fields: Sequence[pm.Field]) -> None:
        self._names = [field.name for field in fields[:_MOST_TRACES]]
        self._values: list[pm.Array] = []

    def record(self, now: Now) -> None:
        self._values.append(now.step.after.scene.context[: len(self._names)])

    def prepare(self, axes: Axes) -> None:
        values = np.array(self._values)
        middle, span = (values.min(axis=0) + values.max(axis=0)) / 2, np.ptp(values, axis=0)
        rows = np.arange(len(self._names))
        self._heights = rows - 0.8 * (values - middle) / np.where(span > 0, span, 1)
        axes.plot(np.arange(1, len(values) + 1), self._heights, c=_OTHER, lw=1.2)
        axes.set(xlim=(0, 1.25 * len(values) + 1), xlabel="step")
        _name_rows(axes, self._names)

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        heights, edge = self._heights[frame], axes.get_yaxis_transform()
        yield from axes.plot(np.full(len(heights), frame + 1), heights, "o", c=_CHOSEN, ms=4)
        for row, value in enumerate(self._values[frame]):
            yield axes.text(0.99, row, f"{value:.3g}", ha="right", va="center", transform=edge)
