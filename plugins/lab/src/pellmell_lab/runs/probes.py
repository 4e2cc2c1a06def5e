"""Scoring frozen copies of an agent while it trains, at a small share of the training's cost."""

from collections.abc import Callable
from statistics import fmean

import attrs

import pellmell as pm
from pellmell_lab.runs.protocol import Evaluation
from pellmell_lab.runs.scoring import Played, episode_seeds, play, scores

_PROBES = 10
_SHORTEST = 20  # steps; a smaller allowance is saved up


@attrs.define
class Probes:
    """At each tenth of the training, whole episodes are played while the allowance lasts."""

    spent: int = 0  # steps
    passed: int = 0  # tenths
    scores: list[tuple[int, float]] = attrs.Factory(list)

    def due(self, total: int) -> int:
        """The training step of the next probe. The last tenth has the final evaluation."""
        return -(-(self.passed + 1) * total // _PROBES)

    def take(
        self,
        agent: pm.Agent,
        world: Callable[[], pm.Environment],
        sizes: Evaluation,
        steps: int,
        total: int,
    ) -> None:
        self.passed = steps * _PROBES // total
        allowance = int(sizes.during * steps) - self.spent
        if allowance < _SHORTEST:
            return
        policy, environment, played = agent.frozen(), world(), list[Played]()
        episodic, next_seed = "episodic" in environment.offers, episode_seeds(agent.seed, "probes")
        longest = min(sizes.max_steps, int(sizes.during * total) if episodic else allowance)
        once = Evaluation(episodes=1 + len(agent.streams), max_steps=longest)
        while self.spent < int(sizes.during * steps) and len(played) < sizes.episodes:
            played += play(policy, environment, once, next_seed)
            self.spent += sum(len(one.rewards) for one in played[-once.episodes :])
        self.scores.append((steps, fmean(scores(played, episodic))))
