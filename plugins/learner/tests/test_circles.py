"""A frozen policy leaves a loop that does not pay, and keeps to one that does."""

import numpy as np
import pytest

import pellmell as pm
from pellmell_learner import circles

SCHEMA = pm.Schema(context=[pm.Field("place", 0, 4, integer=True)], actions=3)
STAY, GOAL = 1, 4


def test_the_correction_is_the_shortfall_less_a_quarter_of_what_was_promised():
    # A value of 10 at a discount of 0.9 promises 1 a step.
    assert circles.correction(10, 0, 10, usual=0, discount=0.9) == pytest.approx(-0.75)
    assert circles.correction(10, 0.8, 10, usual=0, discount=0.9) == 0


def walk(agent, place, steps, blocked=None, rewarded=True):
    agent.begin(pm.Scene((), [place]))
    places = []
    for _ in range(steps):
        action = agent.act()
        place = place if (place, action) == blocked else int(np.clip(place + action - 1, 0, GOAL))
        reward = float(place == GOAL and action == STAY)
        agent.observe(pm.Scene((), [place]), reward if rewarded else None)
        places.append((place, action))
    return places


@pytest.fixture(scope="module")
def agent():
    agent = pm.Agent(SCHEMA, {"discount": 0.9, "parameterization": {"bits": 10}})
    for episode in range(300):
        walk(agent, episode % 5, 10)
    return agent


@pytest.mark.parametrize("rewarded", [True, False])
def test_what_should_stand_still_stays_still(agent, rewarded):
    assert set(walk(agent.frozen(), 0, 300, rewarded=rewarded)[4:]) == {(GOAL, STAY)}


@pytest.mark.parametrize("rewarded", [True, False])
def test_it_stops_pushing_at_a_door_that_has_been_shut(agent, rewarded):
    assert len(set(walk(agent.frozen(), 2, 40, blocked=(2, 2), rewarded=rewarded))) > 1
    stubborn = pm.Agent.from_state(agent.state() | {"agent": without_unsticking(agent)}).frozen()
    assert set(walk(stubborn, 2, 40, blocked=(2, 2), rewarded=rewarded)) == {(2, 2)}


def without_unsticking(agent):
    own = agent.state()["agent"]
    own["spec"]["explorer"]["unstick"] = False
    return own
