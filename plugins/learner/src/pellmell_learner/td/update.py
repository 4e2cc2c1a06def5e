"""One step of `td`: store its lessons, learn from them, and replay."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.td import network as net
from pellmell_learner.td import replay
from pellmell_learner.td.network import Outputs
from pellmell_learner.td.replay import BEST, NEWEST, NONE, Buffer, Taken


class Network(NamedTuple):
    weights: pm.Array  # (features, columns): a view of the filter's mean
    visits: pm.Array  # per feature: how often it was seen, and its part in a step
    paces: pm.Array  # per head: its step, relative to the other heads'


class Settings(NamedTuple):
    discount: float
    usual: float  # the reward that is taken off every other; a value of 0 means it goes on for ever
    lowest: float  # the bootstrap is clipped to these
    highest: float
    step_size: float
    trace: float
    stretch: int
    focus: float
    power: float
    deep: float  # the share of a step that goes to the hidden units
    eventful: float  # the share of replays that lead up to an unusual reward or an end
    recency: float  # a replay's age is a uniform share of the memory, to the power 1 + this
    gap: float
    sarsa: bool


@jit.inner
def learn_stretches(
    network: Network,
    outputs: Outputs,
    buffer: Buffer,
    settings: Settings,
    ends: pm.Array,
    length: int,
) -> None:
    """From each of `ends`, walk back along the episode and move each value to its lambda-return.

    G(t) = r(t) + discount * ((1 - lambda) * V(t + 1) + lambda * G(t + 1))

    With a gap, the target is lower by gap * (V(t) - Q(t)), the action's shortfall from the best.
    """
    weights, records, heads = network.weights, buffer.records, len(network.paces)
    sums = np.empty(weights.shape[1], weights.dtype)
    change = np.empty(weights.shape[1], weights.dtype)
    values, step_size = np.empty(heads), settings.step_size
    ending = -settings.usual / (1 - settings.discount) if settings.usual else 0.0
    for number in ends:
        later, later_return = NONE, 0.0  # the record just learned from; `sums` are still its own
        for _ in range(length):
            if not replay.holds(buffer, number) or buffer.options[number, 0] == NONE:
                break
            record, future = records[number], ending
            if record.next != NONE:
                if record.next != later:
                    _sum(weights, buffer, record.next, sums)
                net.head_values(outputs, sums, sums, values)
                if record.follow == BEST:
                    future = net.best_value(outputs, values, buffer.legal, record.next)
                else:
                    future = net.option_value(outputs, values, record.follow)
                future = min(max(future, settings.lowest), settings.highest)
                if record.next == later and records[later].on_policy:
                    future += settings.trace * (later_return - future)
            error = target = record.reward - settings.usual + settings.discount * future
            _sum(weights, buffer, number, sums)
            net.head_values(outputs, sums, sums, values)
            options = buffer.options[number]
            for option in options:
                error -= (1 - settings.gap) * net.option_value(outputs, values, option)
            if settings.gap:
                error -= settings.gap * net.best_value(outputs, values, buffer.legal, number)
            net.find_direction(outputs, sums, options, network.paces, settings.deep, change)
            for column in range(len(sums)):
                change[column] *= step_size * error
            if len(sums) > heads and replay.holds(buffer, record.previous):
                arrival = records[record.previous].reward - settings.usual
                change[heads] = step_size * (arrival - sums[heads])
            span = slice(record.start, record.stop)
            net.move(weights, network.visits, buffer.indices[span], buffer.amounts[span], change)
            for column in range(len(sums)):
                sums[column] += change[column]
            later, later_return, number = number, target, record.previous


@jit.inline
def _sum(weights: pm.Array, buffer: Buffer, number: int, sums: pm.Array) -> None:
    span = slice(buffer.records[number].start, buffer.records[number].stop)
    sums.fill(0)
    net.add_rows(weights, buffer.indices[span], buffer.amounts[span], sums)


@jit.inline
def _store(
    buffer: Buffer,
    before: pm.Features,
    after: pm.Features,
    lessons: pm.Lessons,
    taken: Taken,
    opened: pm.Array,
    now_open: pm.Array,
) -> pm.Array:
    """Record a step's lessons. Returns the record that each starts from, or NONE."""
    starts = np.full(len(lessons.reward), NONE)
    old, new = replay.group(lessons.before, len(starts)), replay.group(lessons.after, len(starts))
    for lesson, reward in enumerate(lessons.reward):
        if old.first[lesson] < 0:
            continue
        number = replay.find(buffer, opened, old, lesson)
        if number == NONE:
            number = replay.append(buffer, before, old, lesson, taken.mask[:0])
        record, row, starts[lesson] = buffer.records[number], new.first[lesson], number
        record.follow, record.reward, record.on_policy = taken.follow, reward, taken.on_policy
        record.event = number if taken.eventful else record.event
        for block, option in enumerate(taken.options):
            buffer.options[number, block] = option
        if row >= 0:
            record.next = replay.append(buffer, after, new, lesson, taken.mask)
            buffer.records[record.next].previous = number
        while row >= 0:
            now_open[row], row = record.next, new.following[row]
    return starts


@jit.inline
def _ready_for_sarsa(buffer: Buffer, opened: pm.Array, starts: pm.Array, taken: Taken) -> pm.Array:
    """The records that have waited for this action, and the new ones that need not wait."""
    ready = np.full(len(opened) + len(starts), NONE)
    for place, number in enumerate(opened):
        waiting = buffer.records[number].previous if replay.holds(buffer, number) else NONE
        if replay.holds(buffer, waiting) and buffer.records[waiting].follow == BEST:
            buffer.records[waiting].follow, ready[place] = taken.options[0], waiting
    for place, number in enumerate(starts):
        if number != NONE and (taken.last or buffer.records[number].next == NONE):
            ready[len(opened) + place] = number
    return ready


@jit.generic(fastmath={"reassoc", "contract", "nsz"})
def update(
    model: tuple[Network, Outputs, Buffer],
    settings: Settings,
    before: pm.Features,
    after: pm.Features,
    lessons: pm.Lessons,
    taken: Taken,
    opened: pm.Array,
    replays: tuple[int, int],
) -> pm.Array:
    """`opened` is each old row's record, and the result each new row's.

    `replays` is a count and a seed. The records come as plain tuples, which Numba takes faster.
    """
    network, outputs, buffer = Network(*model[0]), Outputs(*model[1]), Buffer(*model[2])
    settings, lessons, taken = Settings(*settings), pm.Lessons(*lessons), Taken(*taken)
    now_open, first_new = np.full(len(lessons.after), NONE), buffer.marks[NEWEST]
    starts = _store(
        buffer, pm.Features(*before), pm.Features(*after), lessons, taken, opened, now_open
    )
    own_heads = len(network.paces) - (len(network.paces) > len(outputs.heads))
    for number in range(first_new, buffer.marks[NEWEST]):
        indices = buffer.indices[buffer.records[number].start : buffer.records[number].stop]
        net.visit(
            network.weights, network.visits, indices, own_heads, settings.focus, settings.power
        )
    ready = _ready_for_sarsa(buffer, opened, starts, taken) if settings.sarsa else starts
    learn_stretches(network, outputs, buffer, settings, ready, taken.stretch)
    replay.forget(buffer, first_new)
    if replays[0]:
        ends = replay.sample(buffer, replays[0], replays[1], settings.eventful, settings.recency)
        learn_stretches(network, outputs, buffer, settings, ends, settings.stretch)
    return now_open
