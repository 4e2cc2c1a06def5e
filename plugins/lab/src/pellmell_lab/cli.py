"""The `pellmell` command. Only the chosen command's module is imported, so `--help` is quick."""

import argparse
import atexit
import gc
import importlib
import sys
from collections.abc import Sequence

COMMANDS = {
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


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 2 for a user's error, 1 for anything else."""
    if argv is None:  # the last garbage collection, over Numba's objects, is a sixth of a short run
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="pellmell", description="Learn to act from unordered, unlabelled lists of objects."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"pellmell_lab.commands.{name.replace('-', '_')}")
            module.configure(command)
    arguments = parser.parse_args(words)

    from pellmell import PellmellError

    try:
        return int(module.run(arguments) or 0)
    except PellmellError as error:
        print(f"pellmell: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pellmell: interrupted", file=sys.stderr)
        return 1
