"""The neighbour search and the solver, against SciPy."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pellmell_matching.pairing import neighbours
from pellmell_matching.pairing.assignment import assign


def solve(gains, effort=10**6):
    candidates = np.tile(np.arange(gains.shape[1]), (len(gains), 1))
    return assign(candidates, gains, gains.shape[1], effort)


def test_a_row_gives_up_its_favourite_for_a_greater_total():
    chosen, gained = solve(np.array([[5.0, 4.0], [3.0, 0.0], [1.0, 1.0]]))
    assert (chosen.tolist(), gained.tolist()) == ([1, 0, -1], [4, 3, 0])


@pytest.mark.parametrize("seed", range(40))
def test_the_total_gain_is_scipys(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, [8, 120][seed % 2], 2)
    gains = rng.integers(5, size=shape) if seed % 3 else rng.random(shape)  # with ties, and without
    gains = gains * (rng.random(shape) < rng.choice([0.05, 0.3, 1])) * 1.0
    chosen, gained = solve(gains)
    paired = np.flatnonzero(chosen >= 0)
    assert len(set(chosen[paired])) == len(paired)
    assert gained[paired].tolist() == gains[paired, chosen[paired]].tolist()
    assert gained.sum() == pytest.approx(gains[linear_sum_assignment(-gains)].sum())


def test_a_limited_effort_still_pairs_one_to_one_and_nearly_as_well():
    rng = np.random.default_rng(0)
    gains = np.maximum(0.1 - cdist(rng.random((300, 2)), rng.random((300, 2))), 0)
    chosen, gained = solve(gains, effort=5)
    assert len(set(chosen[chosen >= 0])) == (chosen >= 0).sum()
    assert 0.9 < gained.sum() / solve(gains)[1].sum() < 1


@pytest.mark.parametrize("seed", range(12))
def test_the_nearest_points_are_those_of_a_full_search(seed):
    rng = np.random.default_rng(seed)

    def scatter(count):
        places = rng.normal(size=(count, 3)) * rng.choice([0.001, 1, 100], (count, 1))
        places[:, 1 + seed % 3 :] = 0
        return np.column_stack([places.round(seed // 3 * 3), rng.integers(3, size=count)])

    points, queries, radii = scatter(rng.integers(400)), scatter(50), rng.choice([0.5, np.inf], 50)
    found = neighbours.nearest(neighbours.build(points, np.arange(len(points))), queries, radii, 6)
    distances = cdist(queries[:, :3], points[:, :3])
    distances[(queries[:, 3:] != points[:, 3]) | (distances >= radii[:, None])] = np.inf
    for row, own in zip(found, distances, strict=True):
        assert own[row[row >= 0]] == pytest.approx(np.sort(own[own < np.inf])[:6])
