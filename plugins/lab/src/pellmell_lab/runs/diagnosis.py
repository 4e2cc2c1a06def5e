"""Why a run did not learn, in sentences with a remedy. A healthy run gets none."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import pellmell as pm
from pellmell_lab.runs.ledger import EPISODES, RETURNS, REWARD, STEPS
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.scoring import standard_error

if TYPE_CHECKING:
    from pellmell_lab.runs.results import Row

_NOISE = 1.5  # standard errors; a smaller lead may be chance
_FAR = 0.5  # of what learning gained over a random policy
_OFTEN_FULL = 0.05  # of the scenes
_OFTEN_CLIPPED = 0.2  # of a field's values


class Score(NamedTuple):
    mean: float
    error: float

    def beats(self, other: Score) -> bool:
        return self.mean - other.mean > _NOISE * math.hypot(self.error, other.error)


def warnings_for(row: Row, baselines: Mapping[str, Row]) -> list[str]:
    """`baselines` are those on the row's own task, by name."""
    if not row.seeds:
        return []
    # Each of these three would bring the next with it, so only the first cause is given.
    causes = (_unrewarded(row), _falls_when_frozen(row, baselines), _no_better(row, baselines))
    first = next((sentence for cause in causes for sentence in cause), None)
    return [*filter(None, [first]), *_full_rows(row), *_clipped(row)]


def _unrewarded(row: Row) -> Iterator[str]:
    flat = [
        details.rewards[0]
        for details in row.details
        if len(set(details.rewards)) == 1 and not (details.rewards[0] and details.terminations)
    ]
    if flat and 2 * len(flat) >= len(row.seeds):
        seeds = f" on {len(flat)} of {len(row.seeds)} seeds" * (len(row.seeds) > 1)
        ended = " and no episode terminated" * bool(flat[0])
        yield (
            f"No reward was ever met{seeds}: every training step paid {flat[0]:g}{ended}, so there "
            "was nothing to learn from. Check the reward. If it is only hard to reach, start with "
            "an easier [[teaching]] stage, pay for progress, or train for more steps."
        )


def _no_better(row: Row, baselines: Mapping[str, Row]) -> Iterator[str]:
    metric = "return" if "return" in row.metrics else "reward_per_step"
    trained = metric != "return" and len(row.curves)
    own = _learning(row, per_episode=False) if trained else _scored(row, metric)
    # Cut episodes may explore throughout on purpose, and a task that ends is judged by returns.
    if trained and (
        row.spec.get("episode_steps") or any("return" in b.metrics for b in baselines.values())
    ):
        return
    for name, rival in (("constant", "a constant action"), ("random", "a random policy")):
        other = _scored(baselines[name], metric) if name in baselines else None
        if own and other and not own.beats(other):
            chance = ", which may be chance" * (own.mean > other.mean)
            yield (
                f"The agent is no better than {rival}: {_words(metric)} {own.mean:.3g} against "
                f"{other.mean:.3g}{chance}. Train for more steps, check that the fields show what "
                "the choice depends on, and raise the discount if rewards come long after it."
            )
            return


def _falls_when_frozen(row: Row, baselines: Mapping[str, Row]) -> Iterator[str]:
    if "frozen_per_step" not in row.metrics or row.spec.get("episode_steps"):
        return
    # Returns can be compared only where the evaluation's limit on an episode makes no difference.
    episodes, steps = _late(row)[..., [EPISODES, STEPS]].sum(axis=(0, 1))
    longest = evaluation_of(pm.structure(row.spec, pm.Spec)).max_steps
    per_episode = "return" in row.metrics and episodes > 0
    per_episode = per_episode and min(steps / episodes, row.metrics["length"].mean) < longest / 2
    metric = "return" if per_episode else "reward_per_step"
    learning = _learning(row, per_episode)
    frozen = _scored(row, "return" if per_episode else "frozen_per_step")
    floor = _scored(baselines["random"], metric) if "random" in baselines else None
    floor = floor or _rate(row.curves[:, : len(row.curves[0]) // 20 + 1], per_episode)
    if not (learning and frozen and floor and learning.beats(floor) and learning.beats(frozen)):
        return
    if learning.mean - frozen.mean > _FAR * (learning.mean - floor.mean):
        yield (
            f"The frozen policy is far below the learning one: {_words(metric)} {frozen.mean:.3g} "
            f"against {learning.mean:.3g}. It relies on exploring or on relearning, as it must "
            "where scenes that need different actions look alike. Add the missing state to the "
            "scene, train on more varied episodes, or deploy the agent unfrozen."
        )


def _full_rows(row: Row) -> Iterator[str]:
    if (share := fmean(details.full_rows for details in row.details)) >= _OFTEN_FULL:
        yield (
            f"A source's rows were all full in {share:.0%} of the scenes, so objects beyond them "
            "may have been hidden. Give the observation more rows, or `drop` the far objects."
        )


def _clipped(row: Row) -> Iterator[str]:
    for field in row.fields:
        if field.far > _OFTEN_CLIPPED * field.seen:
            yield (
                f"{field.clipped / field.seen:.0%} of the values of {field.name!r} were clipped: "
                f"they ran from {field.least:.3g} to {field.most:.3g}, and its bounds are "
                f"{field.low:.3g} to {field.high:.3g}. Widen the bounds, or leave them out."
            )


def _words(metric: str) -> str:
    return f"a {metric.replace('_', ' ')} of"


def _scored(row: Row, metric: str) -> Score | None:
    if metric not in row.metrics:
        return None
    error = math.hypot(*(details.error for details in row.details)) / len(row.seeds)
    if metric == "frozen_per_step" and "return" in row.metrics:  # the error is a return's
        error /= row.metrics["length"].mean
    return Score(row.metrics[metric].mean, error)


def _late(row: Row) -> pm.Array:
    """The points of the curves that lie in the last quarter of the main steps."""
    share = row.spec["steps"] / 4 / row.curves[0, :, STEPS].sum()
    return row.curves[:, -math.ceil(share * row.curves.shape[1]) :]


def _learning(row: Row, per_episode: bool) -> Score | None:
    return _rate(_late(row), per_episode)


def _rate(curves: pm.Array, per_episode: bool) -> Score | None:
    """The return or the reward per step over some points, with the error from their spread."""
    columns: Sequence[int] = (RETURNS, EPISODES) if per_episode else (REWARD, STEPS)
    sums, counts = (curves[..., column].ravel() for column in columns)
    if not counts.any():
        return None
    mean = float(sums.sum() / counts.sum())
    return Score(mean, standard_error((sums - mean * counts).tolist()) / float(np.mean(counts)))
