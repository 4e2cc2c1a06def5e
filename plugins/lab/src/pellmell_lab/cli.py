"""The `pellmell` command. Only the chosen command's module is imported, so `--help` is quick."""

import argparse
import atexit
import gc
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import pellmell as pm


class Command(NamedTuple):
    """What a plugin's hook `pellmell_commands` offers under a command's name.

    `code` is a module or any other object, or the name of a module to import when the command is
    run. It has `configure(parser)`, which adds its arguments to an `argparse` parser, and
    `run(arguments)`, which may return an exit status.
    """

    summary: str
    code: Any


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 2 for a user's error, 1 for anything else."""
    if argv is None:  # the last garbage collection, over Numba's objects, is a sixth of a short run
        atexit.register(gc.freeze)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except pm.PellmellError as error:
        print(f"pellmell: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pellmell: interrupted", file=sys.stderr)
        return 1


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="pellmell", description="Learn to act from unordered, unlabelled lists of objects."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    registry = pm.Registry()
    offered = {entry.name: entry.target for entry in registry.entries if entry.kind == "command"}
    for name, target in offered.items():
        summary = str(getattr(target, "summary", "")).replace("%", "%%")
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            code = _code(name, registry)
            code.configure(command)
    arguments = parser.parse_args(words)
    return int(code.run(arguments) or 0)


def _code(name: str, registry: pm.Registry) -> Any:
    command = registry.load("command", name)
    if not isinstance(command, Command):
        raise pm.PellmellError(f"command {name!r} must be a pellmell_lab.Command, not {command!r}")
    return pkgutil.resolve_name(command.code) if isinstance(command.code, str) else command.code
