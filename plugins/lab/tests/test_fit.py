from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import pellmell as pm
import pellmell_lab as lab

TAXI = ("default", "--set", "environment.name=gym", "--set", "environment.id=Taxi-v4")
LOG = """episode,step,action,reward,terminated,kind,x
a,0,0,0,0,food,1.5
a,0,0,0,0,wall,-2
a,1,1,1,1,,
b,0,1,-1,0,wall,0
b,1,,,,food,2
"""


@pytest.mark.parametrize("task", ["maze-paper", "nyd", "wet-chicken-bayes"])
def test_one_pass_over_a_recorded_run_learns_what_the_run_did(tmp_path, task):
    spec = (task, {"steps": 150, "evaluation": {"episodes": 0}})
    lab.run(*spec, record=tmp_path / "log.csv", out=tmp_path / "run", baselines=())
    fitted = lab.fit(*spec, log=tmp_path / "log.csv", passes=1, holdout=0)
    online = pm.load(tmp_path / "run/agents/variant1-seed0.npz")
    assert fitted.training_steps == 150
    assert np.array_equal(fitted.agent.parts.filter.mean, online.parts.filter.mean)


def test_a_proposed_schema_can_be_saved_as_a_spec(cli):
    Path("log.csv").write_text(LOG)
    printed = cli("fit --log log.csv --holdout 0")
    Path("spec.toml").write_text(printed[: printed.index("\n\n")])
    result = cli("fit spec.toml --log log.csv --holdout 0 --json")
    assert result["schema"]["objects"][0]["labels"] == ["food", "wall"]
    assert [entry["steps"] for entry in result["coverage"]] == [1, 2]
    assert pm.load("agent.npz").schema == pm.load("agent-2.npz").schema


def test_a_log_reads_the_same_from_a_spreadsheet_or_a_data_frame(tmp_path):
    def read(source):
        log = lab.read_log(source)
        return log.schema, log.objects.tolist(), log.starts.tolist(), log.steps.tolist()

    (tmp_path / "clean.csv").write_text(LOG)
    messy = "Run 4\n" + LOG.replace(",", ";").replace(".", ",").replace("step", " Step ")
    (tmp_path / "messy.csv").write_text(messy, "utf-8-sig", newline="\r\n")
    clean = read(tmp_path / "clean.csv")
    assert clean[2] == [0, 2, 2, 3, 4]  # the second scene is empty
    assert read(tmp_path / "messy.csv") == read(pd.read_csv(tmp_path / "clean.csv")) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0,0,wall,-2", "5,0,wall,-2", "line 3, column 'reward'"),
        ("wall,0\n", "wall,\n", "line 5, column 'x': the value is missing"),
        ("a,1,1,1", "a,1,left,1", "--actions"),
    ],
)
def test_a_fault_is_placed_and_saves_no_agent(cli, old, new, message):
    Path("log.csv").write_text(LOG.replace(old, new))
    assert message in cli("fit --log log.csv", status=2)
    assert not Path("agent.npz").exists()


def test_the_held_out_error_falls(cli):
    cli("run cartpole --steps 1500 --record log.csv --baselines none --set evaluation.episodes=0")
    errors = cli("fit cartpole --log log.csv --set discount=0.5 --json")["td_errors"]
    assert errors[-1] < errors[0] / 2


def test_a_fitted_agent_goes_on_to_eval_and_beats_a_random_policy(cli):
    cli("run cartpole --steps 4000 --record log.csv --baselines none --set evaluation.episodes=0")
    cli("fit cartpole --log log.csv --holdout 0")
    scored = cli("eval agent.npz --set evaluation.episodes=10 --baselines random --json")
    assert scored["metrics"]["return"]["mean"] > 2 * scored["baselines"]["random"]["return"]["mean"]


def test_a_log_carries_masks(cli):
    cli("run --steps 300 --record log.csv --baselines none --set evaluation.episodes=0", *TAXI)
    log, taxi = lab.read_log("log.csv"), gymnasium.make("Taxi-v4").unwrapped
    assert log.schema.action_count == 6
    for step in log.steps:
        scene = log.scene(step)
        assert scene.mask.tolist() == taxi.action_mask(int(scene.context[0])).tolist()


def test_a_logged_action_that_its_mask_forbids_is_refused(cli):
    Path("log.csv").write_text("step,action,reward,x,action_mask\n0,0,0,1,[1 1]\n1,1,0,2,[1 0]\n")
    assert "line 3, column 'action_mask': the action taken" in cli("fit --log log.csv", status=2)
