"""The compiled loops of the `td` filter.

A *record* is the summed features of a group of rows. Once a lesson starts from it, it also has
an action, a reward and a next record. The group that ends one lesson usually starts the
following one, so records chain along an episode and each scene is stored once. Records and
their feature entries lie in two rings, whose lengths are powers of two.
"""

import numpy as np

from pellmell import Array
from pellmell_parallel.compiled import fused, loop

RECORD_WIDTH = 9
START, COUNT, ROWS, ACTION, NEXT, PREVIOUS, FOLLOW, GREEDY, TRUSTED = range(RECORD_WIDTH)
OLDEST, NEWEST, FILLED, IN_USE = range(4)  # the cursor: records, records, entries, records
# The settings:
DISCOUNT, STEP_SIZE, TRACE, SHARING, REPLAYS, STRETCH, ACTIONS, SARSA, KEPT, FOCUS = range(10)

_MAX_ENTRIES = 15 * 2**20
_SHORTEST_TRACE = 0.05
_GOLDEN = (5**0.5 - 1) / 2
_BEST = -1  # as a record's FOLLOW: bootstrap on the next record's best action

# Tuples of arrays: (mean, visits, settings) and (records, rewards, indices, amounts).
Model = tuple[Array, Array, Array]
Store = tuple[Array, Array, Array, Array]


@fused
def _evaluate(record: int, q: Array, model: Model, store: Store) -> float:
    """Write the record's value for each action into q. Returns `_norm`, which is free here."""
    (mean, visits, _), (records, _, indices, amounts) = model, store
    slot, mask = record & (len(records) - 1), len(indices) - 1
    start, columns, last = records[slot, START], len(mean) // len(visits), len(q) - 1
    for c0 in range(0, len(q), 4):  # a few sums at a time stay in registers
        c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
        s0 = s1 = s2 = s3 = shared = norm = 0.0
        for entry in range(start, start + records[slot, COUNT]):
            at = np.uint64(entry & mask)
            base, amount = indices[at] * columns, np.float64(amounts[at])
            s0 += amount * mean[np.uint64(base + c0)]
            s1 += amount * mean[np.uint64(base + c1)]
            s2 += amount * mean[np.uint64(base + c2)]
            s3 += amount * mean[np.uint64(base + c3)]
            shared += amount * mean[np.uint64(base + columns - 1)]
            norm += amount * amount * visits[np.uint64(indices[at]), 1]
        shared = shared if columns > len(q) else 0.0
        q[c3], q[c2], q[c1], q[c0] = s3 + shared, s2 + shared, s1 + shared, s0 + shared
    return norm


@fused
def _norm(record: int, model: Model, store: Store) -> float:
    """The sum of amount squared times part, over the record's features."""
    visits, (records, _, indices, amounts) = model[1], store
    slot, mask, norm = record & (len(records) - 1), len(indices) - 1, 0.0
    for entry in range(records[slot, START], records[slot, START] + records[slot, COUNT]):
        at = np.uint64(entry & mask)
        norm += np.float64(amounts[at]) ** 2 * visits[np.uint64(indices[at]), 1]
    return norm


@fused
def _move(record: int, change: float, norm: float, model: Model, store: Store) -> None:
    """Change the value of the record's action by exactly `change`."""
    (mean, visits, settings), (records, _, indices, amounts) = model, store
    slot, mask = record & (len(records) - 1), len(indices) - 1
    start, count, action = records[slot, START], records[slot, COUNT], records[slot, ACTION]
    columns = len(mean) // len(visits)
    sharing = settings[SHARING] if columns > settings[ACTIONS] else 0.0
    if count == 1 and sharing == 0:  # no rounding, so that a table's ties stay ties
        mean[indices[start & mask] * columns + action] += change / amounts[start & mask]
        return
    scale = change / ((1 + sharing) * norm + 1e-300)
    for entry in range(start, start + count):
        at = np.uint64(entry & mask)
        step, base = scale * amounts[at] * visits[np.uint64(indices[at]), 1], indices[at] * columns
        mean[np.uint64(base + action)] += step
        mean[np.uint64(base + columns - 1)] += sharing * step


@loop
def _pick(q: Array, follow: int) -> float:
    best = q[0]
    for value in q:
        best = max(best, value)
    return float(best if follow == _BEST else q[follow])


@loop
def _learn(record: int, oldest: int, q: Array, model: Model, store: Store) -> None:
    """One step on a new lesson, then its trace."""
    settings, records, rewards = model[2], store[0], store[1]
    mask = len(records) - 1
    target = rewards[record & mask]
    if records[record & mask, NEXT] >= 0:
        _evaluate(records[record & mask, NEXT], q, model, store)
        target += settings[DISCOUNT] * _pick(q, records[record & mask, FOLLOW])
    norm = _evaluate(record, q, model, store)
    change = settings[STEP_SIZE] * (target - q[records[record & mask, ACTION]])
    eligibility = 1.0
    while change != 0:
        _move(record, eligibility * change, norm, model, store)
        eligibility *= settings[DISCOUNT] * settings[TRACE] * records[record & mask, GREEDY]
        record = records[record & mask, PREVIOUS]
        if eligibility <= _SHORTEST_TRACE or record < oldest:
            break
        norm = _norm(record, model, store)


@loop
def _replay(last: int, cursor: Array, q: Array, model: Model, store: Store) -> None:
    """Redo a stretch of records from its end, so that each target uses the one after it."""
    settings, records, rewards = model[2], store[0], store[1]
    mask, oldest = len(records) - 1, cursor[OLDEST]
    later, later_target = -1, 0.0  # the record just redone; q still holds its values
    for back in range(int(settings[STRETCH])):
        record = oldest + (last - back) % (cursor[NEWEST] - oldest)
        action, following = records[record & mask, ACTION], records[record & mask, NEXT]
        if action < 0:
            continue
        target = rewards[record & mask]
        if following >= 0:
            if following != later:
                _evaluate(following, q, model, store)
            future = _pick(q, records[record & mask, FOLLOW])
            if following == later and records[later & mask, TRUSTED]:
                future += settings[TRACE] * (later_target - future)
            target += settings[DISCOUNT] * future
        norm = _evaluate(record, q, model, store)
        change = settings[STEP_SIZE] * (target - q[action])
        _move(record, change, norm, model, store)
        q[action] += change
        later, later_target = record, target


@loop
def _group(labels: Array, lessons: int, first: Array, following: Array) -> None:
    """Link each lesson's rows: fill in its first row, and each row's next."""
    first[:lessons] = -1
    for row in range(len(labels) - 1, -1, -1):
        if 0 <= labels[row] < lessons:
            following[row], first[labels[row]] = first[labels[row]], row


@loop
def _visit(start: int, count: int, stakes: Array, model: Model, store: Store) -> None:
    """Count some entries' features as seen, and set their parts in a step.

    A feature's stake is how much its weights differ between actions.
    """
    (mean, visits, settings), (_, _, indices, amounts) = model, store
    mask, columns, total = len(indices) - 1, len(mean) // len(visits), 0.0
    for k in range(count if settings[FOCUS] else 0):
        base = indices[np.uint64((start + k) & mask)] * columns
        low = high = mean[np.uint64(base)]
        for column in range(base + 1, base + int(settings[ACTIONS])):
            low, high = min(low, mean[np.uint64(column)]), max(high, mean[np.uint64(column)])
        stakes[k], total = high - low, total + high - low
    focus = settings[FOCUS] * count / max(total, 1e-290)
    for k in range(count):
        at = np.uint64((start + k) & mask)
        feature = np.uint64(indices[at])
        seen = visits[feature, 0] + abs(amounts[at])
        visits[feature, 0] = seen
        visits[feature, 1] = (1 + focus * stakes[k]) / np.sqrt(max(seen, np.float32(1)))


@loop
def _store(
    row: int, following: Array, features: Array, values: Array,
    slots: Array, stakes: Array, cursor: Array, model: Model, store: Store,
) -> int:  # fmt: skip
    """Add a record for a list of rows, merging repeated features, and count its visits."""
    records, _, indices, amounts = store
    mask, start, count, rows = len(indices) - 1, cursor[FILLED], 0, 0
    while row >= 0:
        for k in range(features.shape[1]):
            feature, value = features[row, k], values[row, k]
            if value == 0:
                continue
            place = slots[np.uint64(feature)]  # within this record, unless it is stale
            at = np.uint64((start + min(place, count)) & mask)
            if place < count and indices[at] == feature:
                amounts[at] += value
            else:
                at = np.uint64((start + count) & mask)
                indices[at], amounts[at], slots[np.uint64(feature)] = feature, value, count
                count += 1
        row, rows = following[row], rows + 1
    _visit(start, count, stakes, model, store)
    record: int = cursor[NEWEST]
    slot = record & (len(records) - 1)
    records[slot, :] = -1
    records[slot, START], records[slot, COUNT], records[slot, ROWS] = start, count, rows
    cursor[NEWEST], cursor[FILLED] = record + 1, start + count
    return record


@loop
def _reusable(row: int, following: Array, opened: Array, records: Array) -> int:
    """The record that ended a lesson with exactly these rows, or -1."""
    record, rows = int(opened[row]) if row < len(opened) else -1, 0
    while row >= 0 and record >= 0:
        if row >= len(opened) or opened[row] != record:
            return -1
        row, rows = following[row], rows + 1
    return record if record >= 0 and records[record & (len(records) - 1), ROWS] == rows else -1


@loop
def _make_room(rows: int, entries: int, kept: float, cursor: Array, store: Store) -> bool:
    """Forget what is past the limits. False if the rings must grow."""
    records, held = store[0], 0
    while cursor[OLDEST] < cursor[NEWEST]:
        held = cursor[FILLED] - records[cursor[OLDEST] & (len(records) - 1), START]
        within = cursor[NEWEST] - cursor[OLDEST] <= kept and held <= _MAX_ENTRIES
        if within or cursor[OLDEST] >= cursor[IN_USE]:
            break
        cursor[OLDEST], held = cursor[OLDEST] + 1, 0
    fits = cursor[NEWEST] - cursor[OLDEST] + rows <= len(records)
    return bool(fits and held + entries <= len(store[2]))


@loop
def update(
    old_features: Array, old_values: Array, new_features: Array, new_values: Array,
    old_labels: Array, new_labels: Array, lesson_rewards: Array,
    action: int, follow: int, greedy: bool, trusted: bool, first: bool, last: bool, draw: float,
    settings: Array, mean: Array, visits: Array, slots: Array, links: Array, scratch: Array,
    opened: Array, now_open: Array,
    records: Array, rewards: Array, indices: Array, amounts: Array, cursor: Array,
) -> bool:  # fmt: skip
    """Store and learn a step's lessons, and give each new row its record in `now_open`.

    If the rings or the scratch arrays are too small, it returns False and has learned nothing.
    """
    model, store = (mean, visits, settings), (records, rewards, indices, amounts)
    rows = max(len(old_labels) + len(new_labels), len(lesson_rewards))
    entries = old_values.size + new_values.size
    actions = int(settings[ACTIONS])
    if rows > links.shape[1] or actions + entries > len(scratch):
        return False
    if not _make_room(rows, entries, settings[KEPT], cursor, store):
        return False
    mask, lessons, sarsa = len(records) - 1, len(lesson_rewards), settings[SARSA] != 0
    q, stakes = scratch[:actions], scratch[actions:]

    if sarsa:  # the previous step's lessons have waited for this action
        for record in opened:
            if record >= 0 and records[record & mask, FOLLOW] == _BEST:
                waiting = records[record & mask, PREVIOUS]
                records[waiting & mask, FOLLOW] = _BEST if first else action
                _learn(waiting, cursor[OLDEST], q, model, store)
                records[record & mask, FOLLOW] = action  # so that its other rows pass it by

    old_first, old_next, new_first, new_next = links[0], links[1], links[2], links[3]
    _group(old_labels, lessons, old_first, old_next)
    _group(new_labels, lessons, new_first, new_next)
    now_open[:], in_use = -1, cursor[NEWEST]
    for lesson in range(lessons):
        if old_first[lesson] < 0:
            continue
        record = -1 if first else _reusable(old_first[lesson], old_next, opened, records)
        if record < 0:
            record = _store(
                old_first[lesson], old_next, old_features, old_values,
                slots, stakes, cursor, model, store,
            )  # fmt: skip
        row, following, slot = new_first[lesson], -1, record & mask
        if row >= 0:
            following = _store(
                row, new_next, new_features, new_values, slots, stakes, cursor, model, store
            )
            records[following & mask, PREVIOUS] = record
        while row >= 0 and not last:
            now_open[row], row = following, new_next[row]
        records[slot, ACTION], records[slot, NEXT] = action, following
        records[slot, FOLLOW], records[slot, GREEDY] = follow, greedy or sarsa
        records[slot, TRUSTED] = greedy or sarsa or trusted
        rewards[slot], in_use = lesson_rewards[lesson], min(in_use, record)
        if not sarsa or last or following < 0:
            _learn(record, cursor[OLDEST], q, model, store)
    cursor[IN_USE] = in_use

    # One draw serves: its late digits round the count, and golden steps spread the stretches.
    for k in range(int(lessons * settings[REPLAYS] / settings[STRETCH] + draw * 2**26 % 1)):
        place = (draw + k * _GOLDEN) % 1
        _replay(int(place * (cursor[NEWEST] - cursor[OLDEST])), cursor, q, model, store)
    return True
