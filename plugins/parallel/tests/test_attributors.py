import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pellmell as pm

SCHEMA = pm.Schema([pm.Field("x", 0, 19, "position", integer=True)], actions=1)


def learner(attributor, **options):
    spec = {"extends": "parallel-q", "attributor": {"name": attributor, **options}}
    return pm.Agent(SCHEMA, spec | {"matcher": {"name": "optimal", "gate": 0.5}})


def show(agent, before, after, reward, terminated=False):
    """What each old object is given, in order of x, and then the scene's own row."""
    agent.begin(pm.Scene(np.reshape(before, (-1, 1))))
    agent.observe(pm.Scene(np.reshape(after, (-1, 1))), reward, terminated, action=0)
    lessons = agent.trace.lessons
    return np.append(lessons.reward, np.nan)[lessons.before]


def test_rank_gives_the_smallest_reward_to_the_pair_that_expects_least():
    agent = learner("rank")
    agent.parts.filter.mean[:3] = 4, -2, 0  # each expects q - q / 2
    assert show(agent, [0, 1, 2], [0, 1, 2], [0, 5, -1])[:3].tolist() == [5, -1, 0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(-5, 5)), min_size=1, max_size=5))
def test_rank_minimises_equation_21(pairs):
    (values, rewards), agent, xs = np.array(pairs, float).T, learner("rank"), range(len(pairs))
    agent.parts.filter.mean[: len(pairs)] = values
    best = min(np.abs(values / 2 - order).sum() for order in itertools.permutations(rewards))
    assert np.abs(values / 2 - show(agent, xs, xs, rewards)[:-1]).sum() == best


def test_rank_reports_the_rewards_it_has_no_pair_for():
    agent = learner("rank")
    assert show(agent, [0], [0], [1, -3, 0])[0] == -3
    assert agent.parts.attributor.counts == {"dropped_rewards": 1}


def test_rank_credits_a_vanished_object_only_if_asked():
    assert np.isnan(show(learner("rank"), [0], [], [1])[0])
    assert show(learner("rank", vanished=True), [0], [], [1])[0] == 1


@pytest.mark.parametrize("name", ["noisy-or", "regression"])
@pytest.mark.parametrize(("size", "usual"), [(1, 0), (-1000, 0), (0.001, 0), (5, -0.1)])
def test_the_cause_of_a_scalar_reward_is_found_at_any_scale(name, size, usual):
    agent, rng = learner(name), np.random.default_rng(0)
    for _ in range(600):
        xs = rng.choice(20, 4, replace=False)
        reward = usual + size * (7 in xs)
        assert show(agent, xs, xs, float(reward)).sum() == pytest.approx(reward)
    shares = show(agent, [3, 7, 9], [3, 7, 9], float(usual + size)) / size
    assert shares[:3] == pytest.approx([0, 1, 0], abs=0.1)


def test_the_culprit_of_an_ending_pays_for_the_others_future():
    agent, rng = learner("noisy-or"), np.random.default_rng(0)
    for _ in range(200):
        xs = rng.choice(20, 3, replace=False)
        show(agent, xs, xs, 0.0, terminated=7 in xs)
    agent.parts.filter.mean[:] = 0
    agent.parts.filter.mean[3] = 8
    assert show(agent, [3, 7], [3, 7], 0.0, True)[:2] == pytest.approx([4, -4], abs=0.01)


def test_rank_shares_the_loss_of_an_ending_that_no_object_caused():
    agent = learner("rank")
    for _ in range(5):
        show(agent, [], [], 0.0, terminated=True)
    agent.parts.filter.mean[3] = 8
    assert show(agent, [3, 7], [3, 7], 0.0, True)[:2] == pytest.approx([2, -2])
