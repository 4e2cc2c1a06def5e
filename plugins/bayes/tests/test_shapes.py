"""The parameterizations, and the explorers on top of them."""

import numpy as np
import pytest

import pellmell as pm
from pellmell_bayes.parameterizations.fourier import Fourier
from pellmell_bayes.parameterizations.kernels import Kernels, sparse_dictionary
from pellmell_bayes.parameterizations.rbf import RadialBasis

STATE = [pm.Field("s", 0, 10)]
PADDLING = pm.Schema(STATE, actions=[pm.Field("a", -1, 1)], reward=(-1, 1))


def scene(*states):
    return pm.Scene(np.array(states, float)[:, None], np.zeros(0))


def test_the_dictionary_keeps_a_point_only_if_it_is_novel():
    # At a distance of one width the novelty is 1 - exp(-2) = 0.86; at two widths, 0.9997.
    assert sparse_dictionary(np.array([[0.0], [1], [2]]), 1.0, 0.9).tolist() == [[0], [2]]


def test_a_kernel_by_hand():
    kernels = Kernels.create(PADDLING, samples=1)
    theta = np.array([0.5, 0.5, 0.1, 0.5, 3.0])  # centre, widths, weight
    [[value], _] = kernels.values(theta, kernels.encode(scene(6)), np.array([[1.0]]))
    assert value == pytest.approx(3 * np.exp(-2))


@pytest.mark.parametrize(("centre", "weight", "best"), [(0.6, 1, 0.2), (1.4, 1, 1), (0.6, -1, -1)])
def test_the_newton_search_finds_a_peak_inside_the_bounds_and_never_a_dip(centre, weight, best):
    kernels, theta = Kernels.create(PADDLING, samples=1), np.array([0.5, centre, 0.3, 0.3, weight])
    assert kernels.actions(theta, kernels.encode(scene(5)))[-1] == pytest.approx(best, abs=1e-3)


def test_rbf_has_unit_length_and_peaks_at_the_nearest_centre():
    features = RadialBasis.create(PADDLING, points=6).encode(scene(4)).values[0]
    assert (np.linalg.norm(features), features.argmax()) == (pytest.approx(1), 2)


def test_fourier_features_give_a_matern_kernel():
    fourier = Fourier.create(pm.Schema(STATE, actions=1), features=20_000, length=0.2)
    here, there, _ = fourier.encode(scene(3, 5)).values
    matern = (1 + 3**0.5) * np.exp(-(3**0.5))  # at a distance of one length
    assert (here @ here, here @ there) == pytest.approx((1, matern), abs=0.03)


@pytest.mark.parametrize("explorer", ["thompson", "optimistic"])
@pytest.mark.parametrize("as_context", [False, True])
def test_bayes_explores_its_way_to_the_best_arm_in_each_state(explorer, as_context):
    schema = pm.Schema(**{"context" if as_context else "objects": STATE}, actions=2)
    agent = pm.Agent(schema, {"extends": "bayes", "explorer": {"name": explorer}})

    def pull(policy, state):
        shown = pm.Scene((), [state]) if as_context else pm.Scene([[state]])
        policy.begin(shown)
        policy.observe(shown, reward := float(policy.act() == (state > 5)), terminated=True)
        return reward

    for state in np.random.default_rng(0).uniform(0, 10, 800):
        pull(agent, state)
    assert [pull(agent.frozen(), state) for state in (1, 3, 7, 9)] == [1] * 4
