"""The preset `bayes` as a whole."""

import copy
import io
import itertools

import numpy as np
import pytest
from scipy import linalg

import pellmell as pm
from pellmell_bayes.filters.fitted import algebra, refit

FREE = pm.Schema(context=[pm.Field("x")], actions=2)


def small(schema=FREE, discount=0.5, **options):
    layer = {"discount": discount, "parameterization": {"features": 24}, "filter": options}
    return pm.Agent(schema, pm.load_spec("bayes", layer))


def wander(agent, steps, unit=1.0, offset=0.0, seed=0):
    """Action 1 pays where x is high, and action 0 elsewhere. Returns the actions taken."""
    places, actions = np.random.default_rng(seed).normal(size=steps + 1), []
    agent.begin(pm.Scene((), [offset + unit * places[0]]))
    for place, following in itertools.pairwise(places):
        actions.append(agent.act())
        agent.observe(pm.Scene((), [offset + unit * following]), float(actions[-1] == (place > 0)))
    return actions


def values_at(agent, x):
    agent.begin(pm.Scene((), [x]))
    return agent.values()


@pytest.mark.parametrize(("unit", "offset"), [(1e-4, 0.0), (1e3, 1e6)])
def test_a_field_needs_no_bounds_and_its_units_do_not_matter(unit, offset):
    plain, other = small(), small()
    assert wander(plain, 600) == wander(other, 600, unit, offset)
    assert [values_at(other, offset + unit * x).argmax() for x in (-1, 1)] == [0, 1]


def test_a_filter_that_cannot_measure_the_scale_asks_for_bounds():
    with pytest.raises(pm.PellmellError, match="'fitted'"):
        pm.Agent(FREE, pm.load_spec("bayes", {"filter": {"name": "kalman"}}))


@pytest.mark.parametrize("memory", [50_000, 200])
def test_advantage_learning_does_not_lower_the_values_shown(memory):
    """Action 1 always pays 1, so at a discount of a half the values are 1 and 2."""
    agent = small(memory=memory, interval=20)
    agent.begin(scene := pm.Scene((), [0.0]))
    for _ in range(1500):
        agent.observe(scene, float(agent.act()))
    assert agent.values() == pytest.approx([1, 2], abs=0.2)  # with its gap, the first is -1.3


def test_episodes_of_one_step_do_not_cap_the_values_at_one_reward():
    agent, scene = small(discount=0.8), pm.Scene((), [0.0])
    for step in range(800):
        agent.begin(scene)
        agent.observe(scene, 1.0, action=step % 2)
    assert agent.values() == pytest.approx([5, 5], abs=0.1)


def test_a_refit_in_progress_survives_a_checkpoint_and_a_copy(monkeypatch):
    monkeypatch.setattr(refit, "_STEP_WORK", 1_000_000)
    agent = small()
    wander(agent, 205)
    assert agent.state()["filter"]["refit_work"] > 0
    agent.save(file := io.BytesIO())
    agents = [agent, pm.load(file), copy.deepcopy(agent)]
    before = agent.parts.filter.mean
    for each in agents:
        wander(each, 60, seed=1)
    assert not np.array_equal(agent.parts.filter.mean, before)
    assert all(np.array_equal(each.parts.filter.mean, agent.parts.filter.mean) for each in agents)


def test_the_factor_in_slices_is_choleskys():
    root = np.random.default_rng(0).normal(size=(150, 200))
    lower = algebra.finish(algebra.factor(root @ root.T))
    assert lower == pytest.approx(linalg.cholesky(root @ root.T, lower=True))


@pytest.mark.parametrize(
    ("given", "limit", "can_end", "discount"),
    [
        ("auto", 30, True, 0.9),  # a third of 30 steps is a horizon of 10
        ("auto", 30, False, 0.99),
        ("auto", 5, True, 0.99),
        (0.5, 30, True, 0.5),
    ],
)
def test_a_short_time_limit_shortens_the_horizon(given, limit, can_end, discount):
    layer = {"discount": given, "parameterization": {"features": 4}}
    schema = pm.Schema(context=[pm.Field("time")], actions=2)
    agent = pm.Agent(schema, pm.load_spec("bayes", layer))
    for length in [2, *[limit] * (120 // limit)]:
        agent.begin(pm.Scene(context=[0]))
        for time in range(1, length + 1):
            ends = can_end and time == length == 2
            agent.observe(pm.Scene(context=[time]), agent.act(), ends, time == length)
    agent.save(file := io.BytesIO())
    assert agent.discount == pm.load(file).discount == pytest.approx(discount)
