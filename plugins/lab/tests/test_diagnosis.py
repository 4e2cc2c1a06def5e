"""A run that fails says why, and one that learns says nothing."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import pellmell as pm
import pellmell_lab as lab
from pellmell_lab.report.curves import metric_of
from pellmell_lab.runs.scoring import Played, value_pairs


class Lamps(gymnasium.Env):
    """Press the lit one of two lamps, ten times. Each fault spoils that in its own way."""

    action_space = spaces.Discrete(2)

    def __init__(self, fault="none", scale=1):
        self.fault, self.scale = fault, scale
        self.observation_space = spaces.Box(0, 20, (2, 2), int)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.lit = 0, int(self.np_random.integers(2))
        return self.shown(), {}

    def shown(self):
        place = 0 if self.fault == "hidden" else 20 * self.lit // self.scale
        return np.array([[1, place], [self.fault == "full", 0]])

    def step(self, action):
        reward = {"unpaid": 0, "fixed": action}.get(self.fault, action == self.lit)
        self.time += 1
        if self.fault != "hidden":  # which only relearning can then follow
            self.lit = int(self.np_random.integers(2))
        return (
            self.shown(),
            float(reward),
            self.time == (50 if self.fault == "hidden" else 10),
            False,
            {},
        )


class Proud(pm.Fusion):
    def fuse(self, view, actions, q):
        return q.sum(axis=0)

    def findings(self):
        return ["It is the <left> lamp."]


gymnasium.register("Lamps-v0", Lamps)
TABLE = {
    "extends": "parallel-q",
    "steps": 2000,
    "discount": 0.0,
    "matcher": {"name": "none"},
    "attributor": {"name": "pooled"},
    "filter": {"step_size": 0.5},
    "environment": {"name": "gym", "id": "Lamps-v0", "presence": 0},
}


def run(fault="none", *layers, **options):
    return lab.run(TABLE, {"environment": {"kwargs": {"fault": fault}}}, *layers, **options)


@pytest.mark.parametrize(
    ("fault", "changes", "sentence"),
    [
        ("unpaid", {}, "No reward was ever met: every training step paid 0,"),
        ("fixed", {}, "no better than a constant action: a return of 10 against 10."),
        ("hidden", {}, "The frozen policy is far below the learning one"),
        ("full", {}, "rows were all full in 100% of the scenes"),
        (
            "none",
            {"objects": [{"name": "x", "high": 9}]},
            "of 'x' were clipped: they ran from 0 to 20",
        ),
    ],
)
def test_each_way_to_fail_gets_its_own_sentence_alone(fault, changes, sentence):
    results = run(fault, {"environment": changes})
    [warning] = results.to_dict()["warnings"]
    assert sentence in warning
    assert warning in str(results)


def test_a_healthy_run_is_explained_and_not_warned_of(tmp_path):
    registry = pm.Registry().add("proud", Proud)
    results = run(
        "none",
        {"fusion": {"name": "proud"}},
        out=tmp_path,
        registry=registry,
        observers=["tensorboard"],
    )
    [row], saved = results.variants, json.loads((tmp_path / "results.json").read_text())
    assert (saved["warnings"], saved["findings"]) == ([], ["It is the <left> lamp."])
    assert "It is the <left> lamp." in str(results)
    assert "It is the &lt;left&gt; lamp." in (tmp_path / "report.html").read_text()
    assert metric_of(results) == "return"
    [details] = row.details
    assert details.probes[-3:] == ((1600, 10), (1800, 10), (2000, 10))
    assert np.allclose(details.values, 1)
    assert (sum(details.actions[0].learning), sum(details.actions[0].frozen)) == (500, 300)
    assert row.curves.tolist() == run().variants[0].curves.tolist()  # probes disturb nothing
    events = EventAccumulator(str(tmp_path / "tensorboard/variant1-seed0"), {"tensors": 0}).Reload()
    assert [event.step for event in events.Tensors("training/return")] == [*range(20, 2001, 20)]


def test_realised_values_by_hand():
    ended = Played(rewards=[9, 1, 2, 4], values=[7, 8, 9], terminated=True)
    assert value_pairs([ended], 0.5) == ((7, 1 + 1 + 1), (8, 2 + 2), (9, 4))
    cut = Played(rewards=[9, 1, 2, 4], values=[7, 8, 9, 16])  # only the first is mostly real
    assert value_pairs([cut], 0.5) == ((7, 3 + 16 / 8),)


def test_eval_names_a_changed_key_and_scenes_unlike_the_trainings(tmp_path):
    run("none", {"steps": 200}, out=tmp_path, baselines=())

    def said(**kwargs):
        return str(lab.evaluate(tmp_path, {"environment": {"kwargs": kwargs}}, baselines=()))

    assert "environment.kwargs.scale is 20, and was unset" in said(scale=20)
    assert "unlike those that the agent learned from: column1 ran from 0 to 1," in said(scale=20)
    assert "unlike" not in said(fault="fixed")
    assert "differs" not in said()
