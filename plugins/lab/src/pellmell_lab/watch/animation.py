"""A GIF of an agent at work: its objects, their links, the reward and each object's part."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

import pellmell as pm
from pellmell_lab.runs.scoring import episode_seeds

MAX_FRAMES = 1_000
_MARKERS = "soD^vP<>Xh"
_COLOURS = "RdBu"


class Frame(NamedTuple):
    """A scene, the step that led to it, and the action that the agent takes next."""

    objects: pm.Array
    links: pm.Array  # (pairs, 2, fields): each object before and now
    earners: pm.Array  # the objects that got the reward, where they are now or were last seen
    reward: float
    parts: pm.Array  # per object, how much more it values the action than its mean action
    values: pm.Array
    best: int


def frames(agent: pm.Agent, environment: pm.Environment, count: int, seed: int) -> Iterator[Frame]:
    policy, seeds, ended = agent.frozen(), episode_seeds(seed, "episodes"), True
    for _ in range(count):
        if ended:
            policy.begin(environment.reset(seeds()))
        outcome = environment.step(policy.act())
        policy.observe(*outcome)
        ended = outcome[2] or outcome[3]
        assert policy.trace is not None
        step = policy.trace.step
        old, new, paired = step.before.scene.objects, step.after.scene.objects, step.successor >= 0
        now = old.copy()
        now[paired] = new[step.successor[paired]]
        choices = policy.belief.choices(step.after)
        q, values = policy.belief.shares(choices)[:-1], choices.values
        best = int(values.argmax())
        if agent.schema.action_count and not ended:
            best = choices.actions.tolist().index(policy.act())
        links = np.stack([old[paired], now[paired]], axis=1)
        earners = now[_earners(policy, step)]
        yield Frame(new, links, earners, step.reward, q[:, best] - q.mean(axis=1), values, best)


def _earners(policy: pm.Agent, step: pm.Step) -> pm.Array:
    """The old objects given a good share of the reward. A pooled reward is everyone's."""
    attributor = policy.parts.attributor
    if "per-object" not in attributor.offers:
        return np.zeros(0, np.int64)
    lessons = attributor.attribute(step, policy.belief)
    given = np.abs(lessons.earned())
    return np.flatnonzero(given[:-1] > given.max() / 3)


def animate(
    agent: pm.Agent,
    environment: pm.Environment,
    path: str | os.PathLike[str],
    count: int,
    seed: int,
) -> None:
    if not 1 <= count <= MAX_FRAMES:
        raise pm.PellmellError(f"steps must be from 1 to {MAX_FRAMES:,}, not {count:,}")
    if "positions" not in agent.schema.offers:
        raise pm.PellmellError("this task's objects have no positions to draw: try a .png")
    with rc_context({"text.parse_math": False, "font.size": 9}):
        recorded = list(frames(agent, environment, count, seed))
        painter = _Painter(agent.schema, recorded)
        first, *rest = [painter.paint(*numbered) for numbered in enumerate(recorded, 1)]
    with pm.atomic_write(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=350, loop=0)


class _Painter:
    def __init__(self, schema: pm.Schema, recorded: list[Frame]) -> None:
        self.schema, self.columns = schema, schema.columns("position")[:2]
        seen = self._places(np.concatenate([frame.objects for frame in recorded]))
        seen = seen if len(seen) else np.zeros((1, 2))
        margin = 0.07 * np.ptp(seen, axis=0) + (np.ptp(seen, axis=0) == 0)
        self.limits = np.column_stack([seen.min(axis=0) - margin, seen.max(axis=0) + margin])
        parts = np.abs(np.concatenate([frame.parts for frame in recorded]))
        self.strongest = float(np.quantile(parts, 0.98)) if parts.any() else 1.0
        self.widest = max(np.ptp(frame.values) for frame in recorded) or 1.0
        self.figure = Figure(figsize=(6.4, 4.2), dpi=90)
        self.canvas = FigureCanvasAgg(self.figure)
        self.scene = self.figure.add_axes((0.09, 0.11, 0.54, 0.81))
        self.bars = self.figure.add_axes((0.73, 0.66, 0.24, 0.26))
        self._key()

    def _places(self, objects: pm.Array) -> pm.Array:
        places = objects[..., self.columns]
        return places if len(self.columns) == 2 else np.concatenate([places, 0 * places], axis=-1)

    def _kinds(self, objects: pm.Array) -> pm.Array:
        kinds: pm.Array = objects[:, self.schema.columns("kind")].sum(axis=1).astype(int)
        return kinds

    def _key(self) -> None:
        def mark(marker: str, label: str, colour: str = "0.2") -> Line2D:
            return Line2D([], [], marker=marker, ls="", mfc="w", mec=colour, label=label)

        handles = [
            mark(_MARKERS[(int(field.low) + k) % len(_MARKERS)], name)
            for field in self.schema.objects
            if field.role == "kind"
            for k, name in enumerate(field.labels or map(str, range(int(field.low), 99)))
            if k < min(field.levels, len(_MARKERS))
        ]
        handles += [Line2D([], [], c="0.5", label="link"), mark("o", "got the reward", "orange")]
        self.figure.legend(
            handles=handles, loc="center", bbox_to_anchor=(0.83, 0.4), frameon=False,
            ncols=1 + (len(handles) > 6), columnspacing=0.2, handletextpad=0.3, handlelength=1.2,
        )  # fmt: skip
        scale = self.figure.add_axes((0.70, 0.13, 0.27, 0.03))
        scale.imshow([np.linspace(0, 1, 16)], cmap=_COLOURS, aspect="auto")
        scale.set_xticks([1.5, 14], ["against", "for"])
        scale.set_yticks([])
        scale.set_title("its part in the action", fontsize=9)

    def paint(self, number: int, frame: Frame) -> Image.Image:
        self._objects(self.scene, frame)
        self.scene.set_title(f"step {number}, reward {frame.reward:+.3g}")
        self.bars.clear()
        colours = ["tab:blue" if k == frame.best else "0.75" for k in range(len(frame.values))]
        self.bars.bar(range(len(colours)), frame.values - frame.values.mean(), color=colours)
        self.bars.set(ylim=(-self.widest, self.widest), yticks=[0], title="action values")
        self.bars.set_yticklabels(["mean"])
        self.bars.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        self.canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(self.canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
        return Image.fromarray(pixels).quantize(48, Image.Quantize.FASTOCTREE)

    def _objects(self, axes: Axes, frame: Frame) -> None:
        axes.clear()
        names = [self.schema.objects[column].name for column in self.columns] + [""]
        axes.set(xlim=self.limits[0], ylim=self.limits[1], xlabel=names[0], ylabel=names[1])
        axes.plot(0, 0, "+", c="0.3", ms=12, scalex=False, scaley=False)
        axes.add_collection(LineCollection(list(self._places(frame.links)), colors="0.5", zorder=1))
        places, kinds = self._places(frame.objects), self._kinds(frame.objects)
        for kind in np.unique(kinds):
            x, y = places[kinds == kind].T
            axes.scatter(
                x, y, s=70, c=frame.parts[kinds == kind],
                marker=_MARKERS[kind % len(_MARKERS)], edgecolors="0.2",
                cmap=_COLOURS, vmin=-self.strongest, vmax=self.strongest,
            )  # fmt: skip
        x, y = self._places(frame.earners).T
        axes.scatter(x, y, s=320, c="none", edgecolors="orange", lw=2)
