"""`default` really learns, and from any matcher's pairs."""

import numpy as np
import pytest
from numba.core import event

import pellmell as pm


def test_default_learns_to_collect_food_and_avoid_hazards():
    forage = pm.make_environment("forage")
    rewards = pm.train(pm.Agent(forage.schema), forage, 20_000)
    assert rewards[15_000:].mean() > 0.07  # a random policy earns 0, and a search 0.23


@pytest.mark.parametrize("matcher", ["motion", "optimal", "greedy", "none"])
def test_only_pairs_tell_which_way_an_object_is_going(matcher):
    schema = pm.Schema([pm.Field("x", -9, 9, "position", integer=True)], actions=2)
    agent, rng = pm.Agent(schema, {"matcher": {"name": matcher}}), np.random.default_rng(0)
    right = []
    for way in rng.integers(2, size=1500):
        agent.begin(pm.Scene([[1 - 2 * way]]))
        agent.observe(pm.Scene([[0]]), 0.0, action=0)  # or it could note the way in its action
        right.append(agent.act() == way)
        agent.observe(pm.Scene(), float(right[-1]), terminated=True)
    assert (np.mean(right[-300:]) > 0.7) == (matcher != "none")


@pytest.mark.parametrize(
    "spec",
    [
        ("maze", "parallel-q"),
        ("maze", "planner"),
        ("forage", "default"),
        ("forage", "parallel-kalman"),
        ("mountain-car", "bayes"),
        ("wet-chicken", "reward-filter"),
    ],
    ids="-".join,
)
def test_nothing_is_compiled_once_an_agent_is_built(spec):
    environment = pm.make_environment(*spec)
    agent = pm.Agent(environment.schema, pm.load_spec(*spec))
    # Numba holds this lock to load a function from its cache, too.
    with event.install_recorder("numba:compiler_lock") as recorder:
        pm.train(agent, environment, 400)
        agent.explain()
    assert not recorder.buffer
