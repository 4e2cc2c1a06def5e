import numpy as np
import pytest

import pellmell as pm
from pellmell_learner.td import replay

SCHEMA = pm.Schema(context=[pm.Field("state", 0, 9, integer=True)], actions=2)


def learner(schema=SCHEMA, parameterization="table", **options):
    spec = {
        "discount": 0.9,
        "matcher": {"name": "none"},
        "parameterization": {"name": parameterization},
        "filter": {"name": "td", "step_size": 1.0, **options},
    }
    return pm.Agent(schema, spec)


def q(agent, state):
    policy = agent.frozen()
    policy.begin(pm.Scene((), [state]))
    return policy.values().tolist()


def walk(agent, states, reward, actions=(0,) * 9, terminated=True, truncated=False):
    """The reward and the end come with the last step."""
    agent.begin(pm.Scene((), [states[0]]))
    for state, action in zip(states[1:-1], actions, strict=False):
        agent.observe(pm.Scene((), [state]), 0.0, action=action)
    last = actions[len(states) - 2]
    agent.observe(pm.Scene((), [states[-1]]), reward, terminated, truncated, action=last)


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"), [(False, True, 5.5), (True, False, 1), (True, True, 1)]
)
def test_only_termination_drops_the_next_value(terminated, truncated, value):
    agent = learner()
    walk(agent, [1, 2], 5.0)
    walk(agent, [0, 1], 1.0, terminated=terminated, truncated=truncated)
    assert q(agent, 0) == [value, 0]


def test_a_lambda_return_decays_along_its_own_episode_alone():
    agent = learner(step_size=0.5, trace=0.5)
    walk(agent, [8, 9], 0.0, terminated=False, truncated=True)
    walk(agent, [0, 1, 2, 3], 1.0)
    # From the end, G = 1, then 0.9 (Q + G) / 2 of the step after; each Q moves halfway to its G.
    returns = [0, 0.9 * (0.3375 + 0.675) / 2, 0.9 * (0.5 + 1) / 2, 1]
    assert [2 * q(agent, state)[0] for state in (8, 0, 1, 2)] == pytest.approx(returns)


def test_a_trace_stops_at_an_action_that_was_not_greedy():
    agent = learner(trace=1.0)
    walk(agent, [1, 2], 1.0)
    walk(agent, [0, 1, 2], 0.5, actions=(0, 1))
    assert q(agent, 0)[0] == pytest.approx(0.9)


def test_sarsa_follows_the_action_taken():
    agent = learner(bootstrap="taken")
    walk(agent, [1, 2], 1.0)
    walk(agent, [1, 2], -2.0, actions=(1,))
    walk(agent, [0, 1, 2], -2.0, actions=(0, 1))
    assert q(agent, 0)[0] == pytest.approx(-1.8)


def test_replay_carries_a_reward_back():
    agent = learner(replays=64)
    walk(agent, [0, 1, 2, 3], 1.0)
    assert q(agent, 0)[0] == pytest.approx(0.81)


def test_replay_memory_is_bounded():
    agent = learner(replays=1, memory=100)
    for _ in range(700):
        walk(agent, range(9), 1.0)
    assert len(agent.state()["filter"]["records"]) == 100
    assert len(agent.parts.filter.trainer.replay.buffer.records) < 5000
    assert len(agent.frozen().state()["filter"]["records"]) == 0


@pytest.mark.parametrize("reward", [1e-6, 1e6])
def test_a_step_over_tiles_removes_exactly_its_share_of_the_error(reward):
    agent = learner(parameterization="tiles", step_size=0.25)
    walk(agent, [4, 5], reward)
    assert q(agent, 4)[0] == pytest.approx(0.25 * reward)


@pytest.mark.parametrize(("bootstrap", "value"), [("own", 0.5), ("fused", 0)])
def test_an_object_bootstraps_on_its_own_best_action_or_the_scenes(bootstrap, value):
    schema = pm.Schema([pm.Field("x", 0, 9, "position", integer=True)], actions=2)
    agent = pm.Agent(schema, {"extends": "parallel-q", "filter": {"bootstrap": bootstrap}})
    table = agent.parts.filter.mean.reshape(-1, 2)
    table[1], table[8] = (1, 0), (0, 3)
    agent.begin(pm.Scene([[0], [9]]))
    agent.observe(pm.Scene([[1], [8]]), np.zeros(2), action=0)
    assert table[0, 0] == value


def test_a_gap_widens_the_weights_but_not_the_values_that_are_shown():
    """The worse action's weight settles at 3 - (3 - 1) / (1 - gap)."""
    agent = learner(gap=0.5)
    for _ in range(40):
        walk(agent, [0, 1], 3.0)
        walk(agent, [0, 1], 1.0, actions=(1,))
    assert agent.parts.filter.trainer.weights.sum(axis=0) == pytest.approx([3, -1])
    agent.begin(pm.Scene((), [0]))
    assert agent.values() == pytest.approx([3, 1])


@pytest.mark.parametrize(("recency", "share"), [(0.0, 0.25), (1.0, 0.5)])
def test_recency_sends_more_replays_to_the_newest_quarter(recency, share):
    agent = learner(replays=1)
    for _ in range(50):
        walk(agent, range(9), 0.0)
    drawn = replay.sample(agent.parts.filter.trainer.replay.buffer, 4000, 0, 0.0, recency)
    assert (drawn.min(), drawn.max()) == (0, 399)
    assert np.mean(drawn >= 300) == pytest.approx(share, abs=0.03)
