"""A GIF of a frozen agent at work."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import pellmell as pm
from pellmell_lab.runs.details import action_names
from pellmell_lab.runs.scoring import episode_seeds
from pellmell_lab.watch.gauges import ActionFields, ActionValues, Traces
from pellmell_lab.watch.panel import Now, Panel
from pellmell_lab.watch.picture import PicturePanel
from pellmell_lab.watch.scene import COLOURS, ScenePanel

MAX_FRAMES = 1_000
_MILLISECONDS, _FRAME_MILLISECONDS = 350, 70
# Places in the figure: left, bottom, width and height.
_MAIN, _MAIN_BESIDE_NAMES = (0.1, 0.11, 0.52, 0.81), (0.15, 0.11, 0.47, 0.81)
_ACTIONS, _SCALE = (0.77, 0.58, 0.2, 0.34), (0.7, 0.08, 0.27, 0.03)


class Caption(Panel):
    """The step, its reward and the action that comes next."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._texts: list[str] = []

    def record(self, now: Now) -> None:
        action = now.action
        name = (
            self._names[action]
            if isinstance(action, int)
            else ", ".join(f"{v:.2g}" for v in action)
        )
        then = "the end" if now.step.terminated or now.step.truncated else f"next: {name[:24]}"
        self._texts.append(f"step {len(self._texts) + 1}, reward {now.step.reward:+.3g}, {then}")

    def draw(self, axes: Axes, frame: int) -> Iterator[Artist]:
        yield axes.text(0, 1.025, self._texts[frame], transform=axes.transAxes, fontsize=10)


def moments(agent: pm.Agent, environment: pm.Environment, seed: int) -> Iterator[Now]:
    """Where an environment has several streams, those of the first."""
    policy = agent.frozen()
    loop = pm.Loop(policy, environment, episode_seeds(seed, "episodes"))
    while True:
        for episode in (episode for episode in loop.step() if episode.seat == 0):
            assert policy.trace is not None
            policy.values()  # takes the parts back from any other stream
            step = policy.trace.step
            choices = policy.belief.choices(step.after)
            chosen = int(choices.values.argmax())
            action = choices.action(chosen) if episode.ended else policy.act()
            if isinstance(action, int):
                chosen = choices.actions.tolist().index(action)
            yield Now(policy, episode.scene, step, choices, chosen, action)


def _lay_out(
    figure: Figure, agent: pm.Agent, environment: pm.Environment
) -> list[tuple[Panel, Axes]]:
    """The panels that suit a task, each with its axes."""
    seen, names = agent.parts.matcher.schema, action_names(environment)
    spatial = len(seen.columns("position", "attribute")) > 0
    main = figure.add_axes(_MAIN if spatial else _MAIN_BESIDE_NAMES)
    actions = ActionValues(names) if seen.action_count else ActionFields(seen.action_fields)
    scene: Panel = ScenePanel(seen) if spatial else Traces(seen.context)
    return [
        (PicturePanel(seen, environment) if agent.schema.frame and spatial else scene, main),
        (Caption(names), main),
        (actions, figure.add_axes(_ACTIONS)),
    ]


def _add_key(figure: Figure, scene: ScenePanel) -> None:
    entries = scene.key()
    spacing: dict[str, Any] = {"columnspacing": 0.3, "handletextpad": 0.3, "handlelength": 1.2}
    spacing["ncols"] = 1 + (len(entries) > 6)
    figure.legend(
        handles=entries, loc="center", bbox_to_anchor=(0.83, 0.35), frameon=False, **spacing
    )
    scale = figure.add_axes(_SCALE)
    scale.imshow([np.linspace(0, 1, 16)], cmap=COLOURS, aspect="auto")
    scale.set_xticks([1.5, 14], ["against", "for"])
    scale.set_yticks([])
    scale.set_title("its part in the action", fontsize=9)


def _paint(figure: Figure, panels: list[tuple[Panel, Axes]], count: int) -> Iterator[Image.Image]:
    """What never changes is drawn once, and each frame over a copy of that."""
    canvas: Any = FigureCanvasAgg(figure)
    for panel, axes in panels:
        panel.prepare(axes)
        axes.set_autoscale_on(False)
        if isinstance(panel, ScenePanel):
            _add_key(figure, panel)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for frame in range(count):
        canvas.restore_region(background)
        for panel, axes in panels:
            for artist in panel.draw(axes, frame):
                axes.draw_artist(artist)
                artist.remove()
        pixels = np.asarray(canvas.buffer_rgba())[..., :3]
        yield Image.fromarray(pixels).quantize(64, Image.Quantize.FASTOCTREE)


def animate(
    agent: pm.Agent,
    environment: pm.Environment,
    path: str | os.PathLike[str],
    count: int,
    seed: int,
) -> None:
    if not 1 <= count <= MAX_FRAMES:
        raise pm.PellmellError(f"steps must be from 1 to {MAX_FRAMES:,}, not {count:,}")
    with rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=(6.8, 4.2), dpi=90)
        panels = _lay_out(figure, agent, environment)
        for _, now in zip(range(count), moments(agent, environment, seed), strict=False):
            for panel, _axes in panels:
                panel.record(now)
        first, *rest = _paint(figure, panels, count)
    with pm.atomic_write(path) as file:
        timing = {
            "duration": _FRAME_MILLISECONDS if agent.schema.frame else _MILLISECONDS,
            "loop": 0,
        }
        first.save(file, "GIF", save_all=True, append_images=rest, optimize=False, **timing)
