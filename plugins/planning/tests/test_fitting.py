"""The contact model's methods, on cases that can be worked by hand."""

import numpy as np
import pytest

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact import memory
from pellmell_planning.contact.cuts import event_cut, mean_cut, softened
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.regression import Choice, Factors, stepwise
from pellmell_planning.contact.rollout import make_rigid, squared_distances

jit.prepare()


def regress(target_of, robust=False):
    rng = np.random.default_rng(0)
    actions, states = rng.normal(size=(4, 300)), rng.normal(size=(30, 300))
    actions[0] = states[0] = 1
    nothing = np.zeros((4, 30), bool)
    plain = nothing.copy()
    plain[:, 0] = True
    design, choice = [Factors(actions, states)], Choice(plain, nothing)
    fit = stepwise(design, target_of(actions, states), choice, robust=robust)
    return dict(zip(zip(fit.actions, fit.states, strict=True), fit.weights, strict=True))


def test_stepwise_finds_the_two_products_of_a_law_among_120():
    law = regress(lambda actions, states: 2 * actions[1] - 0.5 * actions[3] * states[17])
    assert law == pytest.approx({(1, 0): 2, (3, 17): -0.5})


def test_stepwise_finds_nothing_in_noise():
    assert regress(lambda actions, _: np.random.default_rng(1).normal(size=300)) == {}


def test_robust_stepwise_ignores_a_wild_sample():
    law = regress(lambda actions, _: 2 * actions[1] + 1e6 * (np.arange(300) == 7), robust=True)
    assert law[1, 0] == pytest.approx(2, rel=0.01)


def test_an_event_cut_lies_midway_between_the_last_event_and_the_first_escape():
    distances, events = np.array([0.9, 0.5, 2.0, 0.3, 3.0]), np.array([0, 1, 0, 1, 0], bool)
    cut = event_cut(distances, events, np.ones(5))
    assert (cut.threshold, cut.leeway, cut.inside) == pytest.approx((0.7, 0.2, 1))
    assert cut.gain == pytest.approx(-2 * np.log(0.4) - 3 * np.log(0.6))


def test_events_that_are_far_away_give_no_cut():
    assert event_cut(np.arange(9.0), np.arange(9) > 6, np.ones(9)).gain == 0


def test_a_mean_cut_finds_the_radius_that_pays():
    distances = np.linspace(0, 1, 101)
    cut = mean_cut(distances, 3.0 * (distances < 0.155))
    assert (cut.threshold, cut.inside) == pytest.approx((0.155, 3))


@pytest.mark.parametrize(("noise", "softness"), [(0.0, 0.05), (0.25, 0.14)])
def test_an_edge_is_as_soft_as_its_distances_are_noisy(noise, softness):
    rng, weights = np.random.default_rng(0), np.ones(3000)
    true = rng.uniform(0, 6, 3000)
    seen, events = true + noise * rng.normal(size=3000), true < 1
    edge = softened(event_cut(seen, events, weights), seen, events, weights)
    assert edge == pytest.approx((1, softness), abs=0.07)


def test_a_swept_distance_is_the_closest_approach():
    passing = np.array([[-3.0, 4.0], [1.0, 1.0]])  # from (-3, 1) to (4, 1)
    assert squared_distances(passing, 1, np.ones(2), False) == pytest.approx([17])
    assert squared_distances(passing, 1, np.array([1.0, 2.0]), True) == pytest.approx([4])


def test_cayleys_form_gives_an_exact_rotation():
    turn = 2 * np.tan(0.7 / 2)
    maps = np.array([[0, 0, -turn], [0, turn, 0]]).reshape(2, 3, 1)
    make_rigid(maps)
    cos, sin = np.cos(0.7), np.sin(0.7)
    assert np.eye(2) + maps[:, 1:, 0] == pytest.approx(np.array([[cos, -sin], [sin, cos]]))


def test_a_full_memory_keeps_its_first_and_its_latest_steps_with_their_objects(monkeypatch):
    monkeypatch.setattr(memory, "MOST_STEPS", 8)
    kept = memory.Memory(Layout(pm.Schema([pm.Field("x", role="position")], actions=2)))
    for step in range(9):
        kept.add((np.zeros((3, 0)), [[0], [0]], step, False), kind=np.full(step % 3, step))
    assert kept.steps["reward"].tolist() == [0, 1, 4, 5, 6, 7, 8]
    sample = kept.sample(5, np.random.default_rng(0))
    assert (sample.sightings["kind"] == sample.steps["reward"][sample.step_of]).all()
    assert sample.weights.sum() == pytest.approx(7)


def test_an_objects_share_includes_the_future_that_it_cuts_short():
    """The scene earns 1 a step, and 10 after two. The object may end the first, by 0.2."""
    rewards, hazards = np.array([[[-0.4, 1], [0, 1]]]), np.array([[[0.2, 0], [0, 0]]])
    forecast = pm.Forecast(np.zeros((1, 2, 1, 1)), rewards, hazards, np.array([[0, 10]]))
    alone = 1 + 0.5 * (1 + 0.5 * 10)
    assert forecast.shares(0.5)[0] == pytest.approx([-0.4 - 0.2 * (alone - 1), alone])
