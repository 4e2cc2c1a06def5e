"""Runs and comparisons, from the command line and from Python."""

import csv
import os
import tomllib
from pathlib import Path

import numpy as np
import pytest

import pellmell as pm
import pellmell_lab as lab
from pellmell_lab.runs.audit import Audit
from pellmell_lab.runs.statistics import summarize

QUICK = "maze-paper --steps 400 --jobs 1 --baselines random"


def test_run_prints_one_object_and_never_overwrites(cli):
    result = cli(f"run {QUICK} --seeds 2 --json")
    assert set(result["metrics"]["reward_per_step"]) >= {"mean", "median", "low", "high"}
    assert len(result["metrics"]["reward_per_step"]["per_seed"]) == 2
    assert min(result["cpu_seconds"][part] for part in ("agent", "environment")) > 0
    assert pm.load_spec("runs/maze-paper-1/spec.toml") == pm.load_spec(result["spec"])
    assert pm.load("runs/maze-paper-1/agents/variant1-seed1.npz").steps == 400
    assert "random" in cli(f"run {QUICK}")
    assert Path("runs/maze-paper-2/report.html").exists()
    assert "never overwrites" in cli(f"run {QUICK} --out runs/maze-paper-1", status=2)


def test_reward_per_step_is_the_last_quarter_of_a_plain_loop():
    environment = pm.make_environment("nyd")
    rewards = pm.train(pm.Agent(environment.schema, "nyd-paper", 7), environment, 400, seed=7)
    results = lab.run("nyd-paper", {"steps": 400}, first_seed=7, baselines=())
    assert results.metrics["reward_per_step"].mean == pytest.approx(rewards[300:].mean())


def test_seeds_alone_decide_the_results():
    def per_seed(jobs):
        np.random.seed(jobs)  # noqa: NPY002
        results = lab.run("nyd", {"steps": 300}, seeds=3, jobs=jobs, baselines=())
        return results.variants[0].curves.tolist()

    first, second, _ = alone = per_seed(1)
    assert alone == per_seed(3)
    assert first != second


def test_episodic_tasks_are_scored_beside_all_three_baselines():
    results = lab.run("wet-chicken-bayes", {"steps": 200, "evaluation": {"episodes": 20}})
    assert {"return", "discounted_return", "length"} <= set(results.metrics)
    random, constant, ceiling = (row.metrics["discounted_return"].mean for row in results.baselines)
    assert max(random, constant) < 6 < ceiling


def test_teaching_stages_come_first_and_must_keep_the_schema():
    stage = {"steps": 100, "environment": {"walls": 0}}
    results = lab.run(
        "maze-paper",
        {"steps": 100, "environment": {"walls": 60}, "teaching": [stage]},
        baselines=(),
    )
    [curve] = results.variants[0].curves
    assert curve[:, 1].sum() == 200
    assert curve[:50, 0].min() == 0 > curve[50:, 0].min()
    with pytest.raises(pm.PellmellError, match="teaching stage 1"):
        lab.run("maze-paper", {"teaching": [{"environment": {"size": 30}}]})


def test_a_grid_shares_seeds_and_pairs_its_differences(cli):
    vary = "--vary matcher.name=greedy,motion --vary discount=0.5,0.9"
    variants = cli(f"compare {QUICK} --seeds 2 {vary} --json")["variants"]
    assert [list(v["varied"].values()) for v in variants[1:3]] == [["greedy", 0.9], ["motion", 0.5]]
    greedy, motion = (np.array(variants[k]["metrics"]["wrong_pairs"]["per_seed"]) for k in (0, 2))
    assert variants[2]["differences"]["wrong_pairs"]["per_seed"] == (motion - greedy).tolist()


def test_a_spec_can_hold_the_grid_and_presets_can_be_varied(cli):
    Path("grid.toml").write_text('[vary]\nextends = ["parallel-q", "planner"]')
    variants = cli("compare maze grid.toml --steps 20 --seeds 1 --jobs 1 --json")["variants"]
    assert [variant["spec"]["fusion"]["name"] for variant in variants] == ["sum", "lookahead"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary gama=0.5,0.9", "Did you mean 'discount'"),
        ("--vary explorer.name=epsilon,thompson", "variant explorer.name=thompson: "),
        (f"--vary steps={'1,' * 99}1 --vary discount={'1,' * 99}1", "10,000 variants"),
        ("--seeds 0", "seeds must be at least 1"),
        ("--vary steps", "KEY=A,B"),
    ],
)
def test_a_bad_comparison_is_refused_before_anything_runs(cli, words, message):
    assert message in cli(f"compare {QUICK} {words}", status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("jobs", "trouble"), [(1, "raise"), (2, "exit")])
def test_a_variant_that_crashes_does_not_lose_the_others(jobs, trouble):
    class Crashing(pm.Fusion):
        def fuse(self, view, actions, q):
            return os._exit(3) if trouble == "exit" else 1 / 0

    results = lab.compare(
        "maze-paper",
        {"steps": 50},
        vary={"fusion.name": ["crashing", "sum"]},
        seeds=1,
        jobs=jobs,
        registry=pm.Registry().add("crashing", Crashing),
        baselines=(),
    )
    assert [(row.seeds, len(row.failures)) for row in results.variants] == [([], 1), ([0], 0)]
    assert "1 of 1 seeds failed" in str(results)


def test_users_text_stays_text_in_the_report_and_the_csv(tmp_path):
    name, registry = "<script>$\\x$", pm.Registry()
    registry.add(name, registry.component("fusion", "sum"))
    vary = {"fusion.name": [name]}
    lab.compare("maze-paper", {"steps": 8}, vary=vary, seeds=1, out=tmp_path, registry=registry)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    rows = list(csv.DictReader((tmp_path / "curves.csv").read_text().splitlines()))
    assert [(row["variant"], int(row["step"])) for row in rows][-1] == (f"fusion.name={name}", 8)


def test_statistics_by_hand():
    summary = summarize([0, 1, 2, 3, 4, 5, 6, 99])
    assert (summary.mean, summary.median, summary.iqm) == (15, 3.5, 3.5)
    assert summary.low < 4 < 30 < summary.high
    assert summarize([0.1] * 3)[:4] == (0.1,) * 4


def test_the_audit_by_hand():
    view, audit = pm.View(pm.Scene(np.zeros((3, 1))), None), Audit([7, 8, 9])
    step = pm.Step(view, 0, view, np.array([0, 2, 1]), 1.0, np.ones(1))
    lessons = pm.Lessons(np.arange(4), np.arange(4), np.array([0.9, 0.1, 0, 0]))
    trace = pm.Trace(step, lessons, np.arange(3), np.arange(3))
    audit.see(trace, pm.Truth(np.array([7, 8, 9]), np.array([8])), per_object=True)
    assert audit.metrics() == {"wrong_pairs": 2 / 3, "wrong_attribution": 1}


def test_eval_scores_in_a_changed_world_and_leaves_the_agent(cli):
    cli(f"run {QUICK} --out run")
    saved = Path("run/agents/variant1-seed0.npz").read_bytes()
    changes = "--set environment.walls=0 --set evaluation.episodes=2 --baselines none --json"
    for flag in ("", "--learn"):
        result = cli(f"eval run {changes} {flag}")
        assert result["spec"]["environment"]["walls"] == 0
        assert result["metrics"]["reward_per_step"]["mean"] >= 0
    assert Path("run/agents/variant1-seed0.npz").read_bytes() == saved
    assert "differ in objects field" in cli("eval run nyd", status=2)
    assert "keeps its matcher" in cli("eval run planner", status=2)


def test_list_and_show(cli):
    assert "motion" in cli("list matcher")
    assert "gate = unset" in cli("show motion")
    assert "walls = 10" in cli("show maze-paper")
    assert "Did you mean 'motion'" in cli("show moton", status=2)


class Dash(pm.Environment):
    """Four steps at the speed of the action. An episode with an even seed succeeds."""

    offers = ("episodic",)
    baselines = ("flat/out",)

    def setup(self):
        self.schema = pm.Schema(context=[pm.Field("x", 0, 1)], actions=3)

    def reset(self, seed):
        self.lucky, self.speeds = seed % 2 == 0, []
        return pm.Scene((), [0])

    def step(self, action):
        self.speeds.append(action * len(self.speeds))
        return pm.Outcome(pm.Scene((), [0]), 0.0, len(self.speeds) == 4)

    def baseline(self, name):
        return 2

    def readings(self):
        success = self.lucky and len(self.speeds) == 4
        return {"success": success, "speed": self.speeds[-1]} | ({"time": 4} if success else {})


def test_readings_are_per_episode_and_a_world_may_bring_baselines():
    spec = {"environment": {"name": "dash"}, "steps": 8, "evaluation": {"episodes": 200}}
    results = lab.run(spec, registry=pm.Registry().add("dash", Dash))
    assert [row.label for row in results.baselines] == ["random", "constant", "flat/out"]
    own = {name: summary.mean for name, summary in results.baselines[2].metrics.items()}
    assert own["success"] == pytest.approx(0.5, abs=0.1)
    assert (own["time"], own["speed"], own["speed_per_step"]) == (4, 6, 3)
    assert "success_per_step" not in own


def test_no_output_takes_the_place_of_an_agent_a_report_or_a_comment(cli):
    Path("run").mkdir()
    assert "writes" in cli(f"run {QUICK} --out run --record run/curves.csv", status=2)
    cli(f"run {QUICK} --out run --record run/steps.csv")
    agent = "run/agents/variant1-seed0.npz"
    assert "holds a trained agent" in cli(f"fit --log run/steps.csv --out {agent}", status=2)
    Path("a\nsteps = 1 #.toml").write_text("steps = 7")
    assert tomllib.loads(cli("show", "a\nsteps = 1 #.toml"))["steps"] == 7
