"""`pellmell list`: the installed components and presets, and any broken plugin."""

import argparse

import pellmell as pm
from pellmell_lab.catalog import summary
from pellmell_lab.commands._shared import add_imports, registry_of

_KINDS = (*pm.KINDS, "preset")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", choices=_KINDS, help="only this kind")
    add_imports(parser)


def run(arguments: argparse.Namespace) -> None:
    registry = registry_of(arguments)
    names = max((len(entry.name) for entry in registry.entries), default=0)
    packages = max((len(entry.package) for entry in registry.entries), default=0)
    for kind in [arguments.kind] if arguments.kind else _KINDS:
        print(pm.Registry.plural(kind))
        for entry in sorted((e for e in registry.entries if e.kind == kind), key=lambda e: e[:3]):
            line = f"  {entry.name:<{names}}  {entry.package:<{packages}}"
            print(f"{line}  {summary(entry, registry)}".rstrip())
    if registry.broken:
        print("broken plugins")
    for package, problem in registry.broken.items():
        print(f"  {package}: {problem}")
