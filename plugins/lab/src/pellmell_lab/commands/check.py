"""`pellmell check`: run the conformance kit on an installed component."""

import argparse
import tempfile
from collections import Counter

from hypothesis.configuration import set_hypothesis_home_dir

import pellmell as pm
from pellmell import testing
from pellmell_lab.commands._shared import add_imports, registry_of
from pellmell_lab.settings import parse_settings

_MARKS = {"ok": "ok  ", "skipped": "skip", "failed": "FAIL", "also failed": "also"}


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
    verdicts = []
    # Hypothesis would otherwise leave its cache in the user's folder.
    with tempfile.TemporaryDirectory() as cache:
        set_hypothesis_home_dir(cache)
        try:
            for verdict in testing.verdicts(checks, arguments.examples, arguments.seed):
                print(f"{_MARKS[verdict.result]}  {verdict.check}", flush=True)
                verdicts.append(verdict)
        finally:
            set_hypothesis_home_dir(None)
    for verdict in verdicts:
        if verdict.result == "failed":
            print(f"\n{verdict.report}")
    counts = Counter(verdict.result for verdict in verdicts)
    print(f"\n{counts['ok']} of {len(checks) - counts['skipped']} properties hold.")
    if counts["also failed"]:
        print("Those marked `also` fail too, perhaps for the same reason.")
    return 1 if counts["failed"] else 0
