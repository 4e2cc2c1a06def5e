"""An agent's values: a map over two fields, or else a slice along each field."""

import itertools
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import pellmell as pm
from pellmell_lab.outputs import picture_format
from pellmell_lab.runs.details import FieldUse

_MAP_POINTS, _SLICE_POINTS = 50, 100
_MOST_SLICES, _ACROSS = 16, 4
_MOST_NAMED = 10


class _Best(NamedTuple):
    """At each of some states. Of a continuous action, its first field."""

    value: pm.Array
    action: pm.Array
    spread: pm.Array | None


def plot_values(
    agent: pm.Agent, path: str | os.PathLike[str], seen: Sequence[FieldUse], names: Sequence[str]
) -> None:
    """Where there are objects, each point is a scene with a single one."""
    schema, format = agent.schema, picture_format(path)
    if schema.frame or not (fields := (*schema.objects, *schema.context)):
        raise pm.PellmellError("this task has no fields to draw values over: try a .gif")
    ranges = [_range(*pair) for pair in itertools.zip_longest(fields, seen)]
    with rc_context({"text.parse_math": False}):
        draw = _maps if len(fields) == 2 else _slices
        figure = draw(agent.frozen(), ranges, names)
        with pm.atomic_write(path) as file:
            figure.savefig(file, format=format, dpi=100)


def _range(field: pm.Field, seen: FieldUse | None) -> pm.Field:
    """The field within its bounds or, where it has none, within what training met."""
    if field.bounded:
        return field
    if seen is None or not seen.seen:
        raise pm.PellmellError(f"{field.name!r} has no bounds to draw values between: try a .gif")
    low, high = max(field.low, seen.least), min(field.high, seen.most)
    return pm.Field(field.name, low, high if high > low else low + 1, field.role, field.integer)


def _ticks(field: pm.Field, points: int) -> pm.Array:
    even = np.linspace(field.low, field.high, points)
    return np.unique(even.round()) if field.integer else even


def _best(policy: pm.Agent, states: pm.Array) -> _Best:
    width, rows = len(policy.schema.objects), []
    has_spread = policy.parts.filter.traits & {"spread", "uncalibrated"} == {"spread"}
    for state in states:
        policy.begin(pm.Scene([state[:width]] if width else (), state[width:]))
        values = policy.values()
        best = values.argmax()
        spread = policy.spread()[best] if has_spread else 0.0
        rows.append([values[best], np.ravel(policy.actions()[best])[0], spread])
    value, action, spreads = np.array(rows).T
    return _Best(value, action, spreads if has_spread else None)


def _action_style(schema: pm.Schema) -> dict[str, Any]:
    """One colour for each of a few discrete actions, or else a scale."""
    if 0 < (count := schema.action_count) <= _MOST_NAMED:
        return {
            "cmap": ListedColormap(colormaps["tab10"](range(count))),
            "vmin": -0.5,
            "vmax": count - 0.5,
        }
    low, high = (
        (0, count - 1) if count else (schema.action_fields[0].low, schema.action_fields[0].high)
    )
    return {"cmap": "coolwarm", "vmin": low, "vmax": high}


def _action_key(
    figure: Figure, drawn: Any, axes: Any, schema: pm.Schema, names: Sequence[str]
) -> None:
    label = schema.action_fields[0].name if schema.action_fields else ""
    key = figure.colorbar(drawn, ax=axes, label=label)
    if 0 < len(names) <= _MOST_NAMED:
        key.set_ticks(range(len(names)), labels=names)


def _maps(policy: pm.Agent, fields: Sequence[pm.Field], names: Sequence[str]) -> Figure:
    across, up = (_ticks(field, _MAP_POINTS) for field in fields)
    best = _best(policy, np.array(list(itertools.product(across, up))))
    titled = zip(("value", "best action", "spread"), best, strict=True)
    layers = {title: layer for title, layer in titled if layer is not None}
    figure = Figure(figsize=(4 * len(layers), 3.4), layout="constrained")
    for axes, (title, layer) in zip(figure.subplots(1, len(layers)), layers.items(), strict=True):
        style = _action_style(policy.schema) if layer is best.action else {}
        drawn = axes.pcolormesh(across, up, layer.reshape(len(across), -1).T, **style)
        _action_key(figure, drawn, axes, policy.schema, names) if style else figure.colorbar(drawn)
        axes.set(xlabel=fields[0].name, ylabel=fields[1].name, title=title)
    return figure


def _slices(policy: pm.Agent, fields: Sequence[pm.Field], names: Sequence[str]) -> Figure:
    """Each field moves in turn, while the others stay in the middle of their ranges."""
    middle = [(ticks := _ticks(field, 3))[len(ticks) // 2] for field in fields]
    count, style = min(len(fields), _MOST_SLICES), _action_style(policy.schema)
    rows, columns = math.ceil(count / _ACROSS), min(count, _ACROSS)
    figure = Figure(figsize=(2.6 * columns + 2.4, 2.2 * rows + 0.8), layout="constrained")
    for index, field in enumerate(fields[:count]):
        ticks = _ticks(field, _SLICE_POINTS)
        states = np.tile(middle, (len(ticks), 1))
        states[:, index] = ticks
        best, axes = _best(policy, states), figure.add_subplot(rows, columns, index + 1)
        if best.spread is not None:
            axes.fill_between(
                ticks, best.value - best.spread, best.value + best.spread, color="0.9"
            )
        drawn = axes.scatter(ticks, best.value, s=12, c=best.action, **style)
        axes.set(xlabel=field.name)
    _action_key(figure, drawn, figure.axes[:], policy.schema, names)
    others = ", with the other fields at mid-range" * (len(fields) > 1)
    figure.suptitle(f"value and best action{others}")
    return figure
