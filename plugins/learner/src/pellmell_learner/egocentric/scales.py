"""The scale of each field, from a sample of scenes.

Only quantiles are used, so bounds, units and a few stray values change nothing.
"""

import numpy as np

import pellmell as pm
from pellmell_learner.egocentric.columns import ABSENT, KIND_SLOTS, Columns
from pellmell_learner.egocentric.frame import NEVER, NO_KNEE, SCALE, Frame

_SCENES, _ROWS_A_SCENE = 512, 6
_FEW_LEVELS = 4  # these are told apart even by the widest tiles
_WIDEST_TILE = 5
_MOST_LEVELS = 24  # a field with more is taken as continuous
_MOST_CELLS = 48  # and a position with more as no grid
_TILES_IN_THE_MIDDLE_HALF = 4
_KNEE = 3.0
_STEPS_ACROSS = (8, 64)  # the least and the most units in a scene's extent, unless it is a grid
_TYPICAL_MOVE = 0.7  # a quantile. The median would be a sprite's twitch.
_LIKE_EXTENT = 3  # axes whose extents differ by less than this factor share a unit
_FAR_OFF = 3  # units that a centre may be off, times the tolerance


class Sample:
    """The context and a few objects of some scenes, spread evenly over all steps so far."""

    def __init__(self, width: int, context: int) -> None:
        self.objects, self.sizes = np.zeros((_SCENES, _ROWS_A_SCENE, width)), np.zeros(_SCENES, int)
        self.contexts = np.zeros((_SCENES, context))

    @staticmethod
    def slot(step: int) -> int | None:
        """Where the scene of this step is kept, if it is. Each doubling replaces half of them."""
        if step < _SCENES:
            return step
        stride = 2 ** (step // _SCENES).bit_length()
        place, rest = divmod(step, stride)
        return None if rest else (place * 197 + stride.bit_length() * 101) % _SCENES

    def put(self, slot: int, scene: pm.Scene, rng: np.random.Generator) -> None:
        rows = scene.objects[
            rng.permutation(len(scene.objects))[:_ROWS_A_SCENE], : self.objects.shape[2]
        ]
        self.objects[slot, : len(rows)], self.sizes[slot] = rows, len(rows)
        self.contexts[slot] = scene.context[: self.contexts.shape[1]]

    def rows(self) -> pm.Array:
        rows: pm.Array = self.objects[np.arange(_ROWS_A_SCENE) < self.sizes[:, None]]
        return rows


def _lattice(values: pm.Array) -> tuple[float, float]:
    """The usual gap between neighbouring values, and how many such gaps their range holds."""
    distinct, counts = np.unique(values, return_counts=True)
    if np.count_nonzero(counts > 1) > 1 and counts[counts > 1].sum() > 0.8 * len(values):
        distinct = distinct[counts > 1]  # without the strays
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-6 * np.ptp(distinct)]  # without rounding errors
    if not len(gaps):
        return 0.0, 0.0
    gap = np.quantile(gaps, 0.2, method="lower")
    return float(gap), float(np.ptp(distinct) / gap)


def field_scale(values: pm.Array, field: pm.Field) -> tuple[float, float, float]:
    """The centre, unit and knee: a tile for each level if there are few, or else a few in all."""
    low, centre, high = np.quantile(values, [0.25, 0.5, 0.75], method="lower")
    gap, levels = _lattice(values)
    if field.role == "kind":
        return 0.0, 1 / _WIDEST_TILE, NO_KNEE
    if levels <= _MOST_LEVELS and (field.integer or (gap and len(values) > 2 * _MOST_LEVELS)):
        return centre, (gap or 1.0) / (_WIDEST_TILE if levels < _FEW_LEVELS else 1), NO_KNEE
    others = np.abs(values - centre)[values != centre]
    spread = max(high - low, np.median(others) if len(others) else abs(centre) or 1.0)
    return centre, max(spread / _TILES_IN_THE_MIDDLE_HALF, float(field.integer)), _KNEE


def axis_unit(places: pm.Array, extent: float, moves: pm.Array, own_moves: pm.Array) -> float:
    """A grid's cell, or else a typical step, within limits that a scene's extent sets."""
    gap, cells = _lattice(places)
    if gap and cells <= _MOST_CELLS and len(places) > 2 * cells:
        return gap
    step = (
        max(_typical(moves, _TYPICAL_MOVE, extent), _typical(own_moves, 0.5, extent)) or extent / 16
    )
    is_cell = gap and step < 1.01 * gap
    return step if is_cell else min(max(step, extent / _STEPS_ACROSS[1]), extent / _STEPS_ACROSS[0])


def _typical(moves: pm.Array, quantile: float, extent: float) -> float:
    steps = np.abs(moves)[np.abs(moves) > 1e-6 * extent]
    return float(np.quantile(steps, quantile, method="lower")) if len(steps) > 8 else 0.0


def _range(values: pm.Array) -> float:
    return float(np.ptp(np.quantile(values, [0.02, 0.98], method="nearest")))


def measured(
    frame: Frame, sample: Sample, steps: int, schema: pm.Schema, at: Columns, relative: bool
) -> Frame:
    """A new frame, with the scales that a sample suggests."""
    rows, contexts = sample.rows(), sample.contexts[:steps]
    context = [(c, *field_scale(contexts[:, c], field)) for c, field in enumerate(schema.context)]
    frame = frame._replace(context=np.array(context, SCALE), axes=frame.axes.copy())
    if not len(rows):
        return frame
    described = frame.attributes["column"].tolist()
    attributes = [(c, *field_scale(rows[:, c], schema.objects[c])) for c in described]
    frame.axes["unit"] = _units(sample, frame.selves, schema, at)
    frame.axes["centre"] = [
        _origin(rows[:, column], relative) for column in at.positions[: at.axes]
    ]
    return frame._replace(attributes=np.array(attributes, SCALE))


def _units(sample: Sample, selves: pm.Array, schema: pm.Schema, at: Columns) -> pm.Array:
    rows, units, extents = sample.rows(), np.zeros(at.axes), np.zeros(at.axes)
    kinds = (rows[:, at.kind] * (at.kind != ABSENT) % KIND_SLOTS).astype(int)
    own = selves[kinds] > NEVER if len(selves) else np.zeros(len(rows), bool)
    first_of_scene = np.repeat(np.cumsum(sample.sizes) - sample.sizes, sample.sizes)
    for axis, column in enumerate(at.positions[: at.axes]):
        places, moves = rows[:, column], rows[:, at.move + axis] * (at.move != ABSENT)
        # A camera may roam far beyond what it shows at once.
        extents[axis] = min(_range(places), _range(places - places[first_of_scene]) or np.inf)
        unit = axis_unit(places, extents[axis], moves, moves[own])
        units[axis] = max(unit, schema.objects[column].integer)
    alike = (extents[:, None] < _LIKE_EXTENT * extents) & (
        extents < _LIKE_EXTENT * extents[:, None]
    )
    units = np.minimum(units, np.where(alike, units, np.inf).min(axis=1, initial=np.inf))
    return np.where(units > 0, units, units.max(initial=0) or 1.0)


def _origin(places: pm.Array, relative: bool) -> float:
    """Zero, where that could be the agent's place, and else the middle of the objects."""
    low, middle, high = np.quantile(places, [0.02, 0.5, 0.98], method="nearest")
    about_zero = abs(middle) <= 2 * (high - low) if relative else low < 0 < high
    return 0.0 if about_zero else float(middle)


def differ(frame: Frame, other: Frame, tolerance: float) -> bool:
    """Whether some unit has changed by more than a factor, or some centre by several units."""
    old, new = (np.concatenate([one.axes, one.attributes, one.context]) for one in (frame, other))
    if not (np.array_equal(frame.selves, other.selves) and (old["column"] == new["column"]).all()):
        return True
    rescaled = np.abs(np.log(old["unit"] / new["unit"])) > np.log(tolerance)
    # A centre matters only to tiles that widen away from it.
    slack = np.where(np.minimum(old["knee"], new["knee"]) == NO_KNEE, np.inf, _FAR_OFF * tolerance)
    if not len(frame.selves):
        to_zero = (other.axes["centre"] == 0) & (tolerance < 1.5)
        slack[: len(frame.axes)] = np.where(to_zero, 0, _FAR_OFF * tolerance)
    return bool((rescaled | (np.abs(old["centre"] - new["centre"]) > slack * new["unit"])).any())
