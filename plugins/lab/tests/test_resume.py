"""An interrupted run reaches the very result it would have had."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import pellmell as pm
import pellmell_lab as lab
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.pools import drive
from pellmell_lab.runs.work import Order, Stretch

FIXTURES = Path(__file__).parent / "fixtures"
SMALL = {"steps": 40, "parameterization": {"bits": 8}, "evaluation": {"episodes": 2}}
TAUGHT = {"teaching": [{"steps": 10, "environment": {"walls": 0}}], "detector": {"missed": 0.1}}


def outcome(results):
    return results.metrics, results.variants[0].curves.tolist(), results.variants[0].counts


COPIES = {"environment": {"num_envs": 3}, "steps": 200}
TASKS = {"saved": ("maze", SMALL, TAUGHT), "replayed": ("cartpole", SMALL)}
TASKS["streams"] = ("cartpole", SMALL, COPIES)
CONTINUOUS = {"environment": {"name": "gym", "id": "Pendulum-v1"}, "evaluation": {"episodes": 1}}
TASKS["continuous"] = ("bayes", CONTINUOUS, {"steps": 40})


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.parametrize("writes", [1, 10, 11])
def test_after_a_full_disk(task, writes, tmp_path, monkeypatch):
    whole = lab.run(*task, record=tmp_path / "whole.csv", baselines=())
    count = itertools.count()

    def filling(_):
        if next(count) >= writes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(pm.PellmellError, match="No space"):
        patch.setattr(os, "fsync", filling)
        places = {"out": tmp_path / "run", "record": tmp_path / "log.csv"}
        lab.run(*task, checkpoint_seconds=1e-9, baselines=(), **places)
    assert outcome(lab.resume(tmp_path / "run")) == outcome(whole)
    assert (tmp_path / "log.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert len(lab.read_log(tmp_path / "log.csv").steps) == whole.variants[0].curves[..., 1].sum()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_after_a_signal(cli, blow):
    words = "run maze --steps 6000 --seeds 2 --baselines none --set parameterization.bits=12 --json"
    script = "import sys; from pellmell_lab.cli import main; sys.exit(main())"
    rest = ["--out", "run", "--jobs", "2", "--checkpoint-seconds", "0.02"]
    with subprocess.Popen([sys.executable, "-c", script, *words.split(), *rest]) as process:
        while not list(Path("run").glob("agents/*.npz")):
            assert process.poll() is None
            time.sleep(0.01)
        assert "another process is writing" in cli("resume run", status=2)
        process.send_signal(blow)
    assert not Path("run/results.json").exists()
    assert cli("resume run --jobs 1 --json")["metrics"] == cli(f"{words} --jobs 1")["metrics"]


def test_a_folder_of_format_1_resumes_and_its_agent_and_log_open(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    halfway = pm.load(folder / "agents/variant1-seed1.npz")
    assert halfway.values() == pytest.approx([0.09787, -0.15667, -0.91782, -0.24416], abs=1e-5)
    finished = json.loads((folder / "jobs/variant1-seed0.json").read_text())["metrics"]
    results = lab.resume(folder, jobs=1)
    assert results.metrics["reward_per_step"].per_seed[0] == finished["reward_per_step"]
    assert pm.load(folder / "agents/variant1-seed1.npz").steps == 40
    assert len(lab.read_log(FIXTURES / "log-1.csv").steps) == 5


def test_a_resumed_job_counts_its_earlier_steps_once(tmp_path, monkeypatch):
    folder, steps = shutil.copytree(FIXTURES / "run-1", tmp_path / "run"), []
    monkeypatch.setattr("tqdm.tqdm.update", lambda _, count: steps.append(count))
    earlier = pm.load(folder / "agents/variant1-seed1.npz").steps
    lab.resume(folder, jobs=1, progress=True)
    assert (steps[0], sum(steps)) == (earlier, 40)


def test_what_is_no_run_folder_or_a_newer_one_is_refused(cli):
    assert "not a run folder" in cli("resume nowhere", status=2)
    Folder(Path("new")).write("run.json", '{"format": 99}')
    assert "format 99" in cli("resume new", status=2)


class Drifting(pm.Environment):
    """It cannot save its state, and never ends. It counts how often it is built."""

    built = 0

    def setup(self):
        self.schema = pm.Schema(context=[pm.Field("x", 0, 1)], actions=2)
        Drifting.built += 1

    def reset(self, seed):
        return pm.Scene((), np.random.default_rng().random(1))

    def step(self, action):
        return pm.Outcome(self.reset(0), 0.0)


def interrupted(monkeypatch, *sources, checkpoints, **options):
    """Stop a run just after so many checkpoints."""
    keep, count = Folder.keep, itertools.count(1)

    def keep_and_stop(self, job, stretch):
        keep(self, job, stretch)
        if next(count) == checkpoints:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "keep", keep_and_stop)
        lab.run(*sources, checkpoint_seconds=1e-9, baselines=(), **options)


def test_a_checkpoint_leaves_the_job_alive_and_only_a_resume_can_lose_an_episode(
    tmp_path, monkeypatch
):
    spec = {**SMALL, "environment": {"name": "drifting"}}
    options = {"registry": pm.Registry().add("drifting", Drifting)}
    interrupted(monkeypatch, spec, checkpoints=3, out=tmp_path, **options)
    assert Drifting.built == 2  # to check the spec, and to train
    assert "1 episodes could not be restored" in str(lab.resume(tmp_path, **options))


def test_slow_saving_stretches_the_time_between_checkpoints(tmp_path):
    asked, answers = (
        [],
        [Stretch(packing_seconds=0.1), Stretch(packing_seconds=4), Stretch(error="x")],
    )
    order = Order(None, True, None, None, [], ())
    drive(order, Folder(tmp_path), lambda seconds: asked.append(seconds) or answers.pop(0))
    assert asked == pytest.approx([30, 30, 80], rel=0.05)


def test_resuming_under_other_versions_says_so_and_reports_both(tmp_path, monkeypatch, caplog):
    interrupted(monkeypatch, "maze-paper", {"steps": 9}, checkpoints=1, out=tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["versions"]["numpy"] = "1.0"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    lab.resume(tmp_path)
    both = f"numpy 1.0, then {np.__version__}"
    assert both in caplog.text
    assert both in (tmp_path / "report.html").read_text()
