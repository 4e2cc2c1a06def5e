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
