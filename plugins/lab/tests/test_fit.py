from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import pellmell as pm
import pellmell_lab as lab

TAXI = ("default", "--set", "environment.name=gym", "--set", "environment.id=Taxi-v4")
UNSUPPORTED, QUICK = (
    {"support": {"name": "none"}},
    {"support": {"name": "imitation", "updates": 150}},
)
QUICKLY = ("--passes", "1", "--set", "support.name=imitation", "--set", "support.updates=150")
LOG = """episode,step,action,reward,terminated,kind,x
a,0,0,0,0,food,1.5
a,0,0,0,0,wall,-2
a,1,1,1,1,,
b,0,1,-1,0,wall,0
b,1,,,,food,2
"""


@pytest.mark.parametrize("task", ["maze-paper", "nyd", "wet-chicken-bayes"])
def test_one_unsupported_pass_over_a_recorded_run_learns_what_the_run_did(tmp_path, task):
    spec = (task, {"steps": 150, "evaluation": {"episodes": 0}})
    lab.run(*spec, record=tmp_path / "log.csv", out=tmp_path / "run", baselines=())
    fitted = lab.fit(*spec, UNSUPPORTED, log=tmp_path / "log.csv", passes=1, holdout=0)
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
    errors = cli("fit cartpole --log log.csv --set discount=0.5 --json", *QUICKLY)["td_errors"]
    assert errors[-1] < errors[0] / 2


def test_a_fitted_agent_goes_on_to_eval_and_beats_a_random_policy(cli):
    cli("run cartpole --steps 4000 --record log.csv --baselines none --set evaluation.episodes=0")
    cli("fit cartpole --log log.csv --holdout 0", *QUICKLY)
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


def table(rows, columns):
    return pd.DataFrame(rows, columns=f"episode step action reward terminated {columns}".split())


def costs(length=1):
    """Action 2 costs less than 0 and 3, and 1 is never taken."""
    rng = np.random.default_rng(0)
    rows = [
        (*divmod(at, length), a, -1 if a == 2 else -2, (at + 1) % length == 0, rng.integers(3))
        for at, a in enumerate(rng.choice([0, 2, 3], 600))
    ]
    return table(rows, "x")


@pytest.mark.parametrize("learner", ["default", "planner", "mpc"])
def test_no_learner_prefers_an_action_that_the_log_never_takes(learner):
    layers, log = ((), costs(10)) if learner == "mpc" else ((QUICK,), costs())
    policy = lab.fit(learner, *layers, log=log, passes=1, holdout=0).agent.frozen()
    for x in range(3):
        policy.begin(pm.Scene([[x]]))
        assert (policy.act(), policy.values()[1]) == (2, -np.inf)


def test_online_learning_frees_the_unlogged_action_and_a_checkpoint_keeps_the_support(tmp_path):
    quick = {**QUICK, "explorer": {"name": "epsilon", "epsilon": 0.2}}
    lab.fit(quick, log=costs(), passes=1, holdout=0).agent.save(tmp_path / "agent.npz")
    agent, taken = pm.load(tmp_path / "agent.npz"), []
    for step in range(900):
        agent.parts.support.online += 10 * (step >= 100)  # as if more steps had passed
        agent.begin(pm.Scene([[step % 3]]))
        taken.append(agent.act())
        agent.observe(pm.Scene(), [-2, 0, -1, -2][taken[-1]], True)
    assert 1 not in taken[:100]
    agent.parts.support.online += 10_000
    agent.begin(pm.Scene([[0]]))
    assert np.isfinite(agent.values()).all()


def test_a_mixed_log_gives_the_experts_action_at_every_stage():
    """Only action k + 1 of 20 leaves stage k. A fifth of the episodes are random."""
    rng, rows = np.random.default_rng(0), []
    for episode in range(100):
        stage, lost = 0, rng.random() < 0.2
        for step in range(8):
            action = int(rng.integers(20)) if lost or stage == 5 else stage + 1
            after = stage + (action == stage + 1 and stage < 5)
            rows.append((episode, step, action, (step == 7) * (after == 5), step == 7, stage))
            stage = after
    policy = lab.fit(QUICK, log=table(rows, "context.stage"), passes=1, holdout=0).agent.frozen()
    for stage in range(5):
        policy.begin(pm.Scene(context=[stage]))
        assert policy.act() == stage + 1


def test_a_log_with_few_usable_steps_ends_with_a_warning(cli, capsys):
    steps = [0, 1, *range(5, 60, 2)]
    Path("log.csv").write_text("step,action,reward,x\n" + "".join(f"{s},0,1,{s}\n" for s in steps))
    [warning] = cli("fit --log log.csv --json --set support.name=none")["warnings"]
    assert warning.startswith("Only 1 of the log's 30 steps")


def test_a_fit_whose_held_out_error_rises_says_so(caplog):
    """Rewards are noise, which a large step size learns by heart."""
    rng = np.random.default_rng(0)
    rows = [(at, 0, at % 2, rng.normal(), 1, rng.random()) for at in range(400)]
    rash = {"filter": {"step_size": 0.9}}
    fitted = lab.fit(rash, UNSUPPORTED, log=table(rows, "x"), holdout=0.3)
    assert "held-out episodes rose" in fitted.warnings[0]
    assert fitted.warnings[0] in caplog.text


def test_a_wild_row_does_not_set_the_bounds():
    x = np.append(np.linspace(-1, 1, 999), 1e6)
    log = lab.read_log({"step": np.arange(1000), "action": x * 0, "reward": x * 0, "x": x})
    assert (log.schema.objects[0].low, log.schema.objects[0].high) == (-1, 1)


def test_columns_go_by_their_usual_names():
    names = "Unnamed: 0,Episode ID,frame,action,reward,terminal,cx,cy,w,conf,class_id,time_s"
    rows = [[at, at // 2, at % 2, 0, 1, at % 2, at, -at, at, 0.9, at % 2, at] for at in range(6)]
    log = lab.read_log(np.array(rows), columns=names)
    roles = {field.name: field.role for field in log.schema.objects}
    assert roles == {"cx": "position", "cy": "position", "w": "attribute", "class_id": "kind"}
    assert (log.unused, len(log.episodes())) == (["Unnamed: 0", "conf", "time_s"], 3)


def test_steps_that_start_again_need_an_episode_column():
    log = {"game": [0, 0, 1, 1], "step": [0, 1, 0, 1], "action": [0] * 4, "reward": [1] * 4}
    with pytest.raises(pm.PellmellError, match="no column is named 'episode'"):
        lab.read_log(log)


def test_a_late_stamp_loses_no_step_and_named_times_reach_the_scenes():
    stamps = 1.7e9 + 0.1 * np.arange(50) + 0.09 * (np.arange(50) == 20)
    log = {"timestamp": stamps, "action": [0] * 50, "reward": [1] * 50, "x": np.sin(stamps)}
    plain, timed = lab.read_log(log), lab.read_log(log, time="timestamp")
    assert (len(plain.steps), len(timed.steps)) == (49, 49)
    assert (plain.scene(20).time, timed.scene(20).time) == (None, stamps[20])
    with pytest.raises(pm.PellmellError, match="no later than"):
        lab.read_log({**log, "step": np.arange(50), "timestamp": stamps[::-1]}, time="timestamp")


def test_mpc_beats_the_potential_field_from_its_log_without_the_last_scenes():
    crowd, rows = pm.make_environment("crowd"), []
    for episode in range(30):
        scene, step, ended = crowd.reset(episode), 0, False
        while not ended:
            action = crowd.baseline("potential-field")
            after, reward, terminated, truncated = crowd.step(action)
            shared = (episode, step, *action, reward, terminated, *scene.context)
            rows += [(*shared, *place) for place in scene.objects]
            scene, step, ended = after, step + 1, terminated or truncated
    names = "episode,step,action.vx,action.vy,reward,done,goal_x,goal_y,x,y"
    fitted = lab.fit("crowd", "mpc", log=np.array(rows), columns=names)
    assert (fitted.warnings, fitted.td_errors[1] < fitted.td_errors[0] / 2) == ([], True)
    scores = lab.evaluate(fitted.agent, {"evaluation": {"episodes": 10}}, baselines=())
    assert scores.metrics["success"].mean >= 0.8
