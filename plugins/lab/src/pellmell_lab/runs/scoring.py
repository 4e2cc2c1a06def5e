"""Scoring a policy, and the trivial policies that an agent is set beside."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.readings import summarize_readings

_BASELINE_STEPS = 5_000
_CONSTANTS = 32


class Policy(Protocol):
    def begin(self, scene: pm.Scene, /) -> None: ...
    def act(self) -> pm.Action: ...
    def observe(self, scene: pm.Scene, reward: Any, ended: bool, cut: bool, /) -> None: ...


@attrs.define
class Blind:
    """A policy that sees nothing of a scene but its mask."""

    choose: Callable[[pm.Array | None], pm.Action]
    mask: pm.Array | None = None

    def begin(self, scene: pm.Scene) -> None:
        self.mask = scene.mask

    def act(self) -> pm.Action:
        return self.choose(self.mask)

    def observe(self, scene: pm.Scene, *outcome: object) -> None:
        self.mask = scene.mask


def episode_seeds(seed: int, stream: str) -> Iterator[int]:
    """Training's are below 2^30, as in `pellmell.train`, and all others are above."""
    rng = pm.generator(seed, stream)
    while True:
        yield int(rng.integers(2**30)) + (stream != "episodes") * 2**30


def score(
    policy: Policy, environment: pm.Environment, spec: pm.Spec, seed: int
) -> dict[str, float]:
    """A policy's metrics on the spec's evaluation episodes, which training never meets."""
    return _play(policy, environment, spec, episode_seeds(seed, "evaluation"))


def _play(
    policy: Policy, environment: pm.Environment, spec: pm.Spec, seeds: Iterator[int]
) -> dict[str, float]:
    evaluation = evaluation_of(spec)
    if not evaluation.episodes:
        return {}
    discount = spec.discount if evaluation.discount is None else evaluation.discount
    total = discounted = 0.0
    steps = terminations = 0
    readings: list[list[dict[str, float]]] = []
    for _ in range(evaluation.episodes):
        policy.begin(environment.reset(next(seeds)))
        readings.append([])
        for step in range(evaluation.max_steps):
            scene, rewards, terminated, truncated = environment.step(policy.act())
            policy.observe(scene, rewards, terminated, truncated)
            reward = rewards if isinstance(rewards, float) else float(np.sum(rewards))
            total, discounted = total + reward, discounted + discount**step * reward
            steps, terminations = steps + 1, terminations + bool(terminated)
            readings[-1].append({**environment.readings()})
            if terminated or truncated:
                break
    metrics = {"reward_per_step": total / steps}
    if "episodic" in environment.offers:
        sums = {"return": total, "discounted_return": discounted, "length": steps}
        sums["terminated"] = terminations
        metrics |= {name: value / evaluation.episodes for name, value in sums.items()}
    return summarize_readings(readings) | metrics


def score_baseline(
    name: str, environment: pm.Environment, spec: pm.Spec, seed: int, *, tested: bool
) -> dict[str, float]:
    """Its metrics where the agent is `tested`, or else where the agent trains."""
    stream, schema, rng = "evaluation", environment.schema, pm.generator(seed, "baseline")
    if not tested:
        steps = min(spec.steps, _BASELINE_STEPS)
        longest = spec.episode_steps or steps
        sizes = {"episodes": math.ceil(steps / longest), "max_steps": longest}
        stream, spec = "episodes", _resized(spec, **sizes)
    if name == "constant":
        policy = _best_constant(environment, spec, seed, "constants" if tested else stream)
    elif name == "ceiling":
        policy = Blind(lambda mask: environment.reference())
    elif name == "random":
        policy = Blind(lambda mask: schema.random_action(rng, mask))
    else:
        policy = Blind(lambda mask: environment.baseline(name))
    return _play(policy, environment, spec, episode_seeds(seed, stream))


def _best_constant(environment: pm.Environment, spec: pm.Spec, seed: int, stream: str) -> Blind:
    """Chosen on a few short episodes."""
    schema, evaluation = environment.schema, evaluation_of(spec)
    trial = _resized(spec, min(evaluation.episodes, 4), min(evaluation.max_steps, 500))
    actions = list(schema.action_grid(3)) if len(schema.action_fields) < 7 else []
    actions = actions or list(pm.bounds(schema.action_fields))

    def constant(action: pm.Array) -> Blind:
        if action.ndim:
            return Blind(lambda mask: action.copy())
        # Where its action is masked, it takes the first legal one.
        return Blind(lambda mask: int(action if mask is None or mask[action] else np.argmax(mask)))

    def worth(policy: Blind) -> float:
        metrics = _play(policy, environment, trial, episode_seeds(seed, stream))
        return metrics.get("return", metrics["reward_per_step"])

    return max(map(constant, actions[:: math.ceil(len(actions) / _CONSTANTS)]), key=worth)


def _resized(spec: pm.Spec, episodes: int, max_steps: int) -> pm.Spec:
    evaluation = spec.evaluation | {"episodes": episodes, "max_steps": max_steps}
    return attrs.evolve(spec, evaluation=evaluation)
