"""`pellmell new-plugin`: write the folder of a plugin that installs and passes its tests."""

import argparse
import re
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import pellmell as pm
from pellmell_lab.scaffold import module_name, plugin_files
from pellmell_lab.settings import parse_value

_LONGEST_NAME = 64


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="of the folder, the distribution and the component")
    add("--kind", required=True, choices=list(pm.KINDS), help="the kind of component")


def run(arguments: argparse.Namespace) -> None:
    name, kind = arguments.name, arguments.kind
    _check_spelling(name)
    folder = Path(name)
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise pm.PellmellError(f"{folder.resolve()} already exists: choose another name")
        _check_free(name, kind)
        for path, text in plugin_files(name, kind).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")
            print(folder / path)
    except OSError as error:
        raise pm.PellmellError(f"cannot write {error.filename}: {error.strerror}") from None
    print(f'\nNext: cd {name} && pip install -e ".[test]" && pytest')


def _check_spelling(name: str) -> None:
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", name):
        raise pm.PellmellError(
            f"{name!r} cannot name a plugin. Start with a letter, and use up to {_LONGEST_NAME} "
            "letters and digits, with - or _ between words, as in near-match."
        )
    if parse_value(name) != name:
        raise pm.PellmellError(f"{name!r} cannot name a plugin: --set would read it as a value")


def _check_free(name: str, kind: str) -> None:
    """Refuse a name whose installation would replace a package or make a component ambiguous."""
    namesakes = [entry for entry in pm.Registry().entries if entry.name == name]
    if any(entry.package == name for entry in namesakes):
        return  # the same plugin, written afresh
    owners = [f"the {kind} in {entry.package}" for entry in namesakes if entry.kind == kind]
    owners += [f"the installed package {found.name}" for found in distributions(name=name)]
    if find_spec(module := module_name(name)):
        owners.append(f"the module {module}")
    if owners:
        raise pm.PellmellError(f"the name {name!r} is taken by {owners[0]}: choose another")
