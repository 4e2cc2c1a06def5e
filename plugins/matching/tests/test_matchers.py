import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pellmell as pm
from pellmell_matching.assignment import assign
from pellmell_matching.matchers.greedy import Greedy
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


points = st.lists(st.tuples(*[st.integers(-3, 3)] * 2, st.integers(0, 1)), max_size=4)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(points, points, st.sampled_from([1.0, 2.5, 20.0]), st.sampled_from([0.0, 0.5]))
def test_assignment_equals_brute_force(old, new, reach, scatter):
    old, new = (np.array(rows, dtype=float).reshape(-1, 3) for rows in (old, new))

    def total(successor):
        squares = [
            reach**2 if j < 0 else np.sum((old[i, :2] - new[j, :2]) ** 2)
            for i, j in enumerate(successor)
        ]
        crossed = any(j >= 0 and old[i, 2] != new[j, 2] for i, j in enumerate(successor))
        if crossed or max(squares, default=0) > reach**2:
            return np.inf
        return sum(np.log1p(square / scatter) if scatter else square for square in squares)

    found = np.full(len(old), -1)
    assign(
        old[:, :2].copy(), old[:, 2].astype(int), new[:, :2].copy(), new[:, 2].astype(int),
        np.full(len(old), reach), np.full(len(old), scatter), found,
    )  # fmt: skip
    everything = set(itertools.permutations([*range(len(new)), *[-1] * len(old)], len(old)))
    assert tuple(found) in everything
    assert total(found) == pytest.approx(min(map(total, everything)))
