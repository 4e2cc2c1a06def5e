"""The simple policies that an agent is set beside."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.runs.protocol import Evaluation, evaluation_of
from pellmell_lab.runs.scoring import episode_seeds, metrics_of, play, scores, standard_error

_ENDLESS_STEPS = 5_000
_CONSTANTS = 32
_TRIAL = Evaluation(episodes=4, max_steps=500)  # on which the best constant action is chosen
_MOST_GRID_FIELDS = 6


@attrs.define
class Blind:
    """A policy that sees nothing of a scene but its mask."""

    choose: Callable[[pm.Array | None], pm.Action]
    mask: pm.Array | None = None

    def stream(self) -> "Blind":
        return Blind(self.choose)

    def begin(self, scene: pm.Scene) -> None:
        self.mask = scene.mask

    def act(self) -> pm.Action:
        return self.choose(self.mask)

    def observe(self, scene: pm.Scene, *outcome: object) -> None:
        self.mask = scene.mask


def score_baseline(
    name: str, environment: pm.Environment, spec: pm.Spec, seed: int, *, tested: bool
) -> dict[str, Any]:
    """Its result where the agent is `tested`, or else where the agent trains."""
    stream, sizes, schema = "evaluation", evaluation_of(spec), environment.schema
    if not tested:
        steps = min(spec.steps, _ENDLESS_STEPS)
        longest = spec.episode_steps or steps
        stream, sizes = "episodes", Evaluation(episodes=-(-steps // longest), max_steps=longest)
    if name == "constant":
        policy = _best_constant(environment, sizes, seed, "constants" if tested else stream)
    elif name == "ceiling":
        policy = Blind(lambda mask: environment.reference())
    elif name == "random":
        rng = pm.generator(seed, "baseline")
        policy = Blind(lambda mask: schema.random_action(rng, mask))
    else:
        policy = Blind(lambda mask: environment.baseline(name))
    played = play(policy, environment, sizes, episode_seeds(seed, stream))
    episodic = "episodic" in environment.offers
    error = standard_error(scores(played, episodic and tested))
    return {"metrics": metrics_of(played, spec, episodic), "details": {"error": error}}


def _best_constant(environment: pm.Environment, sizes: Evaluation, seed: int, stream: str) -> Blind:
    schema, episodic = environment.schema, "episodic" in environment.offers
    trial = Evaluation(
        episodes=min(sizes.episodes, _TRIAL.episodes),
        max_steps=min(sizes.max_steps, _TRIAL.max_steps),
    )
    few = len(schema.action_fields) <= _MOST_GRID_FIELDS
    actions = list(schema.action_grid(3) if few else pm.bounds(schema.action_fields))

    def constant(action: pm.Array) -> Blind:
        if action.ndim:
            return Blind(lambda mask: action.copy())
        # Where its action is masked, it takes the first legal one.
        return Blind(lambda mask: int(action if mask is None or mask[action] else np.argmax(mask)))

    def worth(policy: Blind) -> float:
        return fmean(
            scores(play(policy, environment, trial, episode_seeds(seed, stream)), episodic)
        )

    return max(map(constant, actions[:: math.ceil(len(actions) / _CONSTANTS)]), key=worth)
