"""One step of `td`: store its lessons, learn from them, and replay."""

from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell.jit import Plain
from pellmell_learner.td import network as net
from pellmell_learner.td import replay
from pellmell_learner.td.network import Network
from pellmell_learner.td.replay import BEST, NEWEST, NONE, Buffer, Taken


class Settings(NamedTuple):
    discount: float
    step_size: float
    trace: float
    stretch: int
    focus: float
    sarsa: bool


@jit.inner
def learn_stretches(
    network: Network, buffer: Buffer, settings: Settings, ends: pm.Array, length: int
) -> None:
    """From each of `ends`, walk back along the episode and move each value to its lambda-return.

    G(t) = r(t) + discount * ((1 - lambda) * V(t + 1) + lambda * G(t + 1))
    """
    records, sums = buffer.records, np.empty(network.weights.shape[1])
    for number in ends:
        later, later_return = NONE, 0.0  # the record just learned from; `sums` are still its own
        for _ in range(length):
            if not replay.holds(buffer, number) or records[number].action == NONE:
                break
            record, future = records[number], 0.0
            if record.next != NONE:
                following = records[record.next]
                if record.next != later:
                    span = slice(following.start, following.stop)
                    net.sum_heads(network, buffer.indices[span], buffer.amounts[span], sums)
                if record.follow == BEST:
                    future = net.best_value(network, sums, buffer.legal[record.next])
                else:
                    future = net.value(network, sums, record.follow)
                if record.next == later and following.on_policy:
                    future += settings.trace * (later_return - future)
            target = record.reward + settings.discount * future
            span = slice(record.start, record.stop)
            indices, amounts = buffer.indices[span], buffer.amounts[span]
            norm = net.sum_heads(network, indices, amounts, sums)
            change = settings.step_size * (target - net.value(network, sums, record.action))
            net.move(network, indices, amounts, norm, record.action, change)
            for slot in range(network.heads.shape[1]):
                sums[network.heads[record.action, slot]] += (
                    change * network.steps[record.action, slot]
                )
            later, later_return, number = number, target, record.previous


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
        record.action, record.follow, record.reward = taken.action, taken.follow, reward
        record.on_policy = taken.on_policy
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
            buffer.records[waiting].follow, ready[place] = taken.action, waiting
    for place, number in enumerate(starts):
        if number != NONE and (taken.last or buffer.records[number].next == NONE):
            ready[len(opened) + place] = number
    return ready


@jit.entry
def update(
    network: Plain[Network],
    buffer: Plain[Buffer],
    settings: Plain[Settings],
    before: Plain[pm.Features],
    after: Plain[pm.Features],
    lessons: Plain[pm.Lessons],
    taken: Plain[Taken],
    opened: jit.Ints,
    draws: jit.Floats,
) -> jit.Ints:
    """`opened` is each old row's record, and the result each new row's. A draw picks a replay."""
    network, buffer, settings = Network(*network), Buffer(*buffer), Settings(*settings)
    lessons, taken, first_new = pm.Lessons(*lessons), Taken(*taken), buffer.marks[NEWEST]
    now_open = np.full(len(lessons.after), NONE)
    starts = _store(
        buffer, pm.Features(*before), pm.Features(*after), lessons, taken, opened, now_open
    )
    for number in range(first_new, buffer.marks[NEWEST]):
        span = slice(buffer.records[number].start, buffer.records[number].stop)
        net.visit(network, buffer.indices[span], buffer.amounts[span], settings.focus)
    ready = _ready_for_sarsa(buffer, opened, starts, taken) if settings.sarsa else starts
    learn_stretches(network, buffer, settings, ready, taken.stretch)
    replay.forget(buffer, first_new)
    if len(draws):
        learn_stretches(network, buffer, settings, replay.sample(buffer, draws), settings.stretch)
    return now_open
