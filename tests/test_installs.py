"""Plugins against the core's wheel alone, in a clean environment. It needs a package index."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import pellmell as pm
from pellmell import testing
from pellmell_lab.cli import main
from pellmell_lab.scaffold import EXAMPLES

ROOT = Path(__file__).parents[1]


def call(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*words):
    return call(sys.executable, "-m", "uv", *words)


def wheel(folder, dist):
    uv("build", "--wheel", "--no-sources", "--out-dir", dist, folder)
    [built] = dist.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    uv("venv", "--python", sys.executable, folder / "venv")
    python = folder / "venv/bin/python"
    uv("pip", "install", "--python", python, f"{wheel(ROOT / 'core', folder / 'dist')}[testing]")
    return python


def install_and_test(python, folder, *selection):
    uv("pip", "install", "--python", python, wheel(folder, folder / "dist"))
    assert re.search(r"\d+ passed", call(python, "-m", "pytest", *selection, cwd=folder))


def test_the_tutorials_plugin(python, tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    for name, source in re.findall(r"file=mutual/(\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(source, "utf-8")
    install_and_test(python, tmp_path)


@pytest.mark.parametrize("kind", pm.KINDS)
def test_a_new_plugin_passes_untouched(python, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["new-plugin", f"my-{kind}", "--kind", kind]) == 0
    assert main(["new-plugin", f"my-{kind}", "--kind", kind]) == 2
    install_and_test(python, tmp_path / f"my-{kind}", "-k", "declarations")
    testing.check(EXAMPLES[kind], examples=6)  # the rest here, where all is compiled already
