"""`pellmell show`: a component's options, or a preset resolved."""

import argparse
from pathlib import Path

import tomli_w

import pellmell as pm
from pellmell_lab.catalog import component_text
from pellmell_lab.commands._shared import add_imports, registry_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a component, a preset or a TOML file")
    parser.add_argument("--kind", choices=(*pm.KINDS, "preset"), help="where a name has several")
    add_imports(parser)


def run(arguments: argparse.Namespace) -> None:
    name, registry = arguments.name, registry_of(arguments)
    kinds = [arguments.kind] if arguments.kind else [*pm.KINDS, "wrapper", "preset"]
    entries = [entry for entry in registry.entries if entry.kind in kinds]
    named = [entry for entry in entries if entry.name == name]
    sections = [component_text(entry, registry) for entry in named if entry.kind != "preset"]
    if len(sections) < len(named) or (not named and Path(name).is_file()):
        resolved = tomli_w.dumps(pm.load_spec(name, registry=registry).to_dict())
        sections.append(
            f"# {name if name.isprintable() else ascii(name)}, resolved\n{resolved}".rstrip()
        )
    if not sections:
        raise registry.unknown("component or preset", name, [entry.name for entry in entries])
    print("\n\n".join(sections))
