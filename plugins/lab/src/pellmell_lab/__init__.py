"""Runs, comparisons and evaluations, as the `pellmell` command does them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pellmell_lab.cli import Command
    from pellmell_lab.data.fitting import fit
    from pellmell_lab.data.log_reader import read_log
    from pellmell_lab.data.matching import match
    from pellmell_lab.runs.evaluation import evaluate
    from pellmell_lab.runs.experiment import compare, resume, run
    from pellmell_lab.runs.observers import Observer
    from pellmell_lab.runs.scoring import score

__all__ = [
    "Command",
    "Observer",
    "compare",
    "evaluate",
    "fit",
    "match",
    "read_log",
    "resume",
    "run",
    "score",
]
_HOMES = {
    "Command": "cli",
    "Observer": "runs.observers",
    "compare": "runs.experiment",
    "evaluate": "runs.evaluation",
    "fit": "data.fitting",
    "match": "data.matching",
    "read_log": "data.log_reader",
    "resume": "runs.experiment",
    "run": "runs.experiment",
    "score": "runs.scoring",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pellmell --help` loads nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
