"""No part takes a masked action or bootstraps on one."""

import numpy as np
import pytest

import pellmell as pm

REGISTRY = pm.Registry()
SCHEMA = pm.Schema([pm.Field("x", 0, 2, "position", True)], actions=3, reward=(-1, 10))
LEARNERS = {
    "default": {},
    "parallel-q": {},
    "planner": {},
    "parallel-kalman": {},
    "bayes": {"parameterization": {"features": 32}, "filter": {"optimism": 0.0, "gap": 0.0}},
    "reward-filter": {"parameterization": {"width": 0.3, "sparsity": 0.5}},
}


def scene(x, mask=None):
    return pm.Scene([[x]], mask=mask)


def explorers(learner):
    spread = learner in ("bayes", "reward-filter", "parallel-kalman")
    return ["epsilon", "random", *["thompson", "optimistic"] * spread]


@pytest.mark.parametrize(
    ("learner", "explorer"), [(name, one) for name in LEARNERS for one in explorers(name)]
)
def test_no_masked_action_is_taken(learner, explorer):
    options = {"epsilon": {"epsilon": 0.5, "hold": 20}, "thompson": {"warmup": 20}}
    layer = {"explorer": {"name": explorer, **options.get(explorer, {})}}
    agent = pm.Agent(SCHEMA, pm.load_spec(learner, LEARNERS[learner], layer), registry=REGISTRY)
    rng, mask = np.random.default_rng(0), [False, True, True]
    agent.begin(scene(0, mask))
    for step in range(120):
        agent = agent.frozen() if step == 80 else agent
        assert mask[agent.act()]
        assert np.isfinite(agent.values()).tolist() == mask
        assert agent.explain().sum(axis=0) == pytest.approx(agent.values())
        mask = rng.permutation([True, rng.random() < 0.5, False]).tolist()
        agent.observe(scene(rng.integers(3), mask), rng.random())


@pytest.mark.parametrize("learner", ["default", "parallel-q", "planner", "bayes"])
def test_a_masked_action_is_no_part_of_the_future(learner):
    """Every legal action at 1 costs 1. The masked one has never been tried, and would cost 0."""
    agent = pm.Agent(SCHEMA, pm.load_spec(learner, LEARNERS[learner], {"discount": 0.8}))
    for episode in range(300):
        agent.begin(scene(0))
        agent.observe(scene(1, [True, True, False]), 0.0, action=episode % 3)
        agent.observe(scene(2), -1.0, terminated=True, action=episode % 2)
    agent.begin(scene(0))
    assert agent.values() == pytest.approx([-0.8] * 3, abs=0.1)


def started(mask):
    agent = pm.Agent(SCHEMA, "parallel-q", registry=REGISTRY)
    agent.begin(scene(0, mask))
    return agent


@pytest.mark.parametrize("mask", [[1, 0], [0, 2, 1], [[1, 0, 1]], "101", [0, 0, 0]])
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(pm.PellmellError, match="mask"):
        started(mask)


def test_a_mask_may_allow_nothing_only_at_the_end():
    agent = started([1, 0, 1])
    with pytest.raises(pm.PellmellError, match="action 1 is masked"):
        agent.observe(scene(1), 0.0, action=1)
    with pytest.raises(pm.PellmellError, match="has not ended"):
        agent.observe(scene(1, [0, 0, 0]), 0.0, action=0)
    agent.observe(scene(1, [0, 0, 0]), 1.0, truncated=True, action=0)
    assert agent.steps == 1
