"""`pellmell fit`: learn an agent from a log."""

import argparse
import json
from pathlib import Path
from typing import Any

import pellmell as pm
from pellmell_lab.commands._shared import add_settings, add_table_options, note, table_options
from pellmell_lab.data import fitting
from pellmell_lab.data.fitting import Fitted
from pellmell_lab.data.log_reader import Log, read_log
from pellmell_lab.data.log_schema import as_toml
from pellmell_lab.outputs import check_output, free_name
from pellmell_lab.settings import parse_settings

_RARE = 0.1  # of an even share


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", metavar="SPEC", nargs="*", help="presets or TOML files (default: default)")
    add("--log", metavar="FILE", required=True, help="a table with a row per object per step")
    add_settings(parser, "discount=0.9")
    add("--passes", metavar="N", type=int, help="default: 1, or up to 4 for a short log")
    add(
        "--holdout",
        metavar="SHARE",
        type=float,
        default=fitting.HOLDOUT,
        help="of the episodes, kept to check the fit (default: %(default)s)",
    )
    add("--seed", metavar="S", type=int, default=0, help="default: %(default)s")
    add("--actions", metavar="A,B,C", help="the actions' names in order, if the log has words")
    add("--time", metavar="COL", help="when a scene was seen, if scenes come unevenly")
    add("--out", metavar="FILE", help="where to save (default: agent.npz, or the next free name)")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    fitting.check_settings(arguments.passes, arguments.holdout)
    out = _destination(arguments.out)
    check_output(out, arguments.log, *filter(lambda spec: Path(spec).is_file(), arguments.specs))
    registry = pm.Registry()
    spec = pm.load_spec(*arguments.specs, parse_settings(arguments.set), registry=registry)
    schema = fitting.declared_schema(spec, registry)
    reading = {"actions": arguments.actions, "time": arguments.time, **table_options(arguments)}
    log = read_log(arguments.log, schema, **reading)
    say = note if arguments.json else print
    if log.proposed:
        say(
            "# Proposed from the log. To change it, save it in a TOML file and give that as a SPEC."
        )
        say(as_toml(log.schema))
    _note_omissions(log)
    fitted = fitting.fit(
        spec,
        log=log,
        passes=arguments.passes,
        holdout=arguments.holdout,
        seed=arguments.seed,
        registry=registry,
        progress=lambda number, error: say(_progress(number, error)),
    )
    fitted.agent.save(out)
    print(json.dumps(_summary(fitted, out)) if arguments.json else _describe(fitted))
    _note_risks(fitted)
    note(f"Saved {out}.")
    for warning in fitted.warnings:
        note(f"\nWARNING: {warning}")


def _destination(given: str | None) -> Path:
    if given and not Path(given).is_dir():
        return Path(given)
    return free_name(Path(given or "", "agent.npz"))


def _note_omissions(log: Log) -> None:
    if log.unused:
        note(f"Columns not used: {', '.join(log.unused)}.")
    if lost := int(log.acted.sum()) - len(log.steps):
        note(f"Steps left out, since the scene they led to is not in the log: {lost:,}.")


def _note_risks(fitted: Fitted) -> None:
    if fitted.clipped:
        note(f"Values outside their field's bounds, and clipped: {fitted.clipped:,}.")
    choices = len(fitted.coverage) / (len(fitted.log.schema.action_fields) or 1)
    if rare := [entry.action for entry in fitted.coverage if entry.share < _RARE / choices]:
        note(f"The log seldom or never takes action {', '.join(rare)}, so nor will the agent.")


def _progress(number: int, error: float | None) -> str:
    label = f"pass {number}" if number else "untrained"
    return label if error is None else f"{label:<9}  held-out error {error:.4g}"


def _summary(fitted: Fitted, out: Path) -> dict[str, Any]:
    return {
        "agent": str(out),
        "training_steps": fitted.training_steps,
        "held_out_steps": fitted.held_out_steps,
        "td_errors": fitted.td_errors,
        "coverage": [entry._asdict() for entry in fitted.coverage],
        "clipped": fitted.clipped,
        "findings": fitted.agent.findings(),
        "warnings": fitted.warnings,
        "schema": pm.unstructure(fitted.log.schema),
        "spec": fitted.agent.spec.to_dict(),
    }


def _describe(fitted: Fitted) -> str:
    width = max(len("action"), *(len(entry.action) for entry in fitted.coverage))
    lines = [
        f"Learned from {fitted.training_steps:,} steps; tested on {fitted.held_out_steps:,}.\n",
        f"{'action':<{width}}  {'steps':>10}  {'in the log':>10}  {'preferred':>10}",
    ]
    for action, steps, share, preferred in fitted.coverage:
        picked = "" if preferred is None else f"{preferred:.1%}"
        lines.append(f"{action:<{width}}  {steps:>10,}  {share:>10.1%}  {picked:>10}")
    findings = fitted.agent.findings()
    return "\n".join([*lines, "", *findings] if findings else lines)
