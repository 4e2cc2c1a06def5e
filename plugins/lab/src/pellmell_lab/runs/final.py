"""The end of a job: scoring its frozen agent, and summing up its training."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

import pellmell as pm
from pellmell_lab.runs import scoring
from pellmell_lab.runs.details import Details, action_uses, count_actions
from pellmell_lab.runs.protocol import Evaluation
from pellmell_lab.runs.training import Training

# An endless task's score is the training's, so a short look at the frozen policy will do.
_ENDLESS_EPISODES, _ENDLESS_SHARE = 4, 0.1


def result_of(training: Training, valued: bool) -> dict[str, Any]:
    """With `valued`, the frozen policy's predictions are kept for the report."""
    episodic = "episodic" in training.environment.offers
    played = _play_frozen(training, episodic, valued)
    frozen = scoring.metrics_of(played, training.spec, episodic)
    if played:
        frozen["frozen_per_step"] = frozen["reward_per_step"]
    return {
        "metrics": frozen | training.metrics(),
        "cpu_seconds": training.seconds,
        "counts": training.counts(),
        "curve": training.ledger.curve.tolist(),
        "details": pm.unstructure(_details(training, played, scoring.scores(played, episodic))),
    }


def _play_frozen(training: Training, episodic: bool, valued: bool) -> list[scoring.Played]:
    agent, sizes = training.agent, training.evaluation
    if not sizes.episodes:
        return []
    if not episodic:
        steps = min(sizes.max_steps, math.ceil(_ENDLESS_SHARE * training.total / _ENDLESS_EPISODES))
        sizes = Evaluation(episodes=min(sizes.episodes, _ENDLESS_EPISODES), max_steps=steps)
    seeds = scoring.episode_seeds(agent.seed, "evaluation")
    return scoring.play(agent.frozen(), training.environment, sizes, seeds, valued)


def _details(training: Training, played: Sequence[scoring.Played], scores: list[float]) -> Details:
    environment, ledger = training.environment, training.ledger
    frozen = count_actions(environment.schema, [action for one in played for action in one.actions])
    learning = np.array(ledger.late_actions or np.zeros_like(frozen))
    last_probe = [(training.total, fmean(scores))] if scores else []
    return Details(
        findings=tuple(training.agent.findings()),
        fields=training.fields(),
        actions=action_uses(environment, learning, frozen),
        rewards=tuple(ledger.rewards),
        terminations=ledger.terminations,
        full_rows=training.events["full_rows"] / (training.total + training.loop.begun),
        error=scoring.standard_error(scores),
        probes=(*training.probes.scores, *last_probe),
        values=scoring.value_pairs(played, training.agent.discount),
    )
