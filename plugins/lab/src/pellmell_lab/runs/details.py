"""What a job keeps, beyond its scores, to explain how it went."""

import math
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

import pellmell as pm

_BINS = 9  # along each field of a continuous action


@attrs.frozen
class FieldUse:
    """A field's bounds, and the values that it took before any clipping."""

    group: str
    name: str
    role: str = "attribute"
    low: float = -math.inf
    high: float = math.inf
    least: float = math.inf
    most: float = -math.inf
    seen: int = 0
    clipped: int = 0
    far: int = 0  # of those, the ones that were not just outside

    def __add__(self, other: "FieldUse") -> "FieldUse":
        return attrs.evolve(
            self,
            least=min(self.least, other.least),
            most=max(self.most, other.most),
            seen=self.seen + other.seen,
            clipped=self.clipped + other.clipped,
            far=self.far + other.far,
        )


def fields_seen(agent: pm.Agent) -> tuple[FieldUse, ...]:
    groups = agent.schema.groups()
    declared = {(group, field.name): field for group in groups for field in groups[group]}
    return tuple(
        FieldUse(**one._asdict(), role=field.role, low=field.low, high=field.high)
        for one in agent.sightings()
        if (field := declared.get((one.group, one.name)))
    )


def pooled(tallies: Iterable[Sequence[FieldUse]]) -> tuple[FieldUse, ...]:
    """Several tallies of the same fields as one."""
    return tuple(sum(rest, first) for first, *rest in zip(*filter(None, tallies), strict=True))


@attrs.frozen
class ActionUse:
    """How often each discrete action was taken, or each stretch of one continuous field."""

    name: str
    labels: tuple[str, ...]
    learning: tuple[int, ...]  # in the last quarter of training
    frozen: tuple[int, ...]


def count_actions(schema: pm.Schema, actions: Sequence[pm.Action]) -> pm.Array:
    """A row of counts for the discrete actions, or one for each field of a continuous action."""
    if schema.action_count:
        return np.bincount(np.array(actions, int), minlength=schema.action_count)[None]
    low, high = pm.bounds(schema.action_fields)
    shares = (np.array(actions).reshape(-1, len(low)) - low) / np.where(high > low, high - low, 1)
    bins = (shares * _BINS).astype(int).clip(0, _BINS - 1)
    return np.array([np.bincount(column, minlength=_BINS) for column in bins.T])


def action_names(environment: pm.Environment) -> tuple[str, ...]:
    return tuple(environment.action_names or map(str, range(environment.schema.action_count)))


def action_uses(
    environment: pm.Environment, learning: pm.Array, frozen: pm.Array
) -> tuple[ActionUse, ...]:
    centres = (np.arange(_BINS) + 0.5) / _BINS
    axes = [
        (field.name, tuple(f"{value:.2g}" for value in (field.low + field.span * centres).round(9)))
        for field in environment.schema.action_fields
    ] or [("action", action_names(environment))]
    counts = zip(axes, learning.tolist(), frozen.tolist(), strict=True)
    return tuple(ActionUse(*axis, tuple(late), tuple(final)) for axis, late, final in counts)


@attrs.frozen(kw_only=True)
class Details:
    findings: tuple[str, ...] = ()  # what the agent's parts say they have found out
    fields: tuple[FieldUse, ...] = ()
    actions: tuple[ActionUse, ...] = ()
    rewards: tuple[float, ...] = ()  # the least and the greatest of a training step
    terminations: int = 0  # in training
    full_rows: float = 0.0  # the share of scenes in which a source had no row to spare
    error: float = 0.0  # the standard error of the frozen policy's score
    probes: tuple[tuple[int, float], ...] = ()  # a step, and the frozen policy's score there
    values: tuple[tuple[float, float], ...] = ()  # predicted and realised, when frozen
