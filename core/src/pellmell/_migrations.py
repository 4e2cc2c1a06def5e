"""How files that earlier releases stored become today's. No part has a fallback of its own.

Each list holds one step for each format after the first, in order. A step describes the parts as
they were, so it imports nothing from them.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Table = dict[str, Any]


def _spec_from_1(spec: Table) -> Table:
    """A model is a stage of its own."""
    spec = copy.deepcopy(spec)
    if spec["fusion"]["name"] == "lookahead":
        spec["model"] = {"name": "cells"}
    if spec.get("environment", {}).get("name") == "gym":
        spec["environment"]["x_first"] = False  # MiniGrid's x and y were swapped
    return spec


def _checkpoint_from_1(state: dict[str, Table]) -> dict[str, Table]:
    own = state["agent"]
    spec = own["spec"] = _spec_from_1(own["spec"])
    # What was learned depends on the columns that were seen, so those stay as they were.
    positions = [field for field in own["schema"]["objects"] if field["role"] == "position"]
    spec["motion"] = spec["matcher"]["name"] == "motion" and bool(positions)
    if spec["motion"]:
        state["motion"] = _blank() | {"evidence": _evidence_from_1(state["matcher"]["ego"])}
        if spec["parameterization"]["name"] == "tiles":
            spec["parameterization"]["fastest"] = _fastest_in_1(positions, spec["matcher"])
    episode = {name: own.pop(name) for name in ("objects", "context", "rows", "action")}
    episode |= {name: own.pop(name) for name in ("first", "ended")}
    episode |= {"begun": episode["objects"] is not None, "greedy": True, "mask": None, "time": None}
    own["streams"], state["stream0"] = 0, episode
    if "training" in state:  # a run's checkpoint, which now keeps more for its report
        state["training"] |= {"terminations": 0, "rewards": [], "late_actions": [], "fields": []}
        state["training"] |= {"probes": {}, "events": {}}
    for kind, name, change in _PARTS_FROM_1:
        if spec[kind]["name"] == name:
            change(state)
    return state


def _blank() -> Table:
    return {"rng": np.random.default_rng(0).bit_generator.state, "counts": {}}


def _evidence_from_1(ego: Any) -> Any:
    """Per axis, whether positions were found to be relative to some field of the context."""
    return np.where((ego[:, :-1] < -0.5 * ego[:, -1:]).any(axis=0), 5.0, -5.0)


def _fastest_in_1(positions: list[Table], matcher: Table) -> list[float]:
    """Headings were clamped to the matcher's gate."""

    def fastest(field: Table) -> float:
        span = field["high"] - field["low"]
        gate: float = matcher.get("gate") or 8.5**0.5 * (1.0 if field["integer"] else span / 12)
        return max(1.0, math.floor(gate)) if field["integer"] else min(gate, span)

    return list(map(fastest, positions))


def _motion_from_1(state: dict[str, Table]) -> None:
    """The first release had no routes, and did not watch for pixels."""
    axes = [f for f in state["agent"]["schema"]["objects"] if f["role"] == "position"]
    wide = [(f["high"], f["low"]) for f in axes if f["integer"] and f["high"] - f["low"] >= 24]
    state["matcher"].setdefault("routes", np.zeros((0, len(axes) + 1, 5), np.float32))
    state["matcher"].setdefault("box", np.reshape(wide, (-1, 2)).T * 1.0)
    state["matcher"].setdefault("outrun", 0.0)


def _epsilon_from_1(state: dict[str, Table]) -> None:
    """A held action belongs to the episode."""
    held, remaining = state["explorer"].pop("held"), state["explorer"].pop("remaining")
    state["stream0"] |= {"explorer.held": held, "explorer.remaining": remaining}


def _lookahead_from_1(state: dict[str, Table]) -> None:
    """The fusion's tables move to the model."""
    model = state["model"] = state["fusion"]
    model["legality"] = np.zeros_like(model["tries"])
    state["fusion"] = _blank()


def _td_from_1(state: dict[str, Table]) -> None:
    """The replay was two rings of plain integers. It now lies in order, with named fields."""
    td, actions = state["filter"], state["agent"]["schema"]["actions"]
    oldest, newest, filled, _ = td.pop("cursor").tolist()
    ring, rewards = td["records"], td.pop("rewards")
    if not (0 <= newest - oldest <= len(ring) and oldest >= 0):
        raise ValueError("filter.cursor is impossible")
    slots = np.arange(oldest, newest) % max(len(ring), 1)
    start, count, rows, action, following, previous, follow, _, trusted = ring[slots].T
    first = start[0] if len(start) else filled
    if not 0 <= filled - first <= len(td["indices"]):
        raise ValueError("filter.records are impossible")
    for name in ("indices", "amounts"):
        td[name] = td[name].take(np.arange(first, filled) % max(len(td[name]), 1))
    td["indices"] = td["indices"].astype(np.uint32)
    columns = {
        "start": start - first,
        "stop": start - first + count,
        "rows": rows,
        "previous": np.maximum(previous - oldest, -1),
        "next": np.where(following < 0, -1, following - oldest),
        "action": action,
        "follow": follow,
        "on_policy": np.maximum(trusted, 0),
        "reward": rewards[slots],
    }
    td["records"] = np.zeros(len(slots), [(name, columns[name].dtype) for name in columns])
    for name, column in columns.items():
        td["records"][name] = column
    td |= {"legal": np.ones((len(slots), actions), bool), "dropped": oldest, "owed": 0.0}
    episode = {"filter.open": td.pop("open"), "filter.open_offset": 0, "filter.fresh": 0}
    state["stream0"] |= episode


def _fitted_from_1(state: dict[str, Table]) -> None:
    """Every candidate action was legal. Continuous ones were a grid of about 21."""
    actions = state["agent"]["schema"]["actions"]
    if isinstance(actions, list):
        actions = max(3, round(21 ** (1 / len(actions))) | 1) ** len(actions)
    state["filter"]["legal"] = np.ones((len(state["filter"]["table"]), actions), bool)


_PARTS_FROM_1: list[tuple[str, str, Callable[[dict[str, Table]], None]]] = [
    ("matcher", "motion", _motion_from_1),
    ("filter", "td", _td_from_1),
    ("filter", "fitted", _fitted_from_1),
    ("fusion", "lookahead", _lookahead_from_1),
    ("explorer", "epsilon", _epsilon_from_1),
]


def _run_from_1(manifest: Table) -> Table:
    for entrant in manifest["plan"]["entrants"]:
        entrant["spec"] = _spec_from_1(entrant["spec"])
    return manifest


_CHECKPOINT_STEPS = [_checkpoint_from_1]
_RUN_STEPS = [_run_from_1]
CHECKPOINT_FORMAT = 1 + len(_CHECKPOINT_STEPS)
RUN_FORMAT = 1 + len(_RUN_STEPS)


def migrate_checkpoint(state: dict[str, Table], version: int) -> dict[str, Table]:
    """A checkpoint's sections in today's format."""
    for step in _steps_after(version, _CHECKPOINT_STEPS) if "agent" in state else ():
        state = step(state)
    return state


def migrate_run(manifest: Table) -> Table:
    """A run folder's run.json in today's format."""
    for step in _steps_after(manifest["format"], _RUN_STEPS):
        manifest = step(manifest)
    return manifest | {"format": RUN_FORMAT}


def _steps_after(
    version: int, steps: Sequence[Callable[[Any], Any]]
) -> Sequence[Callable[[Any], Any]]:
    if version not in range(1, len(steps) + 2):
        raise ValueError(f"there is no format {version!r}")
    return steps[version - 1 :]
