"""Fitting why episodes end, as a decision list: the surest cause first, then the next surest."""

import itertools
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_planning.contact import frame, products, rewards
from pellmell_planning.contact.batch import Batch
from pellmell_planning.contact.cuts import Cut, event_cut, softened
from pellmell_planning.contact.encounters import Encounters, encounters_of
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.physics import SIDES, Limits, Physics, Sources, Usual

_ENDING = 3.5  # the gain in log likelihood that shows an ending,
_LIMIT = 15.0  # or a limit of the context, which the extremes of a few episodes would mimic,
_RESHAPING = 4.0  # or that distances are better measured in another way
_STRETCHES = (1 / 4, 1 / 2, 2, 3, 4)
_MOST_LEEWAY = 0.4  # radii
_CLOSE = 0.5  # strides
_SEVERAL = 3


class _Cause(NamedTuple):
    """Nearness to a source, as a cause of endings."""

    score: float
    cut: Cut
    nearest: pm.Array  # per step
    stretch: pm.Array
    swept: bool


class _Unexplained:
    """The steps that no cause found so far covers."""

    def __init__(self, batch: Batch, surprises: pm.Array) -> None:
        self.ended, self._weights = batch.sample.steps["ended"] > 0, batch.sample.weights
        self._open, self._surprises = np.ones(len(self.ended), bool), surprises

    @property
    def endings(self) -> int:
        return int(np.count_nonzero(self._open & self.ended))

    @property
    def hazard(self) -> float:
        weights = self._weights[self._open]
        return float(weights @ self.ended[self._open] / (weights.sum() + 1))

    def of(self, values: pm.Array, events: pm.Array) -> tuple[pm.Array, pm.Array, pm.Array]:
        """Those steps' values, events and weights."""
        return values[self._open], events[self._open], self._weights[self._open]

    def claim(self, inside: pm.Array | bool) -> float:
        """Take some steps away, and return the usual payoff of their endings."""
        endings = self._open & self.ended & inside
        self._open &= ~np.asarray(inside)
        return float(np.median(self._surprises[endings])) if endings.any() else 0.0


def fit_endings(layout: Layout, physics: Physics, batch: Batch) -> Physics:
    met, steps = encounters_of(layout, physics, batch), batch.sample.steps
    wages = rewards.wages_of(physics, batch)
    left = _Unexplained(batch, steps["reward"] - wages - rewards.paid_by(physics.sources, met))
    sources, goal = _surveyed(physics.sources, met), layout.kinds
    events = dict.fromkeys(met, left.ended) | {goal: frame.not_worse(steps)}
    plainly = {s: _cause(left, met[s], events[s], np.ones(layout.axes), s != goal) for s in met}
    for source in sorted(met, key=lambda source: -plainly[source].score):
        if plainly[source].cut.gain and left.endings:
            cause = _best_cause(left, met[source], events[source], source == goal)
            if cause.score > _ENDING:
                _adopt(sources, source, cause, left, events[source])
    limits = _fit_limits(layout, physics, batch, left)
    largest = float(np.abs(steps["reward"]).max())
    usual = Usual(float(wages.mean()), left.hazard, left.claim(True), largest)
    return physics._replace(sources=sources, limits=limits, usual=usual)


def _surveyed(sources: Sources, met: dict[int, Encounters]) -> Sources:
    """The sources with their strides and whether each has been visited, but with no endings."""
    stride, untouched = np.zeros_like(sources.stride), np.zeros_like(sources.untouched)
    for source, encounters in met.items():
        visits = np.count_nonzero(encounters.lengths[1] <= _CLOSE * encounters.stride)
        stride[source], untouched[source] = encounters.stride, visits < _SEVERAL
    return sources._replace(
        stretch=np.ones_like(sources.stretch),
        swept=np.zeros_like(untouched),
        end_radius=np.zeros_like(stride),
        end_leeway=np.zeros_like(stride),
        end_softness=np.zeros_like(stride),
        payoff=np.zeros_like(stride),
        stride=stride,
        untouched=untouched & (stride > 0) & (sources.touch_radius == 0),
    )


def _cause(
    left: _Unexplained, met: Encounters, events: pm.Array, stretch: pm.Array, swept: bool
) -> _Cause:
    nearest = met.nearest(stretch, swept)
    cut = event_cut(*left.of(nearest, events))
    # A lone ending is often also the closest approach yet to something that is far away.
    farness = np.log(cut.threshold / met.stride) if cut.threshold > met.stride > 0 else 0.0
    return _Cause(cut.gain - farness, cut, nearest, stretch, swept)


def _best_cause(left: _Unexplained, met: Encounters, events: pm.Array, is_goal: bool) -> _Cause:
    """Objects usually count at their closest during a step, and a goal at its end."""
    even = np.ones(len(met.offsets))
    shapes = [(even, is_goal)]
    for axis, factor in itertools.product(range(1, len(even)), () if is_goal else _STRETCHES):
        shapes.append((np.where(np.arange(len(even)) == axis, factor, 1.0), True))
    usual = _cause(left, met, events, even, not is_goal)
    other = max((_cause(left, met, events, *shape) for shape in shapes), key=lambda c: c.score)
    return other if other.score > usual.score + _RESHAPING else usual


def _adopt(
    sources: Sources, source: int, cause: _Cause, left: _Unexplained, events: pm.Array
) -> None:
    radius, softness = softened(cause.cut, *left.of(cause.nearest, events))
    sources.stretch[source], sources.swept[source] = cause.stretch, cause.swept
    sources.end_radius[source], sources.end_softness[source] = radius, softness
    sources.end_leeway[source] = min(cause.cut.leeway, _MOST_LEEWAY * radius)
    sources.payoff[source] = left.claim(cause.nearest < cause.cut.threshold)
    sources.untouched[source] = False


def _fit_limits(layout: Layout, physics: Physics, batch: Batch, left: _Unexplained) -> Limits:
    """Endings at the low or the high end of a field of the context, such as a wall."""
    limits = Limits(*np.zeros((len(Limits._fields), layout.fields, len(SIDES))))
    moving = products.moving_slots(layout, physics, batch)
    fields = moving[(moving < layout.fields) & (left.endings >= _SEVERAL)]
    room = {
        (field, end): -side * batch.after[field]
        for field in fields
        for end, side in enumerate(SIDES)
    }
    gains = {edge: event_cut(*left.of(room[edge], left.ended)).gain for edge in room}
    for edge in sorted((edge for edge in room if gains[edge] > _LIMIT), key=lambda e: -gains[e]):
        if (cut := event_cut(*left.of(room[edge], left.ended))).gain > _LIMIT:
            limits.threshold[edge] = -SIDES[edge[1]] * cut.threshold
            limits.chance[edge] = cut.inside
            limits.payoff[edge] = left.claim(room[edge] < cut.threshold)
    return limits
