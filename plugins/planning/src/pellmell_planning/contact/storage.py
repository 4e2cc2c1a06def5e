"""Nested records as the flat state of a checkpoint, and the checks on what comes back from one."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

import numpy as np

import pellmell as pm
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import Memory
from pellmell_planning.contact.physics import NOWHERE, SHAPES, Form, Physics, Terms
from pellmell_planning.contact.tracks import Tracks

Record = TypeVar("Record")


def flat(record: Any, name: str) -> dict[str, Any]:
    """The arrays and numbers in a record, under names such as `physics.ego.weight`."""
    if not isinstance(record, tuple):
        return {name: record}
    parts = (flat(part, f"{name}.{key}") for key, part in cast(Any, record)._asdict().items())
    return {key: value for part in parts for key, value in part.items()}


def nested(model: Record, name: str, state: Mapping[str, Any]) -> Record:
    """The reverse of `flat`, for a record of the same form as `model`."""
    if isinstance(model, np.ndarray):
        return cast(Record, state[name].copy(order="C"))
    make: Any = type(model)
    if not isinstance(model, tuple):
        return cast(Record, make(state[name]))
    parts = cast(Any, model)._asdict().items()
    return cast(Record, make(*(nested(part, f"{name}.{key}", state) for key, part in parts)))


def alike(model: Any, name: str, state: Mapping[str, Any]) -> bool:
    """Whether a state has finite arrays of a record's types and shapes. An empty axis may grow."""
    for key, fresh in flat(model, name).items():
        saved = state[key]
        if not isinstance(saved, np.ndarray) or (saved.dtype, saved.ndim) != (
            fresh.dtype,
            fresh.ndim,
        ):
            return False
        sizes = zip(fresh.shape, saved.shape, strict=True)
        if not (all(size in (0, other) for size, other in sizes) and np.isfinite(saved).all()):
            return False
    return True


def sound_tracks(layout: Layout, tracks: Tracks) -> bool:
    lengths = {len(array) for array in flat(tracks, "").values()}
    return (
        len(lengths) == 1
        and _within(tracks.seen.kinds, layout.kinds)
        and _within(tracks.ages, 2**62)
    )


def sound_physics(layout: Layout, physics: Physics) -> bool:
    frame, goal, sources = physics.frame, physics.frame.goal, physics.sources
    outputs = (physics.drive, layout.slots), (physics.ego, layout.axes * (1 + layout.axes))
    chances = (
        physics.gaits.blend,
        physics.gaits.inertia,
        sources.consumed,
        physics.limits.chance,
        physics.usual.hazard,
    )
    sizes = (
        sources.end_radius,
        sources.end_softness,
        sources.end_radius - np.abs(sources.end_leeway),
        sources.touch_radius,
        sources.stride,
        *physics.gaits[1:],
    )
    return bool(
        all(_sound_terms(layout, *pair) for pair in (*outputs, (physics.wages, 1)))
        and NOWHERE <= frame.origin <= layout.fields
        and NOWHERE <= frame.own_kind < layout.kinds
        and 0 <= goal.form < len(Form)
        and (goal.form != Form.BEARING or layout.axes > 1)
        and _within(np.array([goal.first, goal.second]), layout.fields + 1)
        and (physics.scale.span > 0).all()
        and all(np.all((chance >= 0) & (chance <= 1)) for chance in (*chances, physics.inertia))
        and all((size >= 0).all() for size in sizes)
        and {array.shape for array in physics.limits} == {(layout.fields, 2)}
    )


def sound_memory(layout: Layout, memory: Memory) -> bool:
    steps, sightings = memory.steps, memory.sightings
    return bool(
        _within(steps["seen"], len(sightings) + 1)
        and steps["seen"].sum() == len(sightings)
        and _within(sightings["kind"], layout.kinds)
        and (
            (np.abs(steps["actions"]) < 1 + 1e-6).all()
            if layout.controls
            else _within(steps["actions"], layout.basis_size - 1)
        )
    )


def _sound_terms(layout: Layout, terms: Terms, outputs: int) -> bool:
    return (
        len({len(column) for column in terms}) == 1
        and _within(terms.output, outputs)
        and _within(terms.action, layout.basis_size)
        and _within(terms.state, 1 + SHAPES * layout.state_size)
    )


def _within(indices: pm.Array, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count) & (indices % 1 == 0)).all())
