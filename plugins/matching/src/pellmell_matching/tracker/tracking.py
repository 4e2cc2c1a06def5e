"""From the old tracks and a new scene to the new tracks."""

import numpy as np

from pellmell import Array
from pellmell_matching.compiled import inlined, loop
from pellmell_matching.tracker import formations, pairing, routes
from pellmell_matching.tracker.model import (
    AGE,
    CELLS,
    COLUMN,
    CONFIRM,
    DOUBT,
    FASTEST,
    GAIN,
    HIGH,
    LASTS,
    LONGEST_STILL,
    LOW,
    MISSED,
    OLDEST,
    RADIUS,
    SMOOTH,
    STILL,
    SURVIVES,
    UNIT,
    WHOLE,
    Model,
    carry_frames,
    clip,
    habits_of,
    momentum,
    predict,
)  # fmt: skip


@loop
def track(
    old: Array, old_context: Array, new: Array, new_context: Array, action: int, first: bool,
    settings: Array, axes: Array, classes: Array,
    drift: Array, habits: Array, ego: Array, weights: Array | None,
    points: Array, integers: Array, successor: Array, tracked: Array,
) -> int:  # fmt: skip
    """Fill in the successors and the tracks, carried ones last. Returns the number of tracks.

    The routes' `weights` are None until a grid has misses, so clean input never compiles that part.
    """
    model, rows = Model(settings, axes, classes, drift, habits, ego), len(new)
    shift, expected, shifted = points[0, -1], points[0, : len(old)], points[1, : len(old)]
    predict(old, old_context, new_context, action, model, shift, expected)
    if weights is not None and formations.needed(old, new, model):
        formations.pair(old, expected, new, model, points[2], integers, successor, shifted)
    else:
        pairing.pair(old, expected, new, model, points[2], integers, successor, shifted)
    pairing.against_the_flow(old, expected, shift, new, model, successor)

    for i in range(len(old)):
        if successor[i] >= 0 or old[i, DOUBT]:
            continue
        if old[i, MISSED] >= carry_frames(habits_of(old, i, model), model):
            continue
        if weights is not None and not routes.forecast(
            old, i, old_context, shift, expected, successor, new, model,
            weights, integers, points[2, :, 0], shifted[i],
        ):  # fmt: skip
            continue
        if _in_view(shifted[i], axes):
            successor[i], rows = rows, rows + 1

    tracked[:rows] = 0
    for j in range(len(new)):
        for column in range(new.shape[1]):
            tracked[j, column] = new[j, column]
        habit = habits_of(new, j, model)
        cluttered = habit[LASTS] < 0.45 and habit[SURVIVES] > 0.7
        tracked[j, STILL], tracked[j, DOUBT] = -1, settings[CONFIRM] and cluttered and not first
    for i, j in enumerate(successor):
        if j >= 0:
            habit = habits_of(old, i, model)
            _follow(old[i], expected[i], shifted[i], shift, j >= len(new), habit, model, tracked[j])
    return rows


@inlined
def _in_view(point: Array, axes: Array) -> bool:
    for k in range(len(axes)):
        position = point[k] * axes[k, RADIUS]
        if not axes[k, LOW] - axes[k, UNIT] / 2 < position < axes[k, HIGH] + axes[k, UNIT] / 2:
            return False
    return True


@inlined
def _follow(
    old: Array, expected: Array, forecast: Array, shift: Array, carried: bool, habits: Array,
    model: Model, row: Array,
) -> None:  # fmt: skip
    """Update one track with an alpha-beta filter. With a gain of 1 it believes what it sees.

    A carried object is taken to be at its `forecast`.
    """
    axes, count = model.axes, len(model.axes)
    width, moved = len(row) + STILL - 3 * count, False
    if carried:
        for column in range(width):
            row[column] = old[column]
        row[MISSED] = old[MISSED] + 1
    row[AGE], row[DOUBT] = min(old[AGE] + 1, OLDEST), 0
    kept, young = momentum(habits, model), 1 / (old[AGE] + 1)
    for k in range(count):
        column, radius, whole = int(axes[k, COLUMN]), axes[k, RADIUS], axes[k, WHOLE]
        span, position = axes[k, HIGH] - axes[k, LOW], expected[k] * radius
        gain = max(habits[GAIN], young) if model.settings[SMOOTH] and not axes[k, CELLS] else 1.0
        if carried:
            believed = np.rint(forecast[k] * radius) if whole else forecast[k] * radius
            surprise = believed - position if axes[k, CELLS] else 0.0
        else:
            surprise = row[column] - position
            believed = position + gain * surprise if gain < 1 else row[column]
        row[column] = min(
            axes[k, HIGH], max(axes[k, LOW], np.rint(believed) if whole else believed)
        )
        velocity = kept * old[width + count + k] + max(gain**2 / (2 - gain), young) * surprise
        heading = clip(row[column] - old[column] - shift[k], axes[k, FASTEST])
        row[width + k] = np.rint(heading) if whole else heading
        row[width + count + k] = clip(velocity, span)
        row[width + 2 * count + k] = clip(surprise, span)
        moved |= row[width + k] != 0
    row[STILL] = 0
    if not moved:
        resting = True
        for k in range(count if old[STILL] < LONGEST_STILL - 1 else 0):
            row[width + k] = old[width + k]
            resting &= old[width + k] == 0
        row[STILL] = LONGEST_STILL if resting else min(old[STILL] + 1, LONGEST_STILL)
