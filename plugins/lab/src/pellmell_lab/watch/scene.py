"""The objects in space, drawn in layers."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

import pellmell as pm
from pellmell_lab.watch.layer import Layer
from pellmell_lab.watch.panel import Now, Panel
from pellmell_lab.watch.plans import Plans

COLOURS = "RdBu"
_MARKERS = "soD^vP<>Xh"
_MARGIN = 0.07
_REACH = 100  # without bounds, the origin is shown if it is within so many widths of the objects
_GOOD_SHARE = 1 / 3  # of the most reward that any object was given


def _mark(marker: str, label: str, colour: str = "0.2") -> Line2D:
    return Line2D([], [], marker=marker, ls="", mfc="w", mec=colour, label=label)


class Links(Layer):
    """A line from each object to where it was."""

    def record(self, now: Now) -> None:
        step, paired = now.step, now.step.successor >= 0
        ends = step.before.scene.objects[paired], step.after.scene.objects[step.successor[paired]]
        self.places.append(self.placed(np.stack(ends, axis=1)))

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        yield axes.add_collection(LineCollection(list(self.places[frame]), colors="0.5"), False)

    def key(self) -> list[Line2D]:
        return [Line2D([], [], c="0.5", label="link")]


class Objects(Layer):
    """A marker for each kind, coloured by how much the object favours the next action."""

    def __init__(self, schema: pm.Schema) -> None:
        super().__init__(schema)
        self._kinds: list[pm.Array] = []
        self._parts: list[pm.Array] = []

    def record(self, now: Now) -> None:
        objects, q = now.step.after.scene.objects, now.policy.belief.shares(now.choices)[:-1]
        self.places.append(self.placed(objects))
        self._kinds.append(objects[:, self.schema.columns("kind")].sum(axis=1).astype(int))
        self._parts.append((q[:, now.chosen] - q.mean(axis=1))[: len(objects)])

    def prepare(self, axes: Axes) -> None:
        parts = np.abs(np.concatenate(self._parts))
        self._strongest = float(np.quantile(parts, 0.98) or parts.max()) if parts.any() else 1.0

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        shapes = self._kinds[frame] % len(_MARKERS)
        for shape in np.unique(shapes):
            x, y = self.places[frame][shapes == shape].T
            parts = self._parts[frame][shapes == shape]
            dots = axes.scatter(x, y, 70, parts, marker=_MARKERS[shape], cmap=COLOURS, ec="0.2")
            dots.set_clim(-self._strongest, self._strongest)
            yield dots

    def key(self) -> list[Line2D]:
        return [
            _mark(
                _MARKERS[kind % len(_MARKERS)],
                field.labels[kind - int(field.low)] if field.labels else f"{field.name} {kind}",
            )
            for field in self.schema.objects
            if field.role == "kind"
            for kind in np.unique(np.concatenate(self._kinds))[: len(_MARKERS)].tolist()
        ]


class Earners(Layer):
    """A ring round each object that got a good share of the reward. A pooled one has none."""

    def record(self, now: Now) -> None:
        step, attributor = now.step, now.policy.parts.attributor
        latest, paired = self.placed(step.before.scene.objects), step.successor >= 0
        latest[paired] = self.placed(step.after.scene.objects)[step.successor[paired]]
        given = np.zeros(len(latest) + 1)
        if "per-object" in attributor.offers:
            given = np.abs(attributor.attribute(step, now.policy.belief).earned())
        self.places.append(latest[given[:-1] > _GOOD_SHARE * given.max()])

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        x, y = self.places[frame].T
        yield axes.scatter(x, y, s=320, c="none", edgecolors="orange", lw=2)

    def key(self) -> list[Line2D]:
        return [_mark("o", "got the reward", "orange")] if any(map(len, self.places)) else []


class OwnObject(Layer):
    """A ring round the object that the agent takes for itself."""

    def record(self, now: Now) -> None:
        scene = now.step.after.scene
        row = now.policy.parts.parameterization.own_row(scene)
        self.places.append(self.placed(scene.objects[[] if row is None else [row]]))

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        x, y = self.places[frame].T
        yield axes.scatter(x, y, s=420, c="none", edgecolors="lime", lw=1.5)

    def key(self) -> list[Line2D]:
        return [_mark("o", "the agent", "lime")] if any(map(len, self.places)) else []


# From the back to the front.
LAYERS: Sequence[type[Layer]] = (Plans, Links, Objects, Earners, OwnObject)


class ScenePanel(Panel):
    """The cross is the origin, which is the agent where positions are relative to it."""

    def __init__(self, schema: pm.Schema) -> None:
        self.layers = [layer(schema) for layer in LAYERS]
        self._fields = [schema.objects[column] for column in self.layers[0].columns]

    def record(self, now: Now) -> None:
        for layer in self.layers:
            layer.record(now)

    def prepare(self, axes: Axes) -> None:
        places = [one.reshape(-1, 2) for layer in self.layers for one in layer.places]
        x, y = np.concatenate(places).T
        across, up = self._fields[0], self._fields[-1]
        axes.set(xlim=_limits(x, across), ylim=_limits(y, up), xlabel=across.name)
        axes.set(ylabel=up.name) if len(self._fields) == 2 else axes.set(yticks=[])
        axes.plot(0, 0, "+", c="0.3", ms=12)
        for layer in self.layers:
            layer.prepare(axes)

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        for layer in self.layers:
            yield from layer.draw(axes, frame)

    def key(self) -> list[Line2D]:
        return [_mark("+", "origin"), *(entry for layer in self.layers for entry in layer.key())]


def _limits(values: pm.Array, field: pm.Field) -> tuple[float, float]:
    """Room for the values and the origin, unless that is far outside the field, as on a map."""
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    reach = 2 * field.span if field.bounded else _REACH * max(high - low, 1.0)
    if max(low, -high) <= reach:
        low, high = min(low, 0.0), max(high, 0.0)
    margin = _MARGIN * (high - low) or 1.0
    return low - margin, high + margin
