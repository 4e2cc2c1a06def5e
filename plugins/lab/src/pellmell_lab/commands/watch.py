"""`pellmell watch`: draw what a saved agent sees and does."""

import argparse
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pellmell as pm
from pellmell_lab.commands._shared import add_imports, add_settings, note, registry_of
from pellmell_lab.outputs import check_output, free_name
from pellmell_lab.runs.details import action_names
from pellmell_lab.runs.evaluation import open_agent, task_for
from pellmell_lab.settings import parse_settings
from pellmell_lab.watch.animation import animate
from pellmell_lab.watch.value_plot import plot_values


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", metavar="AGENT", help="a saved agent, or a run folder for its first")
    add("specs", metavar="SPEC", nargs="*", help="a task (default: the one it was trained on)")
    add_settings(parser, "environment.walls=20")
    add("--out", metavar="FILE", help="a .gif of it acting, or a .png of its values")
    add("--steps", metavar="N", type=int, default=60, help="frames (default: %(default)s)")
    add("--seed", metavar="S", type=int, help="of the world (default: the agent's own)")
    add_imports(parser)


def run(arguments: argparse.Namespace) -> None:
    registry = registry_of(arguments)
    saved = open_agent(arguments.agent, registry)
    agent, schema = saved.agent, saved.agent.schema
    mappable = len(schema.objects) + len(schema.context) <= 2 and not schema.frame
    moving = not mappable and (agent.spec.environment or arguments.specs)
    out = Path(arguments.out or free_name(Path("watch.gif" if moving else "values.png")))
    check_output(out, arguments.agent)
    if out.suffix.lower() == ".gif":
        spec = task_for(saved, [*arguments.specs, parse_settings(arguments.set)], registry)
        seed = agent.seed if arguments.seed is None else arguments.seed
        with closing(pm.make_environment(spec, registry=registry)) as environment:
            animate(agent, environment, out, arguments.steps, seed)
    else:
        plot_values(agent, out, saved.fields, _action_names(agent, registry))
    note(f"Wrote {out}.")


def _action_names(agent: pm.Agent, registry: pm.Registry) -> Sequence[str]:
    """Values can be drawn where the agent's environment is not to be had."""
    try:
        with closing(pm.make_environment(agent.spec, registry=registry)) as environment:
            return action_names(environment)
    except pm.PellmellError:
        return [str(action) for action in range(agent.schema.action_count)]
