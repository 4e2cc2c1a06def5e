"""The discount follows the episodes' length."""

import pytest

import pellmell as pm
from pellmell_learner.td.horizon import Horizon


@pytest.mark.parametrize(
    ("length", "endings", "discount"),
    [
        (40, "terminated", 0.9),  # a quarter of 40 steps is a horizon of 10
        (4, "terminated", 0.85),
        (1000, "terminated", 0.97),
        (1000, "truncated", 0.97),
        (200, "terminated truncated", 0.98),
        (1000, "terminated truncated", 0.99),
    ],
)
def test_by_hand(length, endings, discount):
    horizon = Horizon()
    for ending in endings.split():
        for _ in range(length - 1):
            horizon.see(False, False)
        horizon.see(ending == "terminated", ending == "truncated")
    assert horizon.discount() == pytest.approx(discount)


@pytest.mark.parametrize(("given", "reached"), [("auto", 0.875), (0.5, 0.5)])
def test_an_agent_adapts_its_discount_only_if_the_spec_lets_it(given, reached):
    schema = pm.Schema(context=[pm.Field("time")], actions=2)
    agent = pm.Agent(schema, {"discount": given, "parameterization": {"bits": 8}})
    for _ in range(4):
        agent.begin(pm.Scene(context=[0]))
        for time in range(1, 33):
            agent.observe(pm.Scene(context=[time]), agent.act(), terminated=time == 32)
    assert agent.discount == agent.frozen().discount == pytest.approx(reached)
