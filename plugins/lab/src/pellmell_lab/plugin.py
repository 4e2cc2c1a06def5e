"""The built-in commands and observers, and the presets that join a task to a learner."""

from pathlib import Path

import pellmell as pm
from pellmell_lab.cli import Command

PELLMELL_CONTRACT = 1

_COMMANDS = {
    "run": "train an agent and score it beside a random policy",
    "compare": "run several variants on shared seeds",
    "resume": "carry on with an interrupted run or comparison",
    "eval": "score a saved agent",
    "watch": "draw what a saved agent sees and does",
    "match": "link the detections in a file into tracks",
    "fit": "learn an agent from a log",
    "list": "list the installed components and presets",
    "show": "show a component's options, or a preset resolved",
    "check": "run the conformance kit on a component",
    "new-plugin": "write a new plugin's folder",
}


@pm.hookimpl
def pellmell_commands() -> pm.Lazy:
    return {
        name: Command(summary, f"pellmell_lab.commands.{name.replace('-', '_')}")
        for name, summary in _COMMANDS.items()
    }


@pm.hookimpl
def pellmell_observers() -> pm.Lazy:
    return {
        "progress": "pellmell_lab.report.progress:ProgressBar",
        "report": "pellmell_lab.report.files:Report",
        "tensorboard": "pellmell_lab.report.tensorboard:TensorBoard",
    }


@pm.hookimpl
def pellmell_presets() -> pm.Presets:
    return pm.presets_in(Path(__file__).parent / "presets")
