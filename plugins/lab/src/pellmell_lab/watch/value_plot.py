"""The values of a task whose state is one or two numbers, and their spread."""

import itertools
import os
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

import pellmell as pm
from pellmell_lab.outputs import picture_format


def plot_values(agent: pm.Agent, path: str | os.PathLike[str]) -> None:
    """Where there are objects, each point is a scene with a single one."""
    schema, format = agent.schema, picture_format(path)
    fields = (*schema.objects, *schema.context)
    if not 1 <= len(fields) <= 2:
        raise pm.PellmellError(
            f"values can be drawn for 1 or 2 fields; this task has {len(fields)}"
        )
    points = 200 if len(fields) == 1 else 50
    ticks = [_ticks(field, points) for field in fields]
    layers = _layers(agent.frozen(), np.array(list(itertools.product(*ticks))))
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(4 * (len(layers) if len(fields) == 2 else 2), 3.4))
        figure.set_layout_engine("constrained")
        (_lines if len(fields) == 1 else _maps)(figure, fields, ticks, layers)
        with pm.atomic_write(path) as file:
            figure.savefig(file, format=format, dpi=100)


def _ticks(field: pm.Field, points: int) -> pm.Array:
    even = np.linspace(field.low, field.high, points)
    return np.unique(even.round()) if field.integer else even


def _layers(policy: pm.Agent, states: pm.Array) -> dict[str, pm.Array]:
    width, rows = len(policy.schema.objects), []
    has_spread = "spread" in policy.parts.filter.offers
    for state in states:
        policy.begin(pm.Scene([state[:width]] if width else (), state[width:]))
        values = policy.values()
        best = values.argmax()
        spread = [policy.spread()[best]] if has_spread else []
        rows.append([values[best], np.ravel(policy.actions()[best])[0], *spread])
    return dict(zip(("value", "best action", "spread"), np.array(rows).T, strict=False))


def _lines(
    figure: Figure, fields: Sequence[pm.Field], ticks: list[pm.Array], layers: dict[str, pm.Array]
) -> None:
    left, right = figure.subplots(1, 2)
    value, spread = layers["value"], layers.get("spread")
    left.plot(ticks[0], value)
    if spread is not None:
        left.fill_between(ticks[0], value - spread, value + spread, alpha=0.25)
    left.set(xlabel=fields[0].name, title="value" if spread is None else "value ± spread")
    right.plot(ticks[0], layers["best action"], drawstyle="steps-mid")
    right.set(xlabel=fields[0].name, title="best action")


def _maps(
    figure: Figure, fields: Sequence[pm.Field], ticks: list[pm.Array], layers: dict[str, pm.Array]
) -> None:
    for axes, (name, layer) in zip(figure.subplots(1, len(layers)), layers.items(), strict=True):
        figure.colorbar(axes.pcolormesh(*ticks, layer.reshape(len(ticks[0]), -1).T))
        axes.set(xlabel=fields[0].name, ylabel=fields[1].name, title=name)
