"""Correct parts, as outside authors write them, raise no false alarm."""

import itertools

import numpy as np
import pytest

import pellmell as pm
from pellmell import testing


class Network(pm.Parameterization):
    """One hidden layer in single precision, on inputs that are not even scaled."""

    offers, needs = ("rowwise",), ("schema:discrete-actions",)

    def setup(self):
        self.inputs = len(self.schema.objects) + len(self.schema.context) + 1

    @property
    def size(self):
        return 8 * (self.inputs + self.schema.action_count)

    def encode(self, scene):
        rows = np.zeros((len(scene.objects) + 1, self.inputs), np.float32)
        rows[:-1, : scene.objects.shape[1]] = scene.objects
        rows[:, scene.objects.shape[1] : -1], rows[-1, -1] = scene.context, 1
        return rows

    def values(self, theta, code, actions):
        weights = theta.astype(np.float32).reshape(*theta.shape[:-1], -1, 8)
        hidden = np.maximum(code @ weights[..., : self.inputs, :], 0)
        return hidden @ weights[..., self.inputs + actions, :].swapaxes(-1, -2)


class Boltzmann(pm.Explorer):
    @pm.options
    class Options:
        temperature: float = pm.option(0.1, "In the values' units.", at_least=0.001)

    offers = ("tries-everything",)

    def choose(self, choices, belief, first):
        odds = np.exp((choices.values - choices.values.max()) / self.options.temperature)
        return choices.action(self.rng.choice(len(odds), p=odds / odds.sum()))


class OutsideTracker:
    """Like SORT, it numbers tracks from a counter of its class, and hides new ones for a while."""

    numbers = itertools.count()

    def __init__(self):
        self.places, self.ids, self.hits = np.zeros((0, 2)), [], {}

    def update(self, points):
        gaps = np.linalg.norm(points[:, None] - self.places, axis=2)
        ids = []
        for row in gaps:
            known = row.min(initial=1) < 1 and self.ids[row.argmin()] not in ids
            ids.append(self.ids[row.argmin()] if known else next(self.numbers))
        self.places, self.ids = points, ids
        self.hits = {one: self.hits.get(one, 0) + 1 for one in ids}
        return {one: row for row, one in enumerate(ids) if self.hits[one] >= 3}


class Wrapped(pm.Matcher):
    per_episode = ("tracker", "rows")

    def setup(self):
        if len(self.schema.columns("position")) != 2:
            raise pm.MisfitError("it needs two axes")

    def begin(self):
        self.tracker, self.rows = OutsideTracker(), {}

    def match(self, before, action, after):
        rows = self.tracker.update(after.objects[:, self.schema.columns("position")])
        successor = np.full(len(before.objects), -1)
        for one, old in self.rows.items():
            successor[old] = rows.get(one, -1)
        self.rows = rows
        return pm.Match(successor)


class Slow(pm.Filter):
    """Q-learning with so small a step that it is far from done when the kit stops."""

    needs, remembers = ("parameterization:linear",), ("mean",)

    def setup(self):
        self.mean = self.parameterization.prior()

    def update(self, step, lessons, belief):
        shape = self.parameterization
        features = step.before.code.dense(shape.feature_count)[lessons.before >= 0].sum(axis=0)
        h = np.outer(features, shape.basis(np.array([step.action]))).ravel()
        future = belief.q(step.after)[lessons.after >= 0].sum(axis=0).max()
        self.mean += 1e-4 * (lessons.reward.sum() + self.discount * future - h @ self.mean) * h


@pytest.mark.parametrize("cls", [Network, Boltzmann, Wrapped])
def test_a_correct_part_passes(cls):
    testing.check(cls, examples=3)


def test_a_slow_learner_is_no_wrong_one():
    [check] = [one for one in testing.checks(Slow) if one.property.name == "finds-optimal-values"]
    assert check.run(examples=1)
