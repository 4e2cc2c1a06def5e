import numpy as np
import pytest

import pellmell as pm

REGISTRY = pm.Registry()


def choice(name, q):
    fusion = REGISTRY.component("fusion", name).create(pm.Schema(actions=len(q[0])))
    rows = np.array([*q, np.zeros(len(q[0]))])
    view = pm.View(pm.Scene(np.zeros((len(q), 0)), np.zeros(0)), None)
    return fusion.fuse(view, np.arange(len(q[0])), rows).argmax()


@pytest.mark.parametrize(("name", "action"), [("max", 0), ("sum", 2), ("min-regret", 3)])
def test_each_fusion_settles_a_quarrel_its_own_way(name, action):
    assert choice(name, [[10, 0, 9, 5], [0, 9, 2, 5]]) == action


def test_w_learning_lets_the_object_with_most_to_lose_decide():
    assert choice("w-learning", [[10, 9, 0], [0, 5, 0]]) == 1
