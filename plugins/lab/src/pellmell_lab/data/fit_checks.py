"""What a trial agent makes of the episodes that were kept from it, and whether to trust a fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_lab.data.log_reader import Log

_BINS = 5  # for each field of a continuous action
_LEAST_USED = 0.7  # of the logged steps
_FEWEST_STEPS = 200
_LEAST_ALLOWED = 0.4
_MOST_EXAMINED = 5_000  # steps


class Coverage(NamedTuple):
    """How often an action, or a range of a continuous one, is taken."""

    action: str
    steps: int  # in the whole log
    share: float
    preferred: float | None  # the share of held-out scenes where the trial agent picks it


class Examined(NamedTuple):
    error: float  # root mean square
    picks: pm.Array  # (steps, 1 or action fields): the policy's own actions
    allowed: float  # the share of the logged actions that its support allows


def examine(policy: pm.Agent, log: Log, episodes: Sequence[pm.Array]) -> Examined:
    """The error is r + discount * max Q(next) - Q(scene, action), or a planner's in r alone."""
    errors: list[float] = []
    picks, allowed = [], []
    for steps in (episode.tolist() for episode in episodes):
        policy.begin(log.scene(steps[0]))
        for step in steps[: _MOST_EXAMINED - len(errors)]:
            picks.append(policy.act())
            expected = _expected(policy, log.action(step))
            allowed.append(_allowed(policy, log.action(step)))
            outcome = log.outcome(step, step == steps[-1])
            policy.observe(*outcome, action=log.action(step))
            ahead = not (outcome.terminated or policy.parts.model)
            future = policy.parts.filter.discount * policy.values().max() if ahead else 0.0
            errors.append(float(np.sum(outcome.reward)) + future - expected)
    error = float(np.sqrt(np.mean(np.square(errors))))
    return Examined(error, np.array(picks).reshape(len(picks), -1), float(np.mean(allowed)))


def _expected(policy: pm.Agent, action: pm.Action) -> float:
    """An action's value in the current scene, or the reward that a planner's model expects."""
    view, actions = policy.view(), np.array([action])
    if policy.parts.model:
        return float(policy.parts.model.predict(view, actions[None]).rewards.sum())
    return float(policy.parts.fusion.fuse(view, actions, policy.belief.q(view, actions))[0])


def _allowed(policy: pm.Agent, action: pm.Action) -> bool:
    """Whether its support would allow an action, beside those that it does allow."""
    view, support = policy.view(), policy.parts.support
    actions = np.concatenate([[action], policy.belief.choices(view).actions])
    return not support or bool(support.allows(view.scene, actions)[0])


def warnings(log: Log, trials: Sequence[Examined]) -> list[str]:
    """Reasons not to trust what was learned from a log."""
    used, logged, found = len(log.steps), int(log.acted.sum()), []
    if used < _LEAST_USED * logged:
        found.append(
            f"Only {used:,} of the log's {logged:,} steps could be used. The others lack the "
            "scene that they led to: look for gaps in the steps, and check the episode column."
        )
    elif used < _FEWEST_STEPS:
        found.append(f"The log has only {used:,} steps, which is too few to learn much from.")
    if trials and trials[-1].error > trials[0].error:
        found.append(
            f"The error on held-out episodes rose from {trials[0].error:.3g} to "
            f"{trials[-1].error:.3g}, so what the agent learned of rewards does not carry over."
        )
    if trials and trials[-1].allowed < _LEAST_ALLOWED:
        found.append(
            f"On held-out episodes only {trials[-1].allowed:.0%} of the logged actions were ones "
            "that the agent would allow. The scenes may lack something that the teacher saw."
        )
    return found


def coverage(log: Log, trials: Sequence[Examined]) -> list[Coverage]:
    taken, count = log.actions[log.steps], log.schema.action_count
    ranges: list[tuple[list[str], pm.Array]] = []
    if count:
        ranges.append(([str(action) for action in range(count)], np.arange(count + 1)))
    for field in log.schema.action_fields:
        edges = np.linspace(field.low, field.high, _BINS + 1)
        names = [f"{field.name} {edges[at]:.3g} to {edges[at + 1]:.3g}" for at in range(_BINS)]
        ranges.append((names, np.array([-np.inf, *edges[1:-1], np.inf])))
    entries: list[Coverage] = []
    for axis, (names, edges) in enumerate(ranges):
        counts = np.histogram(taken[:, axis], edges)[0].tolist()
        preferred = [None] * len(names)
        if trials:
            picks = trials[-1].picks
            preferred = (np.histogram(picks[:, axis], edges)[0] / len(picks)).tolist()
        entries += map(Coverage, names, counts, [n / len(taken) for n in counts], preferred)
    return entries
