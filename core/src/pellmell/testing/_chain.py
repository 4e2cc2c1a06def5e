"""Problems for filters, with a weight for each state and action.

In the chain, each state has a best action that leads on, and a worse one that ends the episode.
Its log starts from every state and action and then follows the best ones, so that on-policy and
off-policy methods have the same answer.
"""

from functools import cache

import attrs
import numpy as np

import pellmell as pm
from pellmell._trivial import Pooled
from pellmell.testing._case import Case
from pellmell.testing._players import LearnerTrial
from pellmell.testing._standins import Shared, claiming
from pellmell.testing.strategies import Episode, Move

STATES = 4
DISCOUNT = 0.6
REWARDS = ((0.0, -0.2), (2.0, 0.4), (-1.0, -2.0))  # per state, of its best action and its worse
OPTIMAL = ((2 * DISCOUNT - DISCOUNT**2, -0.2), (2 - DISCOUNT, 0.4), (-1.0, -2.0))
_MOST_OBJECTS = 130
_SLOTS = 3  # weights per state: for even objects, for odd ones and for the scene's own row
_LURE = 3.0  # the prior value of an action that is always masked


class Unmoved(pm.Matcher):
    """Pair each object with the one in its place."""

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        return pm.Match(np.arange(len(before.objects)))


class Table(pm.Linear):
    """The rows of a scene share a feature vector of unit length. In odd states it is negative."""

    offers = ("constant",)
    reads_motion = False
    feature_count = STATES * _SLOTS

    def encode(self, scene: pm.Scene) -> pm.Features:
        indices, values = _features(int(scene.context[0]), len(scene.objects))
        return pm.Features(indices.copy(), values.copy())

    def constant(self) -> pm.Array:
        weights = np.zeros((STATES, _SLOTS, self.schema.action_count))
        weights[:, -1] = (-1) ** np.arange(STATES)[:, None]
        return weights.ravel()

    def prior(self) -> pm.Array:
        weights = _LURE * self.constant().reshape(STATES, _SLOTS, -1)
        masked = (np.arange(STATES)[:, None, None] + 2) % 3 == np.arange(self.schema.action_count)
        return np.ravel(weights * masked * (self.schema.action_count == 3))


@cache
def _features(state: int, objects: int) -> pm.Features:
    slots = np.append(np.arange(objects) % 2, 2)
    sharing = np.bincount(slots)
    values = (-1) ** state / sharing[slots] / np.count_nonzero(sharing) ** 0.5
    return pm.Features((state * _SLOTS + slots[:, None]).astype(np.int32), values[:, None])


def chained(case: Case) -> Case:
    """With one or two objects each row has a lesson of its own, and otherwise all share one."""
    objects = [pm.Field(name, 0, _MOST_OBJECTS, "position", True) for name in "xyz"[: case.axes]]
    state = pm.Field("state", 0, STATES - 1, integer=True)
    schema = pm.Schema(objects, [state], actions=2 + case.masks, reward=(-2, 2))
    count = 2 if 2 < case.objects < 6 else min(case.objects, _MOST_OBJECTS)
    each = 0 < count <= 2 or "attributor:per-object" in case.needs
    standins = (Unmoved, Table, Shared if each else Pooled)
    beside = {**case.beside, **{cls.kind: claiming(cls, case.needs) for cls in standins}}
    return attrs.evolve(case, schema=schema, beside=beside, objects=count, discount=DISCOUNT)


def apart(case: Case) -> Case:
    """For `strangers`: a discount under which a leak is large, and no mask."""
    return attrs.evolve(chained(attrs.evolve(case, masks=False)), discount=0.95)


def actions(case: Case, state: int) -> tuple[int, int]:
    """A state's best action and its worse one. Any third is masked."""
    return state % case.schema.action_count, (state + 1) % case.schema.action_count


def scene(case: Case, state: int) -> pm.Scene:
    objects = np.arange(case.objects)[:, None].repeat(case.axes, axis=1)
    mask = np.isin(range(3), actions(case, state)) if case.masks else None
    return pm.Scene(objects, [state], mask)


def view(trial: LearnerTrial, state: int) -> pm.View:
    shown = pm.Border(trial.case.schema).scene(scene(trial.case, state))[0]
    return pm.View(shown, trial.part.parameterization.encode(shown))


def values(trial: LearnerTrial, state: int) -> pm.Array:
    summed: pm.Array = trial.agent.belief.q(view(trial, state)).sum(axis=0)
    return summed


def log(case: Case) -> list[Episode]:
    """An episode that terminates shows the first state last, which is a lure to bootstrap from."""
    scenes, last = [scene(case, state) for state in range(len(REWARDS))], len(REWARDS) - 1
    onward, found = [], []
    for state, (best, worse) in enumerate(REWARDS):
        following = scenes[(state + 1) % len(scenes)]
        onward.append(Move(actions(case, state)[0], following, best, terminated=state == last))
        found.append(
            Episode(scenes[state], [Move(actions(case, state)[1], scenes[0], worse, True)])
        )
    found += [Episode(scenes[state], onward[state:]) for state in range(len(scenes))]
    cut = [Episode(scenes[at], [onward[at]._replace(truncated=True)]) for at in range(last)]
    return found + cut


def strangers(case: Case, turn: int, sign: int) -> list[Episode]:
    """Four episodes that each stay in one state. The second and the fourth have opposite rewards.

    From turn to turn they terminate, are truncated or simply stop.
    """
    found, length = [], 1 + (case.moves > 1)
    for state, reward in enumerate((0.0, sign, 0.0, -sign)):
        shown = scene(case, state)
        moves = [Move(1, shown, float(reward))] * length
        moves[-1] = moves[-1]._replace(terminated=turn % 3 == 0, truncated=turn % 3 == 1)
        found.append(Episode(shown, moves))
    return found
