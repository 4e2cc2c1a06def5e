"""Finding the robot and its goal in a scene, however the task poses them.

Each way of reading the scene is a hypothesis. The one whose distances best explain the rewards and
the endings wins. Until one does, they are tried in turn.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_planning.contact.cuts import event_cut, gain_of, least, mean_cut
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.memory import AFTER, BEFORE, Sample
from pellmell_planning.contact.physics import NOWHERE, Form, Frame, Goal

_CONVINCING = 4.5  # a gain in log likelihood: one ending at the least distance in 100 steps
_MARGIN = 1.0  # by which a later hypothesis must beat an earlier one
_MOSTLY = 0.3  # the share of the reward's variance that a goal must explain
_MOST_HYPOTHESES = 32
_USUAL = (0.1, 0.5, 0.9)  # quantiles of the reward
_RARE = 0.05
_WINDFALL = 3.0  # times the usual range of the reward
_FOR_DIRECTION = 400  # steps
_DENSE_TRIALS = 10  # turns, after which ordinary rewards that vary are left to lead the way
_ALONE = 0.9  # the share of scenes in which the robot's kind has exactly one member


def readings(sample: Sample, own_kind: int) -> pm.Array:
    """(3 scenes, fields + axes, steps): the context, then the position of the robot's object."""
    own = sample.sightings["kind"] == own_kind
    places = sample.sightings["places"][own]
    positions = np.zeros((len(sample.steps), *places.shape[1:]))
    positions[:] = places[0] if len(places) else 0  # for the few scenes that miss the robot
    positions[sample.step_of[own]] = places
    return np.concatenate([sample.steps["contexts"], positions], axis=2).transpose(1, 2, 0).copy()


@jit.entry
def slots(frame: Frame, read: jit.Floats2) -> pm.Array:
    """(slots, n): the context, the robot's position and the goal's offset, from readings."""
    axes = len(frame.goal.place)
    fields, goal = len(read) - axes, offsets(frame.goal, read)
    filled = np.zeros((fields + 2 * axes, read.shape[1]))
    for at in range(read.shape[1]):
        for field in range(fields):
            filled[field, at] = read[field, at]
        for axis in range(axes):
            if frame.origin != NOWHERE:
                filled[fields + axis, at] = read[frame.origin + axis, at]
            filled[fields + axes + axis, at] = goal[axis, at]
    return filled


def state_of(frame: Frame, read: pm.Array, action: pm.Array) -> pm.Array:
    """The state, from the readings a step ago and now."""
    earlier, now = slots(frame, read.T.copy()).T
    return np.concatenate([now, now - earlier, action])


@jit.entry
def offsets(goal: Goal, read: jit.Floats2) -> pm.Array:
    """(axes, n): where the goal lies from the robot."""
    axes = len(goal.place)
    first, second, found = read[goal.first :], read[goal.second :], np.zeros((axes, read.shape[1]))
    for at in range(read.shape[1]):
        length = 1e-300
        for axis in range(axes):
            length += second[axis, at] ** 2
        for axis in range(axes):
            if goal.form == Form.OFFSET:
                found[axis, at] = first[axis, at]
            elif goal.form == Form.DIFFERENCE:
                found[axis, at] = first[axis, at] - second[axis, at]
            elif goal.form == Form.FIXED:
                found[axis, at] = goal.place[axis] - first[axis, at]
            elif goal.form == Form.DISTANCE and axis == 0:
                found[axis, at] = first[0, at]
            elif goal.form == Form.BEARING and axis < 2:
                angle = goal.unit * second[0, at]
                found[axis, at] = first[0, at] * (math.sin(angle) if axis else math.cos(angle))
            elif goal.form == Form.DIRECTION:
                found[axis, at] = first[0, at] * second[axis, at] / math.sqrt(length)
    return found


def goal_fields(goal: Goal) -> list[int]:
    """The readings that say nothing more than the goal's offset does."""
    first, second = (range(start, start + len(goal.place)) for start in (goal.first, goal.second))
    by_form: dict[int, list[int]] = {
        Form.OFFSET: [*first],
        Form.BEARING: [goal.first, goal.second],
        Form.DIRECTION: [goal.first, *second],
    }
    return by_form.get(goal.form, [])


def not_worse(steps: pm.Array) -> pm.Array:
    """The endings whose reward is no lower than is usual."""
    ended: pm.Array = (steps["ended"] > 0) & (steps["reward"] >= _usual_rewards(steps)[0])
    return ended


def find_origin(layout: Layout, sample: Sample, turn: int) -> tuple[int, int]:
    """The run that holds the robot's position and the kind of its object, among absolute places."""
    kinds, count = sample.sightings["kind"].astype(np.int64), len(sample.steps)
    alone = [
        (layout.fields, int(kind))
        for kind in np.flatnonzero(np.bincount(kinds) >= _ALONE * count)
        if np.mean(np.bincount(sample.step_of[kinds == kind], minlength=count) == 1) >= _ALONE
    ]
    runs = [(start, NOWHERE) for start in range(layout.fields - layout.axes + 1)]
    moving, gains = [], [_origin_gain(sample, np.zeros((3, layout.axes, count)), NOWHERE)]
    for start, kind in (alone + runs)[: _MOST_HYPOTHESES // 4]:
        origins = readings(sample, kind)[:, start : start + layout.axes]
        if _paces(origins).all():
            moving.append((start, kind))
            gains.append(_origin_gain(sample, origins, kind) - _MARGIN)
    for evidence in np.transpose(gains):
        if evidence.max() > _CONVINCING:
            return [(NOWHERE, NOWHERE), *moving][int(evidence.argmax())]
    return moving[turn % len(moving)] if moving else (NOWHERE, NOWHERE)


def find_goal(layout: Layout, sample: Sample, frame: Frame, turn: int) -> Frame:
    """The frame with its goal: the one that rewards bear out, or else the next to try."""
    read, steps = readings(sample, frame.own_kind), sample.steps
    wins, best, most, untried = _wins(steps), None, _CONVINCING, []
    for goal in itertools.islice(_goals(layout.axes, read, wins), _MOST_HYPOTHESES):
        before, after = (np.linalg.norm(offsets(goal, scene), axis=0) for scene in read[BEFORE:])
        nearest = np.minimum(before, after)  # a goal that is reached may be replaced at once
        gain = max(event_cut(nearest, wins, sample.weights).gain, _pull(before, after, steps))
        if gain > most:
            best, most = goal, gain + _MARGIN
        if after.min() > np.quantile(np.abs(after - before), _USUAL[-1]) / 2 > 0:
            untried.append(goal)
    nothing = Goal(Form.NONE.value, 0, 0, 1.0, np.zeros(layout.axes))
    low, _, high = _usual_rewards(steps)
    trials = [] if wins.any() or (low < high and turn > _DENSE_TRIALS) else untried
    goal = best or (trials[turn % len(trials)] if trials else nothing)
    if goal.form == Form.DISTANCE:
        goal = _with_direction(layout, goal, read, steps)
    return frame._replace(goal=goal, sure=best is not None)


def _usual_rewards(steps: pm.Array) -> pm.Array:
    ordinary = steps["reward"][steps["ended"] == 0]
    return np.quantile(ordinary, _USUAL) if len(ordinary) else np.zeros(len(_USUAL))


def _wins(steps: pm.Array) -> pm.Array:
    """Steps that pay far more than is usual, and endings that pay more or end a cost for free."""
    low, middle, high = _usual_rewards(steps)
    rewards = steps["reward"]
    ending = (steps["ended"] > 0) & (rewards >= middle if high < 0 else rewards > high)
    windfall = rewards > high + _WINDFALL * (high - low)
    wins: pm.Array = ending | (windfall & (rewards > 0))
    return wins


def _paces(points: pm.Array) -> pm.Array:
    """How far each of some readings moves in a step."""
    paces: pm.Array = np.abs(points[AFTER] - points[BEFORE]).mean(axis=-1)
    return paces


def _goals(axes: int, read: pm.Array, wins: pm.Array) -> Iterator[Goal]:
    """The ways in which these readings could give a goal's distance."""
    paces, nowhere = _paces(read), np.zeros(axes)
    runs = {start: paces[start : start + axes] for start in range(len(paces) - axes + 1)}
    moving = [start for start, pace in runs.items() if pace.all()]
    for first in moving:
        yield Goal(Form.OFFSET.value, first, 0, 1.0, nowhere)
    for first, second in itertools.product(runs, moving):
        if abs(first - second) >= axes and (runs[first] < runs[second] / 2).all():
            yield Goal(Form.DIFFERENCE.value, first, second, 1.0, nowhere)
    for first in np.flatnonzero(((paces > 0) & (read.min(axis=(0, 2)) >= 0))[:-axes]).tolist():
        yield Goal(Form.DISTANCE.value, first, 0, 1.0, nowhere)
    for first in moving if wins.any() else ():
        place = read[AFTER, first : first + axes][:, wins].mean(axis=1)
        yield Goal(Form.FIXED.value, first, 0, 1.0, place)


def _pull(before: pm.Array, after: pm.Array, steps: pm.Array) -> float:
    """The evidence that ordinary rewards pay for coming nearer, or for being near."""
    ordinary = steps["ended"] == 0
    if ordinary.sum() < 2:
        return 0.0
    rewards = steps["reward"][ordinary]
    centred = [row - row.mean() for row in (_capped(rewards), _capped((before - after)[ordinary]))]
    centred.append(after[ordinary].mean() - after[ordinary])
    products = np.array(centred) @ np.array(centred).T
    sizes = products[0, 0] * products.diagonal()[1:] + np.finfo(float).tiny
    explained = (np.maximum(products[0, 1:], 0) ** 2 / sizes).max()
    return float(gain_of(explained, len(rewards))) if explained > _MOSTLY else 0.0


def _capped(values: pm.Array) -> pm.Array:
    """With the rare extremes, such as a bonus or a leap to the next goal, cut down."""
    rare = int(_RARE * len(values))
    return np.asarray(values.clip(*np.sort(values)[[rare, -1 - rare]]))


def _origin_gain(sample: Sample, origins: pm.Array, own_kind: int) -> pm.Array:
    """The evidence that distances from here matter: from endings or progress, then from touches."""
    steps, kinds, gains = sample.steps, sample.sightings["kind"], np.zeros(2)
    ended, step_of = steps["ended"] > 0, sample.step_of
    relative = sample.sightings["places"] - origins.transpose(2, 0, 1)[step_of]
    distances = np.sqrt(np.einsum("nta,nta->tn", relative, relative))
    for kind in sorted(set(np.unique(kinds)) - {own_kind}):
        before, after = (
            least(distances[scene, kinds == kind], step_of[kinds == kind], len(steps))
            for scene in (BEFORE, AFTER)
        )
        gains[0] += max(event_cut(after, ended, sample.weights).gain, _pull(before, after, steps))
        gains[1] += mean_cut(after[~ended], steps["reward"][~ended]).gain
    return gains


def _with_direction(layout: Layout, goal: Goal, read: pm.Array, steps: pm.Array) -> Goal:
    """Add to a distance whichever angle or direction best predicts how actions change it."""
    read = read[:, :, -_FOR_DIRECTION:].copy()
    basis = layout.basis(steps["actions"][-_FOR_DIRECTION:, 1].T)
    basis = basis[[0, *np.argsort(-basis.var(axis=1))[:8]]]
    change = read[AFTER, goal.first] - read[BEFORE, goal.first]

    def error(way: Goal) -> float:
        offset = offsets(way, read[BEFORE]) / (read[BEFORE, goal.first] + 1e-12)
        columns = np.vstack([basis, *(basis * axis for axis in offset)])
        products = columns @ columns.T + 1e-6 * np.eye(len(columns))
        weights = np.linalg.solve(products, columns @ change)
        return float(np.mean(np.square(change - weights @ columns)))

    best = min(_directions(layout, goal, read), key=error, default=goal)
    return best if error(best) < 0.8 * error(goal) else goal


def _directions(layout: Layout, goal: Goal, read: pm.Array) -> Iterator[Goal]:
    sizes = np.abs(read).max(axis=(0, 2))
    for second in range(layout.fields if layout.axes > 1 else 0):
        if second != goal.first and sizes[second]:
            # An angle is in radians, in degrees, or scaled to run from -1 to 1.
            for unit in (1.0, math.pi if sizes[second] <= 1 else math.pi / 180):
                yield goal._replace(form=Form.BEARING.value, second=second, unit=unit)
        if second + layout.axes <= layout.fields and not 0 <= goal.first - second < layout.axes:
            yield goal._replace(form=Form.DIRECTION.value, second=second)
