"""The compiled loops of the `motion` matcher.

A tracked row is the object's own columns; its heading, velocity and surprise along each axis;
and four counters. Velocity is the object's own move beyond its class's drift. Surprise is how
far from its prediction it was found.
"""

import numpy as np
from numba import njit

from pellmell import Array
from pellmell_matching.assignment import assign, same_cells

KIND_COLUMN, CARRY, CONFIRM, SMOOTH, SHRINK = range(5)  # settings
COLUMN, LOW, HIGH, WHOLE, RADIUS, UNIT = range(6)  # of an axis
STILL, AGE, MISSED, DOUBT = range(-4, 0)  # a tracked row's last columns

# Running means for each kind. Lengths are in gate radii.
SPEED = 0  # of velocity . velocity
PERSISTENCE = 1  # of velocity . next move; their ratio is the momentum
SCATTER = 2  # of surprise . surprise, less the scene's common shift
GAIN = 3  # the share of a surprise that is believed
LASTS = 4  # a new object is seen again
SURVIVES = 5  # an old object is seen again
RETURNS = 6  # a lost object is back a frame later
RESTLESS = 7  # of surprise . surprise, whole and over a longer time
FIRST_HABITS = np.array([1e-9, 1e-9, 0.1, 1.0, 1.0, 0.5, 0.0, 0.03])

LONGEST_STILL, OLDEST, LEARNED_CARRY, CROWD = 6, 8, 3, 128


@njit(cache=True, inline="always")
def _kind(objects: Array, row: int, settings: Array) -> int:
    return int(objects[row, settings[KIND_COLUMN]]) if settings[KIND_COLUMN] >= 0 else 0


@njit(cache=True, inline="always")
def _class(objects: Array, row: int, classes: Array) -> int:
    index = 0
    for k in range(len(classes)):
        level = int(objects[row, classes[k, 0]]) - classes[k, 1]
        index = index * classes[k, 2] + min(level, classes[k, 2] - 1)
    return index


@njit(cache=True, inline="always")
def _momentum(habits: Array, kind: int, axes: Array) -> float:
    """On a grid it is all or nothing: the likeliest cell matters, not the mean."""
    momentum = min(1.0, max(0.0, habits[kind, PERSISTENCE] / (habits[kind, SPEED] + 1e-30)))
    return float(momentum > 0.5 if axes[0, WHOLE] else momentum)


@njit(cache=True)
def _ego_shift(before: Array, after: Array, ego: Array) -> Array:
    """The shift that the agent's own move gives everything, if positions are relative to it."""
    shift = np.zeros(ego.shape[1] - 1)
    for axis in range(len(shift)):
        strongest = -0.5
        for field in range(len(ego)):
            if ego[field, axis] < strongest * ego[field, -1]:
                strongest = ego[field, axis] / ego[field, -1]
                shift[axis] = before[field] - after[field]
    return shift


@njit(cache=True)
def _predict(
    old: Array, shift: Array, action: int,
    settings: Array, axes: Array, classes: Array, drift: Array, habits: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Where each old object is expected, in gate radii, and its kind."""
    count = len(axes)
    expected, kinds = np.empty((len(old), count)), np.empty(len(old), np.int64)
    for i in range(len(old)):
        kinds[i] = _kind(old, i, settings)
        group, momentum = _class(old, i, classes), _momentum(habits, kinds[i] % len(habits), axes)
        for k in range(count):
            move = shift[k] + drift[group, action, k] + momentum * old[i, STILL - 2 * count + k]
            expected[i, k] = (old[i, int(axes[k, COLUMN])] + move) / axes[k, RADIUS]
    return expected, kinds


@njit(cache=True)
def _reach(points: Array, settings: Array) -> float:
    """The gate. An unset one shrinks in a crowd, to a few times the spacing."""
    if not settings[SHRINK] or len(points) <= CROWD:
        return 1.0
    width, height = np.ptp(points[:, 0]), np.ptp(points[:, min(1, points.shape[1] - 1)])
    area = width * height if points.shape[1] > 1 else 0.0
    spacing = max(np.sqrt(area / len(points)), max(width, height) / len(points))
    return float(min(1.0, 2.5 * spacing)) if spacing > 0 else 1.0


@njit(cache=True)
def _common_shift(expected: Array, seen: Array, successor: Array) -> Array:
    """The surprise that most pairs share exactly, if any: the mouse has walked into a wall."""
    leader, lead = np.zeros(seen.shape[1]), 0
    backers = pairs = 0
    for counting in (False, True):  # Boyer and Moore's majority vote, then its count
        for i in range(len(expected)):
            if successor[i] >= 0:
                apart = 0.0
                for k in range(len(leader)):
                    if lead == 0 and not counting:
                        leader[k] = seen[successor[i], k] - expected[i, k]
                    apart += (seen[successor[i], k] - expected[i, k] - leader[k]) ** 2
                if counting:
                    pairs, backers = pairs + 1, backers + (apart < 0.01)
                else:
                    lead += 1 if apart < 0.01 else -1
    if backers < 3 or 2 * backers <= pairs:
        leader[:] = 0
    return leader


@njit(cache=True, inline="always")
def _misses_evident(habits: Array, kind: int) -> bool:
    return bool(habits[kind, RETURNS] > 0.12 and habits[kind, SURVIVES] > 0.5)


@njit(cache=True)
def _pair(
    old: Array, expected: Array, kinds: Array, new: Array,
    settings: Array, axes: Array, habits: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The successors, and where the scene's common shift would put each old object.

    Squared cost comes first, which a common shift cannot fool; then heavy tails, without it.
    """
    seen, new_kinds = np.empty((len(new), len(axes))), np.empty(len(new), np.int64)
    for j in range(len(new)):
        new_kinds[j] = _kind(new, j, settings)
        for k in range(len(axes)):
            seen[j, k] = new[j, int(axes[k, COLUMN])] / axes[k, RADIUS]
    reach = _reach(seen, settings)
    reaches, scatter = np.full(len(old), reach), np.empty(len(old))
    for i in range(len(old)):
        kind = kinds[i] % len(habits)
        scatter[i] = 4 * habits[kind, SCATTER] + 1e-4 * reach**2
        if settings[SHRINK] and _misses_evident(habits, kind) and habits[kind, RESTLESS] < 0.003:
            reaches[i] = min(reach, 0.25)  # being missed is likelier than a move out of character
    if axes[:, WHOLE].all():
        # On a grid, nearly everything is often just where it was expected.
        successor, misses = same_cells(expected, kinds, seen, new_kinds, axes[:, RADIUS], reach)
        if len(old) - misses == min(len(old), len(new)):
            return successor, expected
        if misses <= max(3, len(old) // 16) and 3 * misses < len(old):
            successor = assign(expected, kinds, seen, new_kinds, reaches, scatter, successor)
            # One lost and another new may be the two ends of a row that has shifted.
            if np.count_nonzero(successor >= 0) == min(len(old), len(new)):
                return successor, expected
    nobody, squared = np.full(len(old), -1), np.zeros(len(old))
    first = assign(expected, kinds, seen, new_kinds, np.full(len(old), reach), squared, nobody)
    common, shifted = _common_shift(expected, seen, first), expected.copy()
    for i in range(len(old)):
        for k in range(len(axes) if reaches[i] == reach else 0):
            shifted[i, k] += common[k]
    return assign(shifted, kinds, seen, new_kinds, reaches, scatter, nobody), shifted


@njit(cache=True, inline="always")
def _clip(value: float, most: float) -> float:
    return min(most, max(-most, value))


@njit(cache=True)
def track(
    old: Array, old_context: Array, new: Array, new_context: Array, action: int, first: bool,
    settings: Array, axes: Array, classes: Array, drift: Array, habits: Array, ego: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The successors, and the new scene with its tracks' columns and its carried objects."""
    count, width, rows = len(axes), new.shape[1], len(new)
    shift = _ego_shift(old_context, new_context, ego)
    expected, kinds = _predict(old, shift, action, settings, axes, classes, drift, habits)
    successor, shifted = _pair(old, expected, kinds, new, settings, axes, habits)
    for i in range(len(old)):
        if successor[i] < 0 and _carried(old, i, expected, kinds[i], settings, axes, habits):
            successor[i], rows = rows, rows + 1

    tracked = np.zeros((rows, old.shape[1]))
    for j in range(len(new)):
        kind = _kind(new, j, settings) % len(habits)
        for column in range(width):
            tracked[j, column] = new[j, column]
        cluttered = habits[kind, LASTS] < 0.45 and habits[kind, SURVIVES] > 0.7
        tracked[j, STILL], tracked[j, DOUBT] = -1, settings[CONFIRM] and cluttered and not first

    for i in range(len(old)):
        j, kind = successor[i], kinds[i] % len(habits)
        if j < 0:
            continue
        carried, moved = j >= len(new), False
        if carried:
            tracked[j, :width], tracked[j, MISSED] = old[i, :width], old[i, MISSED] + 1
        tracked[j, AGE], tracked[j, DOUBT] = min(old[i, AGE] + 1, OLDEST), 0
        # An alpha-beta filter. With a gain of 1 it believes what it sees.
        momentum, young = _momentum(habits, kind, axes), 1 / (old[i, AGE] + 1)
        for k in range(count):
            column, radius, span = (
                int(axes[k, COLUMN]),
                axes[k, RADIUS],
                axes[k, HIGH] - axes[k, LOW],
            )
            gain = (
                max(habits[kind, GAIN], young) if settings[SMOOTH] and not axes[k, WHOLE] else 1.0
            )
            position = (shifted[i, k] if carried else expected[i, k]) * radius
            surprise = 0.0 if carried else new[j, column] - position
            if carried or gain < 1:
                position = np.rint(position) if axes[k, WHOLE] else position + gain * surprise
                tracked[j, column] = min(axes[k, HIGH], max(axes[k, LOW], position))
            velocity = (
                momentum * old[i, width + count + k] + max(gain**2 / (2 - gain), young) * surprise
            )
            most = max(1.0, np.floor(radius)) if axes[k, WHOLE] else min(radius, span)
            heading = _clip(tracked[j, column] - old[i, column] - shift[k], most)
            tracked[j, width + k] = np.rint(heading) if axes[k, WHOLE] else heading
            tracked[j, width + count + k] = _clip(velocity, span)
            tracked[j, width + 2 * count + k] = _clip(surprise, span)
            moved |= tracked[j, width + k] != 0
        tracked[j, STILL] = 0
        if not moved:
            resting = True
            for k in range(count if old[i, STILL] < LONGEST_STILL - 1 else 0):
                tracked[j, width + k] = old[i, width + k]
                resting &= old[i, width + k] == 0
            tracked[j, STILL] = LONGEST_STILL if resting else min(old[i, STILL] + 1, LONGEST_STILL)
    return successor, tracked


@njit(cache=True, inline="always")
def _carried(
    old: Array, row: int, expected: Array, kind: int, settings: Array, axes: Array, habits: Array
) -> bool:
    frames, kind = settings[CARRY], kind % len(habits)
    if frames < 0:
        frames = LEARNED_CARRY if _misses_evident(habits, kind) else 0
    for k in range(len(axes)):
        position = expected[row, k] * axes[k, RADIUS]
        if not axes[k, LOW] - axes[k, UNIT] / 2 < position < axes[k, HIGH] + axes[k, UNIT] / 2:
            return False
    return bool(old[row, MISSED] < frames and not old[row, DOUBT])


@njit(cache=True)
def learn(
    old: Array, old_context: Array, new: Array, new_context: Array, action: int,
    successor: Array, lost: Array,
    settings: Array, axes: Array, classes: Array, drift: Array, habits: Array, ego: Array,
) -> Array:  # fmt: skip
    """Update the model in place. Returns the objects just lost: kind, then position."""
    count = len(axes)
    velocity, surprise = STILL - 2 * count, STILL - count  # their first columns
    shift = _ego_shift(old_context, new_context, ego)
    expected, kinds = _predict(old, shift, action, settings, axes, classes, drift, habits)
    _look_for(lost, old, new, successor, shift, settings, axes, habits)
    found = np.full(len(old), -1)
    seen = np.empty_like(expected)
    lost, losses = np.empty((min(len(old), 16), count + 1)), 0
    for i in range(len(old)):
        j, kind = successor[i], kinds[i] % len(habits)
        again = j >= 0 and new[j, MISSED] == 0
        if old[i, MISSED] > 0:
            continue
        if old[i, AGE] != 1:
            habit = LASTS if old[i, AGE] == 0 else SURVIVES
            habits[kind, habit] += 0.01 * (again - habits[kind, habit])
        if again:
            found[i] = i
            for k in range(count):
                seen[i, k] = expected[i, k] + new[j, surprise + k] / axes[k, RADIUS]
        elif old[i, AGE] > 1 and losses < len(lost):
            lost[losses, 0] = kinds[i]
            for k in range(count):  # one more move like the last
                position = expected[i, k] * axes[k, RADIUS]
                lost[losses, 1 + k] = 2 * position - old[i, int(axes[k, COLUMN])] - shift[k]
            losses += 1

    common = _common_shift(expected, seen, found)
    total, pairs = np.zeros(count), 0
    for i in range(len(old)):
        if found[i] < 0 or old[i, DOUBT]:
            continue
        group, kind = _class(old, i, classes), kinds[i] % len(habits)
        drift[group, action, -1] += 1
        rate = max(1 / (1 + drift[group, action, -1]), 0.002)
        speed = persistence = scatter = restless = echo = energy = 0.0
        for k in range(count):
            radius = axes[k, RADIUS]
            move = seen[i, k] * radius - old[i, int(axes[k, COLUMN])]
            own = move - shift[k] - drift[group, action, k]
            drift[group, action, k] += rate * own
            total[k] += move
            speed += (old[i, velocity + k] / radius) ** 2
            persistence += old[i, velocity + k] * own / radius**2
            now, before = seen[i, k] - expected[i, k], old[i, surprise + k] / radius
            scatter, restless = scatter + (now - common[k]) ** 2, restless + now**2
            echo, energy = echo + now * before, energy + (now**2 + before**2) / 2
        pairs += 1
        habits[kind, SPEED] += 0.002 * (speed - habits[kind, SPEED])
        habits[kind, PERSISTENCE] += 0.002 * (persistence - habits[kind, PERSISTENCE])
        habits[kind, SCATTER] += 0.01 * (scatter - habits[kind, SCATTER])
        habits[kind, RESTLESS] += 0.001 * (restless - habits[kind, RESTLESS])
        if old[i, AGE] > 2:  # jitter makes each surprise undo the last
            gain = habits[kind, GAIN] + 0.002 * (echo / (energy + 1e-30) + 0.2)
            habits[kind, GAIN] = min(1.0, max(0.3, gain))

    for field in range(len(ego)):
        own = new_context[field] - old_context[field]
        if ego[field, -1] > 0 and pairs and own != 0:
            ego[field, -1] += 1
            for k in range(count):
                ego[field, k] += _clip(total[k] / pairs / own, 3.0)
    return lost[:losses].copy()


@njit(cache=True)
def _look_for(
    lost: Array, old: Array, new: Array, successor: Array, shift: Array,
    settings: Array, axes: Array, habits: Array,
) -> None:  # fmt: skip
    """Count whether the objects lost a frame ago are back where they would be."""
    if not len(lost):
        return
    followed = np.zeros(len(new), np.bool_)
    for i, j in enumerate(successor):
        if j >= 0:
            followed[j] = old[i, MISSED] == 0 or new[j, MISSED] > 0
    for i in range(len(lost)):
        back = False
        for j in range(len(new)):
            if _kind(new, j, settings) == lost[i, 0] and not followed[j]:
                apart = 0.0
                for k in range(len(axes)):
                    gap = new[j, int(axes[k, COLUMN])] - shift[k] - lost[i, 1 + k]
                    apart += (gap / (1.0 if axes[k, WHOLE] else axes[k, RADIUS] / 4)) ** 2
                back |= apart < 0.81
        kind = int(lost[i, 0]) % len(habits)
        habits[kind, RETURNS] += 0.02 * (back - habits[kind, RETURNS])
