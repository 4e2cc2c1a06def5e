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
_ARCHIVE_IN_2 = {
    "objects": float,
    "contexts": float,
    "masks": bool,
    "labels": np.int32,
    "rewards": float,
    "options": np.int64,
    "facts": np.int64,
}


def _spec_from_1(spec: Table) -> Table:
    """A model is a stage of its own, and no matcher smooths."""
    spec = copy.deepcopy(spec)
    if spec["matcher"]["name"] == "motion":
        spec["matcher"].pop("smooth", None)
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


def _gate_in_1(field: Table, matcher: Table) -> float:
    move = 1.0 if field["integer"] else (field["high"] - field["low"]) / 12
    return float(matcher.get("gate") or 8.5**0.5 * move)


def _fastest_in_1(positions: list[Table], matcher: Table) -> list[float]:
    """Headings were clamped to the matcher's gate."""

    def fastest(field: Table) -> float:
        gate, span = _gate_in_1(field, matcher), field["high"] - field["low"]
        return max(1.0, math.floor(gate)) if field["integer"] else min(gate, span)

    return list(map(fastest, positions))


def _motion_from_1(state: dict[str, Table]) -> None:
    """The tracker is a Kalman filter. It keeps the drifts and habits, but not the routes."""
    old, schema, spec = state["matcher"], state["agent"]["schema"], state["agent"]["spec"]
    axes = [field for field in schema["objects"] if field["role"] == "position"][:3]
    gates = [_gate_in_1(field, spec["matcher"]) for field in axes]
    kinds = [(f["low"], f["high"] + 1) for f in schema["objects"] if f["role"] == "kind"]
    low, stop = map(int, kinds[0] if kinds else (0, 1))
    kept = low + np.arange(min(stop - low, 256))
    kept = kept[np.argsort(kept % len(kept))]  # a kind's row is its remainder
    # A kind had a class for each of its attributes' values, with a mean move and a count.
    classes = old["drift"].reshape(len(old["habits"]), -1, *old["drift"].shape[1:])[kept - low]
    counts = classes[..., -1:].sum(axis=1)
    moves = (classes[..., : len(axes)] * classes[..., -1:]).sum(axis=1) / np.maximum(counts, 1)
    actions = schema["actions"]
    shape = (1, min(1 + len(actions), 8)) if isinstance(actions, list) else (actions, 1)
    drifts = np.zeros((*shape, len(kept)), [("shift", float, 3), ("turn", float), ("count", float)])
    drifts["shift"][:, 0, :, : len(axes)] = moves.swapaxes(0, 1)[: shape[0]]
    drifts["count"][:, 0] = counts[..., 0].T[: shape[0]]
    habits = _habits_from_1(old["habits"][kept % len(old["habits"])], counts.sum((1, 2)), gates)
    relative = 10 * np.append(_evidence_from_1(old["ego"]), np.ones(3))[:3]
    evident = bool((habits["returns"]["value"] > 0.4).any()) and spec["matcher"].get("carry") != 0
    route = [("context", "i8"), ("move", "i2", 3), ("lead", "i2")]
    route += [(name, "f4") for name in ("hits", "sightings", "misses")]
    state["matcher"] = {name: old[name] for name in ("rng", "counts")}
    state["matcher"] |= {"habits": habits, "drifts": drifts, "relative": relative}
    state["matcher"] |= {"misses_evident": evident, "routes": np.zeros(0, route)}


def _habits_from_1(old: Any, pairs: Any, gates: list[float]) -> Any:
    """Squared lengths were in gates, and summed over the axes. Unknown values are first guesses."""
    speed, _, scatter, _, lasts, stays, returns, restless = old.T
    lengths = np.pad(np.square(gates), (0, 3 - len(gates))) / max(len(gates), 1)
    mean = [("value", float), ("count", float)]
    entrance = [("place", float, 3), ("velocity", float, 3)]
    fields: list[tuple[str, Any, Any]] = [
        ("stride", (float, 3), np.outer((speed + restless) * (pairs > 0), lengths)),
        ("speed", (float, 3), np.outer(speed, lengths)),
        ("noise", (float, 3), np.outer(scatter * (pairs > 0), lengths)),
        *((name, float, pairs.clip(max=20)) for name in ("moves", "pairs")),
        ("wander", float, 3.0),
        ("agility", float, 0.3),
        *((name, mean, (0.05, 20)) for name in ("swerves", "first_swerves", "exact", "births")),
        *((name, mean, (0, 20)) for name in ("lasts", "stays", "returns", "emerges")),
        ("entrances", (entrance, 16), 0),
        ("entered", int, 0),
        ("agreement", float, 0),
        ("confidence", mean, (1.5, 5)),
        *((name, (float, 4), 0) for name in ("typical", "variety", "change")),
    ]
    habits = np.zeros(len(old), [(name, dtype) for name, dtype, _ in fields])
    for name, _, value in fields:
        habits[name] = value
    habits["lasts"]["value"], habits["stays"]["value"] = lasts, stays
    # Objects were carried from 0.12 returns up, and now are from 0.35 at the most.
    habits["returns"]["value"] = np.where(
        (returns > 0.12) & (stays > 0.4), returns.clip(0.5), returns
    )
    return habits


def _epsilon_from_1(state: dict[str, Table]) -> None:
    """A held action belongs to the episode."""
    held, remaining = state["explorer"].pop("held"), state["explorer"].pop("remaining")
    state["stream0"] |= {"explorer.held": held, "explorer.remaining": remaining}
    state["stream0"] |= {
        "explorer.keys": np.zeros(0, np.int64),
        "explorer.corrections": np.zeros((0, 0)),
    }
    state["stream0"] |= {"explorer.scenes": 0, "explorer.last": [], "explorer.reward": None}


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
        "event": np.full(len(slots), -1),
        "follow": follow,
        "on_policy": np.maximum(trusted, 0),
        "reward": rewards[slots],
    }
    td["records"] = np.zeros(len(slots), [(name, columns[name].dtype) for name in columns])
    for name, column in columns.items():
        td["records"][name] = column
    td["options"] = action[:, None].astype(np.int32)
    td |= {"legal": np.ones((len(slots), actions), bool), "dropped": oldest, "owed": 0.0}
    td["seen"] = seen = np.flatnonzero(td["visits"][:, 0])
    td["weights"] = td.pop("mean").reshape(len(td["visits"]), -1)[seen]
    td |= {"visits": td["visits"][seen], "steps": state["agent"]["steps"], "pooled": True}
    td |= {"returns": {}, "horizon": {}, "discount": state["agent"]["spec"]["discount"]}
    td |= {"archive_first": 0} | {
        f"archive_{name}": np.zeros(0, dtype) for name, dtype in _ARCHIVE_IN_2.items()
    }
    episode = {"filter.open": td.pop("open"), "filter.open_offset": 0}
    episode |= {"filter.fresh": 0, "filter.entry": -1}
    state["stream0"] |= episode


def _fitted_from_1(state: dict[str, Table]) -> None:
    """Parameters lie basis by basis. The lessons kept no fields, so the scale stays as it is."""
    fitted, own = state["filter"], state["agent"]
    own["spec"]["filter"]["rescale"] = False
    size, table = len(fitted["mean"]), fitted.pop("table")
    bases = _bases_in_1(own, size, table.shape[1])
    order = np.arange(size).reshape(-1, bases).T
    # The lessons since the last refit join the matrix now.
    states, taken = np.hsplit(table.astype(float), [size // bases])
    fresh = slice(max(fitted.pop("fitted_rows") - 1, 0), None)
    joint = (taken[fresh, :, None] * states[fresh, None]).reshape(-1, size)
    gram = fitted["gram"][np.ix_(order.ravel(), order.ravel())] + joint.T @ joint
    basis_of = np.arange(size) // (size // bases)
    fitted["gram"] = gram * (basis_of[:, None] >= basis_of)
    fitted |= {name: fitted[name][order] for name in ("latest", "retired")}
    fitted |= {name: np.zeros(order.shape) for name in ("retired_leads", "misfit")}
    fitted |= {"average": fitted["mean"][order], "rescale_at": 0}
    fitted |= {"refit_blocks": 0, "refit_work": 0, "pace": 0.0, "error": 0.0}
    fitted |= {"time_limit": {}, "discount": own["spec"]["discount"]}
    fitted |= _blocks_from_1(states, taken, fitted["rewards"], own["schema"]["actions"])
    fitted |= _range_from_1(fitted["range"], fitted.pop("scale"), own["spec"])
    state["stream0"] |= {"filter.earned": 0.0, "filter.weight": 0.0, "filter.age": 0}


def _bases_in_1(own: Table, size: int, columns: int) -> int:
    """A row held F features and B bases, for F B parameters. Few candidates fit both numbers."""
    actions, shape = own["schema"]["actions"], own["spec"]["parameterization"]
    if isinstance(actions, list):
        actions = (shape.get("action_points") or (5 if len(actions) == 1 else 3)) ** len(actions)
    fitting = [bases for bases in range(1, columns) if bases * (columns - bases) == size]
    return min(fitting, key=lambda bases: abs(bases - actions))


def _blocks_from_1(states: Any, taken: Any, rewards: Any, actions: Any) -> Table:
    """One table becomes blocks, each of which ends with the first state of the next.

    Every candidate action was legal. Continuous ones were a grid of about 21.
    """
    if isinstance(actions, list):
        actions = max(3, round(21 ** (1 / len(actions))) | 1) ** len(actions)
    blocks = [range(len(states))[start : start + 513] for start in range(0, len(states), 512)]
    rows = [row for block in blocks for row in block]
    bases, cuts = taken[rows], np.cumsum(list(map(len, blocks)), dtype=np.int64)
    bases[cuts - 1] = 0
    return {
        "features": states[rows].astype(np.float32),
        "bases": bases,
        "rewards": rewards[rows],
        "legal": np.ones((len(rows), actions), bool),
        "trust": np.ones(len(rows)),
        "sizes": np.zeros(len(rows), np.int64),
        "coordinates": np.zeros((0, states.shape[1])),
        "kinds": np.zeros(0, np.int64),
        "cuts": cuts,
    }


def _range_from_1(seen: Table, scale: float, spec: Table) -> Table:
    """Returns were not measured, but inferred from the rewards and the longest episode."""
    horizon = 1 / max(1 - spec["discount"], 1e-3)
    rewards = [seen[name] for name in ("worst", "best", "worst_repeatable", "best_repeatable")]

    def limits(steps: float) -> tuple[float, float]:
        return min(rewards[0], steps * rewards[2]), max(rewards[1], steps * rewards[3])

    (low, high), returns = limits(horizon), limits(min(horizon, 2 * seen["longest_life"]))
    outlook = [spec["filter"]["optimism"] * returns[1], scale, low, max(high, low + scale), 1.0]
    return {"range": np.array([*rewards, *returns, 0.0, 0.0]), "outlooks": np.array([outlook] * 2)}


def _fourier_from_1(state: dict[str, Table]) -> None:
    """The fields were scaled by their bounds."""
    schema = state["agent"]["schema"]
    observed = [field for field in schema["objects"] if field["role"] in ("position", "attribute")]
    fields = [*observed, *schema["context"]]
    low, high = (np.array([field[end] for field in fields], float) for end in ("low", "high"))
    scale = {"origin": low, "unit": np.where(high > low, high - low, 1.0), "revisions": 0}
    state["parameterization"] |= scale


def _thompson_from_1(state: dict[str, Table]) -> None:
    state["explorer"]["revision"] = 0


_PARTS_FROM_1: list[tuple[str, str, Callable[[dict[str, Table]], None]]] = [
    ("matcher", "motion", _motion_from_1),
    ("filter", "td", _td_from_1),
    ("parameterization", "fourier", _fourier_from_1),
    ("filter", "fitted", _fitted_from_1),
    ("explorer", "thompson", _thompson_from_1),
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
RUN_FORMAT = 1 + len(_RUN_STEPS)  # the version of a new run folder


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
