"""The motion fields follow from any matcher's pairs."""

import numpy as np
import pytest

import pellmell as pm
from pellmell.testing._standins import Blank, Nearest, Plane

REGISTRY = pm.Registry().add("nearest", Nearest).add("plane", Plane).add("blank", Blank)
NAMES = {"matcher": "nearest", "parameterization": "plane", "filter": "blank"}
NAMES |= {"attributor": "pooled", "fusion": "sum", "explorer": "random"}
X = pm.Field("x", -500, 500, "position", integer=True)


def follow(places, field, context=(), own=None):
    """One object's value of a motion field after each of its moves."""
    spec = {kind: {"name": name} for kind, name in NAMES.items()}
    agent = pm.Agent(pm.Schema([X], context, actions=1), spec, registry=REGISTRY)
    column = getattr(pm.MotionColumns.of(agent.parts.parameterization.schema), field)
    scenes = [pm.Scene([[x]], [own[t]] if own else None) for t, x in enumerate(places)]
    agent.begin(scenes[0])
    values = []
    for scene in scenes[1:]:
        agent.observe(scene, 0.0, action=0)
        values.append(agent.trace.step.after.scene.objects[0, column])
    return values


def test_a_fast_move_reads_as_what_it_is():
    assert follow([0, 8, 16, 4], "heading") == [8, 8, -12]
    assert follow([0, 8, 16, 4], "velocity") == pytest.approx([8, 8, 4 / 3])
    assert follow([0, 8, 16, 4], "age") == [1, 2, 3]


def test_a_heading_outlasts_a_short_pause():
    places = [0, 0, 1, *[1] * 7]
    assert follow(places, "still") == [6, 0, 1, 2, 3, 4, 5, 6, 6]
    assert follow(places, "heading") == [0, 1, 1, 1, 1, 1, 1, 0, 0]
    assert follow(places, "move") == [0, 1, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("relative", [True, False])
def test_a_standing_object_stands_however_the_agent_moves(relative):
    own = list(range(12))
    places = 50 - relative * np.array(own)
    assert follow(places, "still", [pm.Field("own.x", 0, 99, "position")], own)[-1] > 0
