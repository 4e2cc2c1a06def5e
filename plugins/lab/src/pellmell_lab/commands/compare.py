"""`pellmell compare`: run several variants on shared seeds."""

import argparse

from pellmell_lab.commands._running import add_experiment, experiment
from pellmell_lab.commands._shared import axes


def configure(parser: argparse.ArgumentParser) -> None:
    add_experiment(parser, seeds=5)
    parser.add_argument(
        "--vary",
        metavar="KEY=A,B",
        action="append",
        default=[],
        help="such as matcher.name=greedy,motion or extends=default,planner; several make a grid",
    )


def run(arguments: argparse.Namespace) -> int:
    return experiment("compare", arguments, axes(arguments.vary))
