"""`pellmell eval`: score a saved agent."""

import argparse
import json

from pellmell_lab.commands._running import add_scoring
from pellmell_lab.commands._shared import add_imports, add_settings, registry_of
from pellmell_lab.runs.evaluation import evaluate
from pellmell_lab.settings import parse_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", metavar="AGENT", help="a saved agent, or a run folder for its first")
    add("specs", metavar="SPEC", nargs="*", help="a task (default: the one it was trained on)")
    add_settings(parser, "environment.walls=20 or evaluation.episodes=100")
    add_scoring(parser, seeds=1)
    add("--learn", action="store_true", help="let a copy go on exploring and learning")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_imports(parser)


def run(arguments: argparse.Namespace) -> None:
    results = evaluate(
        arguments.agent,
        *arguments.specs,
        parse_settings(arguments.set),
        seeds=arguments.seeds,
        first_seed=arguments.first_seed,
        learn=arguments.learn,
        baselines=arguments.baselines,
        registry=registry_of(arguments),
    )
    print(json.dumps(results.to_dict()) if arguments.json else results)
