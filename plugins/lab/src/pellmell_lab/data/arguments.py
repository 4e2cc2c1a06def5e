"""What the commands that read a table share."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import pellmell as pm


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--columns", metavar="A,B,C", help="every column's name, for a file without a header")
    add("--separator", metavar="CHAR", help="a character, tab or space (default: detected)")
    add("--decimal", metavar="MARK", help="a point or a comma, where the file leaves doubt")


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("columns", "separator", "decimal")}


def note(text: str) -> None:
    print(text, file=sys.stderr)


def check_output(path: str | os.PathLike[str], *inputs: Any) -> None:
    """Refuse, before any work, a path that cannot be written or that is one of the inputs."""
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        why = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise pm.PellmellError(f"cannot write {path}: {why}")
    if path.exists() and not path.is_file():
        raise pm.PellmellError(f"cannot write {path}: it is not an ordinary file")
    for other in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise pm.PellmellError(f"writing {path} would replace {other}: choose another name")
