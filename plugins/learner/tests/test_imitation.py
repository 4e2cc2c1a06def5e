import numpy as np
import pytest

import pellmell as pm
from pellmell_learner.imitation import inputs, network
from pellmell_learner.imitation.support import Imitation

X = pm.Field("x", role="position")


def test_the_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    weights = network.Weights(*(0.3 * rng.normal(size=size) for size in network.shapes(4, 3, 6)))
    rows, contexts = rng.normal(size=(7, 4)), rng.normal(size=(3, 3))
    batch = network.Batch(rows, np.array([0, 1, 5]), contexts, rng.dirichlet([1, 1, 1], (3, 2)))
    for index, slope in enumerate(network.gradient(weights, batch)):
        nudge, moved = 1e-6 * rng.normal(size=slope.shape), list(weights)
        moved[index] = weights[index] + nudge
        rise = network.loss(network.Weights(*moved), batch) - network.loss(weights, batch)
        assert rise == pytest.approx(np.sum(slope * nudge), rel=1e-2)


def test_a_few_whole_values_are_one_hot_beside_a_line():
    hats = inputs.fit_hats(np.array([[0.0], [2], [4], [2]]), 24)
    codes = inputs.encode(hats, np.array([[0.0], [2], [3], [6]]))
    assert codes.tolist() == [
        [1, -2, 1, 0, 0],
        [1, 0, 0, 1, 0],
        [1, 1, 0, 0.5, 0.5],
        [1, 4, 0, 0, 1],
    ]


@pytest.fixture(scope="module")
def studied():
    """The teacher takes 0 or 1 by the side of the nearest object, at times 2, and never 3."""
    rng = np.random.default_rng(0)
    scenes = [pm.Scene(rng.uniform(-9, 9, (3, 1)), np.zeros(0)) for _ in range(1500)]
    sides = [int(min(scene.objects[:, 0], key=abs) > 0) for scene in scenes]
    support = Imitation.create(pm.Schema([X], actions=4), updates=300)
    support.study(scenes, np.where(rng.random(1500) < 0.08, 2, sides), np.ones(1500))
    return support


def allowed(support, *places):
    scene = pm.Scene(np.array(places)[:, None], np.zeros(0))
    return np.flatnonzero(support.allows(scene, np.arange(4))).tolist()


def test_it_allows_what_the_teacher_would_do_in_a_new_scene(studied):
    assert (allowed(studied, -1.0, 5.0, 7.0), allowed(studied, -6.0, -5.0, 2.0)) == ([0], [1])


def test_once_released_it_frees_the_likeliest_actions_first(studied):
    freed = []
    for online in (0, 5_000, 10_000):
        studied.release(steps=2_000)
        studied.online = online
        freed.append(allowed(studied, -1.0, 5.0, 7.0))
    studied.online = 0
    assert (freed[0], 2 in freed[1], 3 in freed[1], freed[2]) == ([0], True, False, [0, 1, 2, 3])


def test_it_follows_the_better_episodes_though_they_are_fewer():
    scenes, good = [pm.Scene(np.zeros((1, 1)), np.zeros(0))] * 400, np.arange(400) % 4 == 0
    support = Imitation.create(pm.Schema([X], actions=4), updates=60)
    support.study(scenes, 3 * good, 1.0 * good)
    assert allowed(support, 0.0) == [3]


def test_it_keeps_a_continuous_action_near_the_teachers():
    schema = pm.Schema(context=[pm.Field("c")], actions=[pm.Field("u", -2, 2)])
    contexts = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    support = Imitation.create(schema, updates=150)
    support.study(
        [pm.Scene(np.zeros((0, 0)), context) for context in contexts], contexts, np.ones(400)
    )
    candidates = np.linspace(-2, 2, 9)[:, None]
    allows = support.allows(pm.Scene(np.zeros((0, 0)), np.array([0.5])), candidates)
    assert candidates[allows].ravel().tolist() == [0.5]
