"""Arguments that several commands take."""

import argparse
import sys
from typing import Any

import pellmell as pm
from pellmell_lab.imports import Import, with_imports
from pellmell_lab.settings import parse_value


def note(text: str) -> None:
    print(text, file=sys.stderr)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--columns", metavar="A,B,C", help="every column's name, for a file without a header")
    add("--separator", metavar="CHAR", help="a character, tab or space (default: detected)")
    add("--decimal", metavar="MARK", help="a point or a comma, where the file leaves doubt")


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("columns", "separator", "decimal")}


def add_settings(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help=f"such as {example}"
    )


def add_imports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="imports",
        metavar="FILE_OR_MODULE",
        action="append",
        default=[],
        help="your own code, which registers an environment or offers components",
    )


def registry_of(arguments: argparse.Namespace) -> pm.Registry:
    return with_imports(map(Import.of, arguments.imports))


def axes(given: list[str]) -> dict[str, list[Any]]:
    """Each KEY=A,B as a key and its values. A value may be a list or a table."""
    found: dict[str, list[Any]] = {}
    for axis in given:
        key, _, text = (part.strip() for part in axis.partition("="))
        if not key or not text or key in found:
            raise pm.PellmellError(f"--vary takes KEY=A,B, once for each key, not {axis!r}")
        values = parse_value(text)
        if not isinstance(values, list):
            values = parse_value(f"[{text}]")
        if not isinstance(values, list):
            values = [parse_value(word) for word in text.strip("[]").split(",") if word]
        found[key] = values
    return found
