"""What the commands that train or score agents share."""

import argparse
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pellmell_lab.commands._shared import add_imports, add_settings, note
from pellmell_lab.imports import as_options
from pellmell_lab.runs.cluster import SchedulerLostError
from pellmell_lab.runs.experiment import Request, WorkerOptions, Workers, make_plan, start
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import BASELINES
from pellmell_lab.runs.results import Results
from pellmell_lab.settings import parse_settings


def add_scoring(parser: argparse.ArgumentParser, seeds: int) -> None:
    add = parser.add_argument
    add("--seeds", metavar="N", type=int, default=seeds, help="default: %(default)s")
    add("--first-seed", metavar="S", type=int, default=0, help="default: %(default)s")
    add(
        "--baselines",
        metavar="A,B",
        type=lambda text: [name.strip() for name in text.split(",") if name != "none"],
        help=f"some of {', '.join(BASELINES)} and the task's own, or none (default: all)",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--jobs", metavar="N", type=int, help="processes (default: one for each core)")
    add("--cluster", metavar="ADDRESS", help="run the jobs on a Dask scheduler's workers")
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--observer", metavar="NAME", action="append", default=[], help="such as tensorboard")
    add_imports(parser)


def worker_options(arguments: argparse.Namespace) -> WorkerOptions:
    return WorkerOptions(
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        progress=True,
        imports=arguments.imports,
        observers=arguments.observer,
    )


def add_experiment(parser: argparse.ArgumentParser, seeds: int) -> None:
    add = parser.add_argument
    add("specs", metavar="SPEC", nargs="+", help="presets or TOML files, folded left to right")
    add_settings(parser, "matcher.name=optimal")
    add("--steps", metavar="N", type=int, help="training steps")
    add_scoring(parser, seeds)
    add("--out", metavar="DIR", help="the run folder (default: a new one under runs/)")
    add(
        "--checkpoint-seconds", metavar="T", type=float, help="default: 30, or more if slow to save"
    )
    add_workers(parser)


def experiment(
    command: Literal["run", "compare"],
    arguments: argparse.Namespace,
    vary: dict[str, Any],
    record: str | None = None,
) -> int:
    workers = Workers(**worker_options(arguments))
    settings = parse_settings(arguments.set)
    if arguments.steps is not None:
        settings["steps"] = arguments.steps
    sizes = {key: getattr(arguments, key) for key in ("seeds", "first_seed", "checkpoint_seconds")}
    request = Request(command, arguments.specs, settings, vary, arguments.baselines, record)
    plan = make_plan(request, sizes, workers)
    out = arguments.out or Folder.fresh(Path("runs"), plan.title).path
    return finish(lambda: start(plan, out, workers), out, arguments)


def finish(work: Callable[[], Results], out: str | Path, arguments: argparse.Namespace) -> int:
    """Do the work and print its results. Returns the exit status."""
    try:
        results = work()
    except (KeyboardInterrupt, SchedulerLostError):
        resume = f"pellmell resume {shlex.quote(str(out))}{as_options(arguments.imports)}"
        note(f"Carry on with: {resume}")
        raise
    if any(row.seeds for row in results.variants):
        print(json.dumps(results.to_dict()) if arguments.json else results)
        note(f"The agents and the report are in {out}")
    distinct = {failure.error: (label, failure.seed) for label, failure in results.failures[::-1]}
    for error, (label, seed) in list(distinct.items())[::-1][:10]:
        note(f"pellmell: {label} failed on seed {seed}: {error}")
    return min((2 if failure.users_fault else 1 for _, failure in results.failures), default=0)
