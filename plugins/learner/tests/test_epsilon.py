import numpy as np
import pytest

import pellmell as pm
from pellmell_learner.epsilon import Epsilon


def actions(**options):
    schema = pm.Schema(actions=4)
    explorer, belief = Epsilon.create(schema, **options), pm.Agent(schema).belief
    choices = pm.Choices(pm.View(pm.Scene(), None), np.arange(4), np.array([0, 1, 0, 0]))
    return np.array([explorer.choose(choices, belief, False) for _ in range(4000)])


def test_it_explores_as_often_as_asked():
    assert np.mean(actions(epsilon=0.2) != 1) == pytest.approx(0.2 * 3 / 4, abs=0.02)


def test_held_actions_repeat():
    repeats = [np.mean(np.diff(actions(epsilon=1.0, hold=hold)) == 0) for hold in (1, 20)]
    assert repeats == pytest.approx([0.25, 0.73], abs=0.04)  # a hold lasts 2.8 steps on average


@pytest.mark.parametrize(("prizes", "longest"), [(29, range(10, 60)), (30, [2])])
def test_holds_are_brief_once_rewards_are_plentiful(prizes, longest):
    spec = {"parameterization": {"bits": 8}, "explorer": {"epsilon": 1.0}}
    agent, left = pm.Agent(pm.Schema(actions=4), spec), []
    agent.begin(pm.Scene())
    for step in range(800):
        agent.act()
        left.append(agent.parts.explorer.remaining)
        agent.observe(pm.Scene(), float(100 <= step < 100 + prizes))
    assert max(left[200:]) in longest
