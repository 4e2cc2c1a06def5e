"""Playing episodes that training never meets, and what they come to."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from statistics import fmean

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.runs.protocol import Evaluation, evaluation_of
from pellmell_lab.runs.readings import summarize_readings

_VALUED_EPISODES, _VALUED_STEPS = 10, 1_000  # in which predictions are kept
_VALUE_PAIRS = 200
_MOST_GUESSED = 0.2  # of a realised value, where the episode was cut and the rest is predicted


@attrs.define
class Played:
    """One episode, step by step."""

    rewards: list[float] = attrs.Factory(list)
    actions: list[pm.Action] = attrs.Factory(list)
    readings: list[Mapping[str, float]] = attrs.Factory(list)
    values: list[float] = attrs.Factory(list)  # the best in each scene after the first
    terminated: bool = False


def episode_seeds(seed: int, stream: str) -> Callable[[], int]:
    """Training's are below 2^30, as in `pellmell.train`, and all others are above."""
    rng, offset = pm.generator(seed, stream), (stream != "episodes") * 2**30
    return lambda: int(rng.integers(2**30)) + offset


def play(
    policy: pm.Policy,
    environment: pm.Environment,
    sizes: Evaluation,
    next_seed: Callable[[], int],
    valued: bool = False,
) -> list[Played]:
    """With `valued`, the policy is an agent whose predictions are kept."""
    loop = pm.Loop(policy, environment, next_seed, sizes.max_steps)
    played: defaultdict[int, Played] = defaultdict(Played)
    while loop.begun < sizes.episodes or loop.live:
        for episode in loop.step():
            own = played[episode.number]
            own.rewards.append(episode.reward)
            own.actions.append(episode.action)
            own.terminated = bool(episode.outcome[2])
            if readings := environment.readings_of(episode.key):
                own.readings.append({**readings})
            wanted = valued and episode.number < _VALUED_EPISODES and episode.steps <= _VALUED_STEPS
            if wanted and not own.terminated:
                own.values.append(float(loop.policies[episode.seat].values().max()))
    return [played[number] for number in range(sizes.episodes)]


def metrics_of(played: Sequence[Played], spec: pm.Spec, episodic: bool) -> dict[str, float]:
    if not played:
        return {}
    evaluation = evaluation_of(spec)
    discount = spec.first_discount if evaluation.discount is None else evaluation.discount
    total, steps = sum(sum(one.rewards) for one in played), sum(len(one.rewards) for one in played)
    metrics = {"reward_per_step": total / steps}
    if episodic:
        metrics |= {
            "return": total / len(played),
            "discounted_return": fmean(_to_go(one.rewards, discount)[0] for one in played),
            "length": steps / len(played),
            "terminated": fmean(one.terminated for one in played),
        }
    return summarize_readings([one.readings for one in played]) | metrics


def scores(played: Sequence[Played], episodic: bool) -> list[float]:
    """Each episode's return or, in an endless task, its reward per step."""
    return [sum(one.rewards) / (1 if episodic else len(one.rewards)) for one in played]


def standard_error(values: Sequence[float]) -> float:
    return float(np.std(values, ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0


def _to_go(rewards: Sequence[float], discount: float, last: float = 0.0) -> list[float]:
    """The discounted return from each step, where what follows the last is worth `last`."""
    backwards = accumulate(reversed(rewards), lambda later, r: r + discount * later, initial=last)
    return list(backwards)[:0:-1]


def value_pairs(played: Sequence[Played], discount: float) -> tuple[tuple[float, float], ...]:
    """An even sample of predicted values, each with the discounted return that followed."""
    pairs = []
    for one in (one for one in played if one.values):
        whole = one.terminated or len(one.values) < len(one.rewards)
        realised = _to_go(one.rewards[1:], discount, 0.0 if whole else one.values[-1])
        for step, pair in enumerate(zip(one.values, realised, strict=False)):
            if one.terminated or discount ** (len(realised) - step) < _MOST_GUESSED:
                pairs.append(pair)
    return tuple(pairs[:: len(pairs) // _VALUE_PAIRS + 1])


def score(
    policy: pm.Policy, environment: pm.Environment, spec: pm.Spec, seed: int
) -> dict[str, float]:
    """A policy's metrics on the spec's evaluation episodes, which training never meets."""
    played = play(policy, environment, evaluation_of(spec), episode_seeds(seed, "evaluation"))
    return metrics_of(played, spec, "episodic" in environment.offers)
