"""Compiled code is cached safely, and runs where nothing can be cached."""

import os
import subprocess
import sys

CALLER = """
from pellmell import jit
from shop.prices import price

@jit.entry
def bill(count: int) -> float:
    return count * price()
"""
PRICES = "from pellmell import jit\n@jit.inner\ndef price(): return {}"
USE = "from pellmell import jit; from shop.till import bill; jit.prepare(); print(bill(2))"


def package(folder, price):
    (folder / "shop").mkdir(exist_ok=True)
    (folder / "shop/prices.py").write_text(PRICES.format(price))
    if not (folder / "shop/till.py").exists():
        (folder / "shop/till.py").write_text(CALLER)


def run(folder, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    line = [sys.executable, "-B", "-c", USE]
    done = subprocess.run(line, cwd=folder, env=environment | variables, capture_output=True)
    return done.stdout.strip(), b"compiling" in done.stderr


def test_the_cache_is_used_until_a_function_in_another_file_changes(tmp_path):
    package(tmp_path, 1.5)
    assert [run(tmp_path), run(tmp_path)] == [(b"3.0", True), (b"3.0", False)]
    package(tmp_path, 2.5)
    assert run(tmp_path) == (b"5.0", True)


def test_it_runs_with_no_writable_cache(tmp_path):
    package(tmp_path, 1.5)
    (blocked := tmp_path / "shop/__pycache__").touch()  # a file, so that not even root can use it
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (b"3.0", True)
