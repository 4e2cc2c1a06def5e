"""Pictures of a saved agent."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import pellmell as pm
from pellmell_lab.watch.animation import Caption, moments
from pellmell_lab.watch.scene import _limits

BRIEF = "--set evaluation.episodes=0 --baselines none --jobs 1"


@pytest.mark.parametrize(
    ("task", "usual"),
    [
        ("maze-paper", "watch.gif"),
        ("acrobot", "watch.gif"),  # six fields and no objects
        ("mountaincar", "values.png"),
        ("wet-chicken-bayes", "values.png"),  # a continuous action
    ],
)
def test_any_task_gives_a_gif_and_a_plot_of_its_values(cli, task, usual):
    cli(f"run {task} --steps 60 {BRIEF} --out run")
    cli("watch run --steps 3")
    cli(f"watch run --steps 3 --out {'values.png' if usual == 'watch.gif' else 'watch.gif'}")
    assert Image.open("watch.gif").n_frames == 3
    assert Image.open("values.png").width > 400


def test_the_origin_is_in_the_picture_unless_the_field_lies_far_from_it():
    assert _limits(np.array([5.0, 10.0]), pm.Field("x", 1, 10)) == pytest.approx((-0.7, 10.7))
    assert _limits(np.array([5.0]), pm.Field("x"))[0] < 0
    assert _limits(np.array([5e5, 5e5 + 9]), pm.Field("easting"))[0] > 4e5


def test_a_frame_names_the_action_that_the_agent_then_takes():
    maze = pm.make_environment("maze")
    caption, agent = Caption(maze.action_names), pm.Agent(maze.schema, "parallel-q")
    first, second = itertools.islice(moments(agent, maze, 0), 2)
    caption.record(first)
    [text] = caption.draw(Figure().add_subplot(), 0)
    assert text.get_text().endswith(f"next: {maze.action_names[second.step.action]}")
