"""`pellmell run`: train an agent, and score it beside the baselines."""

import argparse

from pellmell_lab.commands._running import add_experiment, experiment


def configure(parser: argparse.ArgumentParser) -> None:
    add_experiment(parser, seeds=1)
    parser.add_argument("--record", metavar="FILE", help="write every step, as pellmell fit reads")


def run(arguments: argparse.Namespace) -> int:
    return experiment("run", arguments, {}, arguments.record)
