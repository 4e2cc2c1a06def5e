"""The discount follows the episodes' length."""

import pytest

import pellmell as pm
from pellmell_learner.td.horizon import Horizon


@pytest.mark.parametrize(
    ("length", "endings", "discount"),
    [
        (40, "terminated", 0.9),  # a quarter of 40 steps is a horizon of 10
        (4, "terminated", 0.85),
        (1000, "terminated", 1 - 1 / 60),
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


@pytest.mark.parametrize(("prizes", "least", "most"), [(0, 0.2, 0.45), (40, 0.0, 0.1)])
def test_it_goes_on_exploring_while_it_has_met_only_penalties(prizes, least, most):
    """After 200 steps the chance is 10 / 210, or 200 / 400. One action in four is safe."""
    spec = {"parameterization": {"bits": 8}, "explorer": {"decay": 10, "hold": 1}}
    agent, taken = pm.Agent(pm.Schema(actions=4), spec), []
    for step in range(400):
        agent.begin(pm.Scene())
        taken.append(falls := agent.act() > 0)
        prize = 100 <= step < 100 + prizes
        agent.observe(pm.Scene(), 1 if prize else -1.0 * falls * (step % 3 == 2), falls, not falls)
    assert least < sum(taken[150:]) / 250 < most
