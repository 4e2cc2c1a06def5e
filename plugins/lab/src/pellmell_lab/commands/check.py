"""`pellmell check`: run the conformance kit on an installed component."""

import argparse
import tempfile

from hypothesis.configuration import set_hypothesis_home_dir

import pellmell as pm
from pellmell import testing
from pellmell_lab.commands._shared import add_imports, registry_of
from pellmell_lab.settings import parse_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a component; if several kinds have the name, all of them")
    add("--kind", choices=list(pm.KINDS), help="only the component of this kind")
    add("--set", action="append", default=[], metavar="OPTION=VALUE", help="hold an option fixed")
    add("--examples", type=int, default=testing.EXAMPLES, metavar="N", help="inputs per property")
    add("--seed", type=int, default=0, metavar="S", help="another seed gives other inputs")
    add_imports(parser)


def run(arguments: argparse.Namespace) -> int:
    options, registry = parse_settings(arguments.set), registry_of(arguments)
    checks = testing.checks(arguments.name, kind=arguments.kind, options=options, registry=registry)
    failures = []
    # Hypothesis would otherwise leave its cache in the user's folder.
    with tempfile.TemporaryDirectory() as cache:
        set_hypothesis_home_dir(cache)
        try:
            for check in checks:
                try:
                    check.run(arguments.examples, arguments.seed)
                    print(f"ok    {check}", flush=True)
                except testing.ConformanceError as failure:
                    print(f"FAIL  {check}", flush=True)
                    failures.append(failure)
        finally:
            set_hypothesis_home_dir(None)
    for report in failures:
        print(f"\n{report}")
    print(f"\n{len(checks) - len(failures)} of {len(checks)} properties hold.")
    return 1 if failures else 0
