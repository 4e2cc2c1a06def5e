"""The log format: CSV with a row for each object of each scene.

A row holds the action taken in its scene, and the reward and end flags that followed it. An
episode's last scene has no action. An empty scene is one row whose object cells are blank.
"""

import csv
import io
from typing import Any

import numpy as np

import pellmell as pm

VERSION = 2  # it adds `action_mask`, so a log of format 1 reads as it is
OWN = (
    "log_format",
    "episode",
    "step",
    "action",
    "reward",
    "rewards",
    "terminated",
    "truncated",
    "action_mask",
)
PREFIXES = {"objects": "object.", "context": "context.", "actions": "action."}


def column(group: str, name: str) -> str:
    """A field's column. An object's field goes by its bare name where that can mean no other."""
    bare = group == "objects" and name.isidentifier() and name.lower() not in (*OWN, "done")
    return name if bare else PREFIXES[group] + name


def header(schema: pm.Schema) -> str:
    """The first line of a log."""
    actions = [column("actions", field.name) for field in schema.action_fields] or ["action"]
    context = [column("context", field.name) for field in schema.context]
    objects = [column("objects", field.name) for field in schema.objects]
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        [
            *OWN[:3],
            *actions,
            "reward",
            "terminated",
            "truncated",
            *context,
            *objects,
            "rewards",
            "action_mask",
        ]
    )
    return line.getvalue()


def rows(
    schema: pm.Schema,
    episode: int,
    step: int,
    scene: pm.Scene,
    action: pm.Action | None = None,
    reward: Any = None,
    terminated: bool = False,
    truncated: bool = False,
) -> str:
    """The lines for one scene. A vector of rewards and a mask are written once, on the first."""
    vector = ""
    if action is None:
        outcome = [""] * ((len(schema.action_fields) or 1) + 3)
    else:
        rewards = _flat(reward)
        outcome = _cells([*_flat(action), sum(sorted(rewards)), int(terminated), int(truncated)])
        if np.ndim(reward):
            vector = f"[{' '.join(_cells(rewards))}]"
    context = _cells(_flat(scene.context)) if schema.context else []
    shared = [str(VERSION), str(episode), str(step), *outcome, *context]
    objects = [_cells(row) for row in np.asarray(scene.objects, float).tolist()]
    first, *rest = objects or [[""] * len(schema.objects)]
    mask = "" if scene.mask is None else f"[{' '.join(_cells(_flat(scene.mask)))}]"
    lines = [[*shared, *first, vector, mask], *([*shared, *row, "", ""] for row in rest)]
    return "".join(",".join(line) + "\n" for line in lines)


def _flat(values: Any) -> list[float]:
    flat: list[float] = np.asarray(values, float).ravel().tolist()
    return flat


def _cells(values: list[float]) -> list[str]:
    """The shortest text that reads back exactly."""
    return [repr(value).removesuffix(".0") for value in values]
