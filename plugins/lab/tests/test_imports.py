"""A user's own file, named with --import."""

import sys
from pathlib import Path

import gymnasium
import pytest

MINE = """
import gymnasium, numpy as np, pellmell as pm
from lamp_rules import PAY

class Lamp(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = int(self.np_random.integers(2))
        return self.lit, {}

    def step(self, action):
        return self.lit, PAY * (action == self.lit), True, False, {}

class Total(pm.Fusion):
    def fuse(self, view, actions, q):
        return q.sum(axis=0)

gymnasium.register("Lamp-v0", "my_lamp:Lamp")

@pm.hookimpl
def pellmell_fusions():
    return {"total": Total}
"""
SPEC = 'steps = 30\nenvironment = { name = "gym", id = "Lamp-v0" }\nfusion.name = "total"'
IMPORT = "--import code/my_lamp.py"


@pytest.fixture(autouse=True)
def mine(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("code").mkdir()
    Path("code/my_lamp.py").write_text(MINE)
    Path("code/lamp_rules.py").write_text("PAY = 1.0")
    Path("lamp.toml").write_text(SPEC)
    yield
    forget()


def forget():
    gymnasium.registry.pop("Lamp-v0", None)
    sys.modules.pop("my_lamp", None)


def test_a_file_serves_every_command_and_every_worker(cli):
    result = cli(f"run lamp.toml {IMPORT} --seeds 2 --jobs 2 --out run --json")
    assert result["seeds"] == [0, 1]
    assert cli(f"resume run {IMPORT} --json")["metrics"] == result["metrics"]
    assert cli(f"eval run {IMPORT} --json")["metrics"]["length"]["mean"] == 1
    assert "code/my_lamp.py" in cli(f"list fusion {IMPORT}")
    assert "FAIL" not in cli(f"check total --examples 1 {IMPORT}")
    for command in ("resume", "eval", "watch"):
        assert IMPORT in cli(f"{command} run", status=2)


def test_without_it_the_error_says_how_to_bring_ones_own(cli):
    assert "--import FILE_OR_MODULE" in cli("run lamp.toml", status=2)
    assert "gymnasium.register" in cli("run lamp.toml --set fusion.name=sum", status=2)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("faulty.py", "\n1 / 0", "ZeroDivisionError: division by zero (line 2)"),
        ("json.py", "import json; json.loads('')", "JSONDecodeError"),  # it hides no module
        ("undecorated.py", "def pellmell_fusions(): ...", "put @pellmell.hookimpl above it"),
        ("notes.txt/", "", "takes a .py file or a module's name"),
    ],
)
def test_a_file_that_cannot_be_imported_is_named_with_the_cause(cli, name, source, message):
    Path(name).write_text(source)
    assert message in cli(f"list --import {name}", status=2)
