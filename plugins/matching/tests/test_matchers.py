import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import pellmell as pm
from pellmell_matching.matchers.greedy import Greedy
from pellmell_matching.matchers.ids import Ids
from pellmell_matching.matchers.motion import Motion
from pellmell_matching.matchers.optimal import Optimal

LINE = pm.Schema([pm.Field("x", 0, 40, role="position")], actions=2)


def successors(matcher, old, new):
    def scene(positions):
        return pm.Scene(np.array(positions, dtype=float).reshape(len(positions), -1), np.zeros(0))

    before = scene(old)
    matcher.begin()
    matcher.match(before._replace(objects=before.objects[:0]), None, before)
    return matcher.match(before, 0, scene(new)).successor.tolist()


@pytest.mark.parametrize("cls", [Greedy, Optimal, Motion])
def test_near_objects_pair_whatever_their_order(cls):
    assert successors(cls.create(LINE), [10, 30], [29, 11]) == [1, 0]
    assert successors(cls.create(LINE), [0, 10, 20], [19]) == [-1, -1, 0]


@pytest.mark.parametrize("cls", [Optimal, Motion])
def test_the_gate_acts_before_the_assignment(cls):
    matcher = cls.create(LINE, gate=2.0)
    assert successors(matcher, [0, 10], [9, 30]) == [-1, 0]
    assert successors(matcher, [0, 10], [20, 30]) == [-1, -1]
    assert successors(matcher, [10], [12]) == [0]


def test_greedy_errs_as_the_papers_does():
    # Both new objects are nearest to the old 1, so the true shift is found only if 2 goes first.
    matcher = Greedy.create(LINE)
    results = [successors(matcher, [0, 1], [1, 2]) for _ in range(400)]
    assert results.count([0, 1]) / 400 == pytest.approx(0.5, abs=0.08)


def test_greedy_measures_in_city_blocks_and_keeps_kinds_apart():
    fields = [pm.Field(name, 0, 9, role="position") for name in "xy"]
    matcher = Greedy.create(pm.Schema([*fields, pm.Field("kind", 0, 1, role="kind")], actions=1))
    assert successors(matcher, [[0, 0, 0]], [[2, 2, 0], [3, 0, 0], [0, 0, 1]]) == [1]


@pytest.mark.parametrize("seed", range(10))
def test_optimal_equals_scipy(seed):
    rng, axes = np.random.default_rng(seed), 1 + seed % 5
    fields = [pm.Field(f"p{axis}", role="position") for axis in range(axes)]
    old, new = (rng.uniform(0, 150 ** (1 / axes), (rng.integers(1, 200), axes)) for _ in range(2))
    found = np.array(successors(Optimal.create(pm.Schema(fields, actions=1), gate=1.5), old, new))
    costs = np.column_stack([cdist(old, new, "sqeuclidean"), np.full((len(old), len(old)), 1.5**2)])
    assert costs[range(len(old)), found].sum() == pytest.approx(
        costs[linear_sum_assignment(costs)].sum()
    )


def test_without_bounds_greedy_keeps_kinds_apart_and_optimal_asks_for_a_gate():
    schema = pm.Schema([pm.Field("x", role="position"), pm.Field("kind", role="kind")], actions=1)
    assert successors(Greedy.create(schema), [[0, 0]], [[900, 0], [800, 0], [0, 1]]) == [1]
    with pytest.raises(pm.PellmellError, match="gate must be set, since 'x' has no bounds"):
        Optimal.create(schema)


def test_a_detectors_own_ids_are_used_and_are_no_feature():
    fields = [pm.Field("x", 0, 40, "position"), pm.Field("id", role="memory")]
    schema = pm.Schema(fields, actions=2)
    old, new = [[0, 7], [9, 8], [5, -1], [6, 3], [7, 4]], [[0, 8], [9, 7], [5, -1], [6, 3], [6, 3]]
    assert successors(Ids.create(schema), old, new) == [1, 0, -1, -1, -1]

    agent = pm.Agent(schema, {"extends": "default", "matcher": {"name": "ids"}})
    values = []
    for identity in (1, 2):
        agent.begin(pm.Scene([[5, identity]]))
        agent.observe(pm.Scene([[30, identity]]), 1.0, action=0)
        assert agent.trace.step.successor.tolist() == [0]
    for identity in (1, 99):
        agent.begin(pm.Scene([[5, identity]]))
        values.append(agent.values().tolist())
    assert values[0] == values[1] != [0, 0]
