"""What holds for environments."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell.testing._case import Case
from pellmell.testing._data import difference, fingerprint
from pellmell.testing._players import EnvironmentTrial
from pellmell.testing._properties.common import expect_legal, expect_resumes
from pellmell.testing._property import holds_for, purpose_of
from pellmell.testing._trial import Moment

_SHORTEST_LIMIT = 10  # steps; a shorter fixed length is taken for part of the task
_LONG_ENOUGH = 200  # steps in which a seed, an action or a good policy should show


def _outcomes(trial: EnvironmentTrial) -> Iterator[pm.Outcome]:
    return (one for moment in trial.play() for one in moment.get("outcomes", {}).values())


def _scenes(moment: Moment) -> list[pm.Scene]:
    outcomes = moment.get("outcomes", {}).values()
    return [*(outcome.scene for outcome in outcomes), *moment["scenes"].values()]


@holds_for("environment", stretch=10)
def fits_schema(trial: EnvironmentTrial) -> None:
    """`step` gives an `Outcome`, every scene has the schema's shape and stays in its bounds, and a
    mask leaves some action until the episode ends."""
    border = pm.Border(trial.schema)
    for moment in trial.play():
        for scene in _scenes(moment):
            if border.scene(scene)[2]:
                [field, *_] = (one for one in border.sightings() if one.clipped)
                span = f"{field.least:g} to {field.most:g}"
                trial.expect(False, f"{field.name} is out of bounds: it goes from {span}")
            if trial.schema.frame:
                border.frame(scene.frame)
        for scene in trial.live.values():
            trial.expect(scene.mask is None or np.any(scene.mask), "a mask allows no action")


@holds_for("environment", cost=2, stretch=10)
def reward_in_bounds(trial: EnvironmentTrial) -> None:
    """A reward is a number or a vector, and its total lies in `schema.reward` if that is given."""
    border, (low, high) = pm.Border(trial.schema), trial.schema.reward or (-np.inf, np.inf)
    for outcome in _outcomes(trial):
        total = border.reward(outcome.reward)[0]
        trial.expect(low - 1e-6 <= total <= high + 1e-6, f"{total} is outside [{low}, {high}]")


@holds_for("environment", cost=4, stretch=2)
def keeps_its_answers(trial: EnvironmentTrial) -> None:
    """A scene that it has handed out is not changed by the next step."""
    given: Any = ()
    earlier = fingerprint(given)
    for moment in trial.play():
        where = difference(earlier, fingerprint(given))
        trial.expect(not where, f"it changed an earlier {where}; hand out a copy")
        earlier = fingerprint(given := {"scene": _scenes(moment)})


@holds_for("environment", cost=2)
def replays(trial: EnvironmentTrial) -> None:
    """The seed of `reset` and the actions decide everything, whatever it has played before and
    whatever another instance is doing."""
    first, other = trial.transcript(), trial.again().play(seed=1, policy=1)
    where = difference(first, trial.transcript(lambda move: next(other, None)))
    trial.expect(not where, f"played again beside another instance, it differs in {where}")


@holds_for("environment", unless=["episodic"], cost=2, stretch=10)
def declares_endings(trial: EnvironmentTrial) -> None:
    """It terminates only if it offers `episodic`. Any environment may truncate."""
    for outcome in _outcomes(trial):
        trial.expect(not outcome.terminated, "it terminated; a time limit is a truncation")


def _facts(trial: EnvironmentTrial, scene: pm.Scene) -> set[tuple[int, float]]:
    """Each column's values, and the number of objects."""
    plain = pm.Border(trial.schema).plain(scene)
    facts = {pair for row in plain.objects.tolist() for pair in enumerate(row)}
    return facts | set(enumerate([*plain.context, len(plain.objects)], -len(plain.context) - 1))


@holds_for("environment", trait="episodic", cost=60, stretch=40)
def time_limit_truncates(trial: EnvironmentTrial) -> None:
    """If its longest episodes all end at one step and no scene shows the time, they are truncated.
    A learner cannot foresee such an ending, so it must not take it for a termination."""
    trial.expect(True, "")
    starts, endings, steps = [], defaultdict[int, list[pm.Outcome]](list), 0
    for moment in () if trial.schema.frame else trial.play():
        if len(scenes := _scenes(moment)) > 1:
            return  # it has several streams
        steps = steps + 1 if "outcomes" in moment else 0
        if not steps:
            starts.append(_facts(trial, scenes[0]))
        elif not trial.live:
            endings[steps] += moment["outcomes"].values()
    longest = endings[length := max(endings, default=0)]
    if length >= _SHORTEST_LIMIT and len(longest) > 3 and all(one.terminated for one in longest):
        shown = set.intersection(*(_facts(trial, one.scene) for one in longest))
        signs = shown - set.intersection(*starts)
        trial.expect(signs, f"{len(longest)} episodes terminated after {length} steps")


@holds_for("environment", trait="resumable", cost=3, stretch=10)
def resumes_mid_episode(trial: EnvironmentTrial) -> None:
    """Its `state`, restored in a new instance, carries on exactly, even mid-episode."""
    expect_resumes(trial)


@holds_for("environment", trait="truth", cost=2)
def tells_the_truth(trial: EnvironmentTrial) -> None:
    """Each real object has an identity of its own and keeps its kind, and earners were in the
    scene before."""
    known: dict[int, Any] = {}
    for moment in trial.play():
        [scene], earlier = _scenes(moment), known if "outcomes" in moment else {}
        identities, earners = (np.asarray(array).tolist() for array in trial.part.truth())
        objects = pm.Border(trial.schema).plain(scene).objects
        trial.expect(len(identities) == len(objects), f"the scene has {len(objects)} objects")
        kinds = objects[:, trial.schema.columns("kind")].tolist()
        real = [pair for pair in zip(identities, kinds, strict=True) if pair[0] >= 0]
        known = dict(real)
        trial.expect(len(known) == len(real), "two objects share an identity")
        changed = [one for one, kind in real if earlier.get(one, kind) != kind]
        trial.expect(not changed, f"the objects {changed} changed their kind")
        trial.expect(set(earners) <= set(earlier), f"the scene before held only {sorted(earlier)}")


@holds_for("environment", trait="reference", cost=2)
def reference_is_legal(trial: EnvironmentTrial) -> None:
    """The reference policy gives a legal action."""
    for _ in trial.play():
        for scene in trial.live.values():
            expect_legal(trial, trial.part.reference(), scene.mask)


def _long(case: Case) -> Case:
    return attrs.evolve(case, moves=_LONG_ENOUGH, episodes=1)


def _ever_differ(one: Iterator[Moment], other: Iterator[Moment]) -> bool:
    return any(difference(*map(fingerprint, pair)) for pair in zip(one, other, strict=False))


@purpose_of("environment", unless=["deterministic"], adapt=_long, cost=60)
def seed_matters(trial: EnvironmentTrial) -> None:
    """Under the same actions, other seeds give other episodes."""
    plays = ((trial.play(), trial.again().play(seed=seed)) for seed in (1, 2, 5, 1001, 2024))
    trial.expect(
        any(_ever_differ(*pair) for pair in plays),
        'six seeds gave the same episodes; if it has no use for chance, offer "deterministic"',
    )


@purpose_of("environment", adapt=_long, cost=60)
def actions_matter(trial: EnvironmentTrial) -> None:
    """Under the same seed, other actions give other scenes or rewards."""
    plays = ((trial.play(), trial.again().play(policy=policy)) for policy in range(1, 6))
    matter = trial.schema.action_count == 1 or any(_ever_differ(*pair) for pair in plays)
    trial.expect(matter, "six series of actions gave the same episodes")


def _score(trial: EnvironmentTrial, guided: bool) -> pm.Array:
    """The reward for each step, and for each episode."""
    border, total, begun, steps = pm.Border(trial.schema), 0.0, 0, 3 * _LONG_ENOUGH
    trial.live = {}
    for _ in range(steps):
        if not trial.live:
            trial.live, begun = trial.part.reset_all(begun), begun + 1
        [(key, scene)] = trial.live.items()
        chance = trial.schema.random_action(trial.rng, scene.mask)
        moment = trial.step({key: trial.part.reference() if guided else chance})
        total += border.reward(moment["outcomes"][key].reward)[0]
    return np.array([total / steps, total / begun])


@purpose_of("environment", trait="reference", adapt=_long, cost=60)
def reference_is_good(trial: EnvironmentTrial) -> None:
    """The reference policy does no worse than chance, by the step or by the episode."""
    guided, chance = _score(trial, True), _score(trial, False)
    rates = f"it earns {guided[0]:.3g} a step, where chance earns {chance[0]:.3g}"
    trial.expect((guided > chance).any() or (guided == chance).all(), rates)
