"""What a step teaches the tracker about the objects' motion and about the detector."""

from pellmell import Array
from pellmell_matching.compiled import loop
from pellmell_matching.tracker import routes
from pellmell_matching.tracker.model import (
    AGE,
    CELLS,
    COLUMN,
    DOUBT,
    GAIN,
    LASTS,
    MISSED,
    PERSISTENCE,
    RADIUS,
    RESTLESS,
    RETURNS,
    SCATTER,
    SPEED,
    STILL,
    SURVIVES,
    Model,
    class_of,
    clip,
    common_shift,
    habits_of,
    kind_of,
    predict,
)  # fmt: skip

_RETURNS_STEP = 0.02


@loop
def learn(
    old: Array, old_context: Array, new: Array, new_context: Array, action: int,
    settings: Array, axes: Array, classes: Array,
    drift: Array, habits: Array, ego: Array, weights: Array | None,
    points: Array, integers: Array, successor: Array, lost: Array, newly_lost: Array,
) -> tuple[int, int]:  # fmt: skip
    """Update the model in place.

    Returns the rows put in `newly_lost` (kind, then position), and how many objects were seen
    only once.
    """
    model, count = Model(settings, axes, classes, drift, habits, ego), len(axes)
    shift, expected, seen = points[0, -1], points[0, : len(old)], points[1, : len(old)]
    predict(old, old_context, new_context, action, model, shift, expected)
    if weights is not None:
        routes.learn(
            old, old_context, shift, expected, successor, new, model,
            weights, integers, points[2, :, 0],
        )  # fmt: skip
    _look_for(lost, old, new, successor, shift, model, integers)

    found, losses, fleeting = integers[: len(old)], 0, 0
    for i, j in enumerate(successor):
        found[i], again = -1, j >= 0 and new[j, MISSED] == 0
        habit, fleeting = habits_of(old, i, model), fleeting + (j < 0 and old[i, AGE] == 0)
        if weights is not None and old[i, MISSED] == 1:  # its route beats a straight line
            habit[RETURNS] += _RETURNS_STEP * (again - habit[RETURNS])
        if old[i, MISSED] > 0:
            continue
        if old[i, AGE] != 1:
            which = LASTS if old[i, AGE] == 0 else SURVIVES
            habit[which] += 0.01 * (again - habit[which])
        if again:
            found[i] = i
            for k in range(count):
                seen[i, k] = expected[i, k] + new[j, STILL - count + k] / axes[k, RADIUS]
        elif old[i, AGE] > 1 and losses < len(newly_lost) and (weights is None or j < 0):
            newly_lost[losses, 0] = kind_of(old, i, model)
            for k in range(count):  # one more move like the last
                position = expected[i, k] * axes[k, RADIUS]
                newly_lost[losses, 1 + k] = 2 * position - old[i, int(axes[k, COLUMN])] - shift[k]
            losses += 1

    common, total = points[2, 0], points[2, 1]
    common_shift(expected, seen, found, common)
    pairs = _learn_motion(old, action, found, shift, expected, seen, common, model, total)
    for field in range(len(ego)):
        own = new_context[field] - old_context[field]
        if ego[field, -1] > 0 and pairs and own != 0:
            ego[field, -1] += 1
            for k in range(count):
                ego[field, k] += clip(total[k] / pairs / own, 3.0)
    return losses, fleeting


@loop
def _learn_motion(
    old: Array, action: int, found: Array, shift: Array, expected: Array, seen: Array,
    common: Array, model: Model, total: Array,
) -> int:  # fmt: skip
    """Returns the number of pairs that it learned from, and sums their moves in `total`."""
    axes, count = model.axes, len(model.axes)
    velocity, surprise = STILL - 2 * count, STILL - count  # their first columns
    total[:], pairs = 0, 0
    for i in range(len(old)):
        if found[i] < 0 or old[i, DOUBT]:
            continue
        drift, habits = model.drift[class_of(old, i, model), action], habits_of(old, i, model)
        drift[-1] += 1
        rate = max(1 / (1 + drift[-1]), 0.002)
        speed = persistence = scatter = restless = echo = energy = 0.0
        for k in range(count):
            radius = axes[k, RADIUS]
            move = seen[i, k] * radius - old[i, int(axes[k, COLUMN])]
            own = move - shift[k] - drift[k]
            drift[k] += rate * own
            total[k] += move
            speed += (old[i, velocity + k] / radius) ** 2
            persistence += old[i, velocity + k] * own / radius**2
            now, before = seen[i, k] - expected[i, k], old[i, surprise + k] / radius
            scatter, restless = scatter + (now - common[k]) ** 2, restless + now**2
            echo, energy = echo + now * before, energy + (now**2 + before**2) / 2
        pairs += 1
        habits[SPEED] += 0.002 * (speed - habits[SPEED])
        habits[PERSISTENCE] += 0.002 * (persistence - habits[PERSISTENCE])
        habits[SCATTER] += 0.01 * (scatter - habits[SCATTER])
        habits[RESTLESS] += 0.001 * (restless - habits[RESTLESS])
        if old[i, AGE] > 2:  # jitter makes each surprise undo the last
            gain = habits[GAIN] + 0.002 * (echo / (energy + 1e-30) + 0.2)
            habits[GAIN] = min(1.0, max(0.3, gain))
    return pairs


@loop
def _look_for(
    lost: Array, old: Array, new: Array, successor: Array, shift: Array, model: Model,
    followed: Array,
) -> None:  # fmt: skip
    """Count whether the objects lost a frame ago are back where they would be."""
    if not len(lost):
        return
    axes, followed[: len(new)] = model.axes, False
    for i, j in enumerate(successor):
        if j >= 0:
            followed[j] = old[i, MISSED] == 0 or new[j, MISSED] > 0
    for i in range(len(lost)):
        back = False
        for j in range(len(new)):
            if kind_of(new, j, model) == lost[i, 0] and not followed[j]:
                apart = 0.0
                for k in range(len(axes)):
                    gap = new[j, int(axes[k, COLUMN])] - shift[k] - lost[i, 1 + k]
                    apart += (gap / (1.0 if axes[k, CELLS] else axes[k, RADIUS] / 4)) ** 2
                back |= apart < 0.81
        habits = model.habits[int(lost[i, 0]) % len(model.habits)]
        habits[RETURNS] += _RETURNS_STEP * (back - habits[RETURNS])
