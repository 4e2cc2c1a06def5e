"""What was stored with release 0.1.0, or written from its manual, still works."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pellmell as pm
import pellmell_lab as lab

RELEASE = Path(__file__).parent / "fixtures" / "release-1"
EXPECTED = json.loads((RELEASE / "expected.json").read_text())  # as that release gave them
SMOOTHED = {"parallel-kalman": 1e-5}  # its matcher moved the given positions by about so much


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_opens_with_the_same_values(name):
    agent, expected = pm.load(RELEASE / f"{name}.npz"), EXPECTED[name]
    assert agent.steps == expected["steps"]
    assert agent.values() == pytest.approx(expected["values"], rel=1e-9)
    assert np.asarray(agent.act()).tolist() == expected["action"]
    policy = agent.frozen()
    for moment in expected["episode"]:
        if "action" in moment:
            policy.observe(pm.Scene(*moment["scene"]), action=moment["action"])
        else:
            policy.begin(pm.Scene(*moment["scene"]))
        assert policy.values() == pytest.approx(moment["values"], rel=SMOOTHED.get(name, 1e-9))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_goes_on_learning_and_saves_in_todays_format(name):
    agent, probe = pm.load(RELEASE / f"{name}.npz"), EXPECTED[name]["episode"][0]
    agent.observe(pm.Scene(*probe["scene"]), 0.0)  # it was saved between act and observe
    pm.train(agent, pm.make_environment(agent.spec), 300, seed=5)
    agent.save(file := io.BytesIO())
    again = pm.load(file)
    again.begin(pm.Scene(*probe["scene"]))
    assert again.steps == EXPECTED[name]["steps"] + 301
    assert again.values() != pytest.approx(probe["values"])


def test_the_replay_of_a_checkpoint_is_kept():
    state = pm.read_state(RELEASE / "default.npz")["filter"]
    assert len(state["records"]) >= 40
    assert np.count_nonzero(state["records"]["next"] >= 0) == len(state["records"]) - 1


@pytest.mark.parametrize("name", ["run-planner", "run-bayes"])
def test_an_interrupted_run_finishes(name, tmp_path):
    folder = shutil.copytree(RELEASE / name, tmp_path / "run")
    assert 0 < pm.load(folder / "agents/variant1-seed0.npz").steps < 40
    results = lab.resume(folder, jobs=1)
    assert (results.failures, results.variants[0].counts["lost_episodes"]) == ([], 0)
    assert pm.load(folder / "agents/variant1-seed0.npz").steps == 40
