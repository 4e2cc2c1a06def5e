"""`pellmell resume`: carry on with an interrupted run or comparison."""

import argparse
from functools import partial

from pellmell_lab.commands._running import add_workers, finish, worker_options
from pellmell_lab.runs.experiment import resume


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    add_workers(parser)


def run(arguments: argparse.Namespace) -> int:
    work = partial(resume, arguments.folder, **worker_options(arguments))
    return finish(work, arguments.folder, arguments)
