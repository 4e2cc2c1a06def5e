"""What must hold from one process to the next."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pellmell as pm

CLI = "import sys; from pellmell_lab.cli import main; status = main(); "
CARRY_ON = """
import pellmell as pm
agent, maze = pm.load("agent.npz"), pm.make_environment("maze")
maze.restore(pm.read_state("maze.npz")["maze"])
for _ in range(600):
    agent.observe(*maze.step(agent.act()))
agent.save("agent.npz")
"""


def python(folder, source, *words):
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    line = [sys.executable, "-c", source, *words]
    return subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)


def test_400_steps_and_600_in_a_new_process_equal_1000(tmp_path):
    def trained(steps, seed=7):
        maze = pm.make_environment("maze")
        pm.train(agent := pm.Agent(maze.schema, seed=seed), maze, steps)
        return agent, maze

    agent, maze = trained(400)
    agent.save(tmp_path / "agent.npz")
    pm.write_state(tmp_path / "maze.npz", {"maze": maze.state()})
    python(tmp_path, CARRY_ON).check_returncode()
    resumed = pm.load(tmp_path / "agent.npz").parts.filter.mean
    assert np.array_equal(resumed, trained(1000)[0].parts.filter.mean)
    assert not np.array_equal(resumed, trained(1000, seed=8)[0].parts.filter.mean)


def test_help_imports_nothing_heavy(tmp_path):
    spy = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules)); "
    assert python(tmp_path, spy + CLI, "--help").stdout.endswith("False\n")


def test_a_run_imports_only_the_components_it_names(tmp_path):
    loaded = "print([m for m in ('gymnasium', 'pellmell_bayes.filters') if m in sys.modules])"
    words = ["run", "maze-paper", "--steps", "5", "--baselines", "none"]
    assert python(tmp_path, CLI + loaded, *words).stdout.endswith("[]\n")


def test_check_fails_on_a_faulty_plugin_and_list_shows_a_broken_one(tmp_path):
    (info := tmp_path / "shaky-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: shaky\nVersion: 1")
    (info / "entry_points.txt").write_text("[pellmell]\na = shaky\nb = no_such_module")
    (tmp_path / "shaky.py").write_text(
        "import pellmell as pm\n"
        "class First(pm.Fusion):\n"
        "    def fuse(self, view, actions, q): return q[0]\n"
        "@pm.hookimpl\n"
        "def pellmell_fusions(): return {'first': First}\n"
    )
    checked = python(tmp_path, CLI + "sys.exit(status)", "check", "first")
    assert checked.returncode == 1
    assert "FAIL  fusion-first-ignores-row-order" in checked.stdout
    assert "shaky: ModuleNotFoundError" in python(tmp_path, CLI, "list", "fusion").stdout


PROGRAM = [sys.executable, "-c", CLI + "sys.exit(status)"]


def test_a_closed_or_full_output_gives_no_traceback():
    reader, closed = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full:
        for output, said in ((closed, ""), (full, "cannot write the output: No space")):
            done = subprocess.run([*PROGRAM, "show", "sum"], stdout=output, stderr=subprocess.PIPE)
            assert (done.returncode, done.stderr.count(b"\n")) == (1, bool(said))
            assert said in done.stderr.decode()
    os.close(closed)


@pytest.mark.parametrize("module", ["pluggy", "numpy._core.multiarray"])
def test_ctrl_c_during_start_up_gives_no_traceback(module, tmp_path):
    press = "lambda event, names: event == 'import' and names[0] == %r and signal.raise_signal(2)"
    source = f"import signal, sys; sys.addaudithook({press % module}); {CLI}"
    assert python(tmp_path, source, "run", "maze").stderr == "pellmell: interrupted\n"


DEPLOYED = """
import sys
for name in ("pellmell_lab", "pellmell_gym", "pellmell_worlds", "gymnasium", "matplotlib"):
    sys.modules[name] = None
import numba.core.event, numpy as np, pellmell as pm
policy, rng = pm.load("policy.npz"), np.random.default_rng(0)
with numba.core.event.install_recorder("numba:compile") as compiling:
    policy.begin(pm.Scene())
    for count in rng.integers(0, 30, 200):
        policy.act(), policy.explain()
        policy.observe(pm.Scene(rng.integers([-9, -9, 0], [9, 9, 2], (count, 3))))
print(len(compiling.buffer))
"""


def test_a_frozen_policy_runs_on_its_learners_plugins_alone_and_never_compiles(tmp_path):
    maze = pm.make_environment("maze")
    pm.train(agent := pm.Agent(maze.schema, "maze"), maze, 300)
    agent.frozen().save(tmp_path / "policy.npz")
    done = python(tmp_path, DEPLOYED)
    assert done.stdout == "0\n", done.stderr
