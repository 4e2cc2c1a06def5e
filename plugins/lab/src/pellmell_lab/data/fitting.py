"""`fit`: from a log of steps to an agent."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import pellmell as pm
from pellmell_lab.data.log_reader import Log, read_log

PASSES = 1  # more can help a short log, but inflate the values of actions that it never takes
HOLDOUT = 0.1
_FEW_EPISODES = 5  # with fewer, stretches of them are held out
_STRETCHES = 50
_BINS = 5  # for each field of a continuous action


class Coverage(NamedTuple):
    """How often an action, or a range of a continuous one, is taken."""

    action: str
    steps: int  # in the whole log
    share: float
    preferred: float | None  # the share of held-out scenes where the trial agent picks it


class Fitted(NamedTuple):
    """The result of `fit`."""

    agent: pm.Agent
    log: Log
    training_steps: int
    held_out_steps: int
    td_errors: list[float]  # root mean square on held-out steps: untrained, then after each pass
    coverage: list[Coverage]
    clipped: int  # values outside their field's bounds, in one pass


def fit(
    *sources: pm.Source | pm.Spec,
    log: Any,
    passes: int = PASSES,
    holdout: float = HOLDOUT,
    seed: int = 0,
    registry: pm.Registry | None = None,
    progress: Callable[[int, float | None], object] | None = None,
    **reading: Any,
) -> Fitted:
    """Learn the agent that some presets, files or dicts describe from logged steps.

    `log` is a `Log`, or anything that `read_log` takes, with its keywords. A share `holdout` of
    the episodes is kept from a trial agent, for its TD error; the result then learns from all of
    them. `progress` hears each pass's number and TD error.
    """
    check_settings(passes, holdout)
    registry = registry or pm.Registry()
    spec = pm.load_spec(*sources, registry=registry)
    if not isinstance(log, Log):
        log = read_log(log, declared_schema(spec, registry), **reading)
    training, held_out = split(log.episodes(), holdout, pm.generator(seed, "holdout"))
    errors, picks = [], np.zeros(0)
    with threadpool_limits(1):  # as in a run: more threads would change a sum's last bits
        agent = pm.Agent(log.schema, spec, seed, registry=registry)
        for number in range(passes + 1):
            for episode in training if number else ():
                _replay(agent, log, episode)
            if held_out:
                error, picks = _examine(agent.frozen(), log, held_out)
                errors.append(error)
            if progress:
                progress(number, errors[-1] if errors else None)
        if held_out:  # a log's later steps correct its earlier ones, so gaps cost a lot
            agent = pm.Agent(log.schema, spec, seed, registry=registry)
            for episode in passes * log.episodes():
                _replay(agent, log, episode)
    sizes = len(log.steps), sum(map(len, held_out))
    return Fitted(agent, log, *sizes, errors, _coverage(log, picks), agent.clipped // passes)


def check_settings(passes: int, holdout: float) -> None:
    if not isinstance(passes, int) or passes < 1:
        raise pm.PellmellError(f"passes must be a whole number from 1, not {passes!r}")
    if not 0 <= holdout < 1:
        raise pm.PellmellError(f"holdout must be a share from 0 to below 1, not {holdout!r}")


def declared_schema(spec: pm.Spec, registry: pm.Registry) -> pm.Schema | None:
    """The spec's own schema, or else its environment's."""
    if spec.schema or not spec.environment:
        return spec.schema
    with closing(pm.make_environment(spec, registry=registry)) as environment:
        return environment.schema


def split(
    episodes: Sequence[pm.Array], share: float, rng: np.random.Generator
) -> tuple[list[pm.Array], list[pm.Array]]:
    """Episodes to learn from, and episodes to hold out. An endless log is cut into stretches."""
    total = sum(map(len, episodes))
    if share and (len(episodes) < _FEW_EPISODES or max(map(len, episodes)) > total / 2):
        length = math.ceil(total / _STRETCHES)
        episodes = [
            whole[at : at + length] for whole in episodes for at in range(0, len(whole), length)
        ]
    count = min(math.ceil(share * len(episodes)), len(episodes) - 1)
    held = set(rng.permutation(len(episodes))[:count].tolist())
    training = [episode for index, episode in enumerate(episodes) if index not in held]
    return training, [episodes[index] for index in sorted(held)]


def _replay(agent: pm.Agent, log: Log, episode: pm.Array) -> None:
    steps = episode.tolist()
    agent.begin(log.scene(steps[0]))
    for step in steps:
        agent.observe(*log.outcome(step, step == steps[-1]), action=log.action(step))


def _examine(policy: pm.Agent, log: Log, episodes: list[pm.Array]) -> tuple[float, pm.Array]:
    """The RMS of r + discount * max Q(next) - Q(scene, action), and the policy's own actions."""
    errors: list[Any] = []
    picks = []
    for steps in (episode.tolist() for episode in episodes):
        policy.begin(log.scene(steps[0]))
        for step in steps:
            picks.append(policy.act())
            values = policy.values()
            policy.observe(*log.outcome(step, step == steps[-1]), action=log.action(step))
            assert policy.trace is not None
            seen = policy.trace.step
            taken = values[int(seen.action)] if log.schema.action_count else _value(policy, seen)
            future = 0.0 if seen.terminated else policy.values().max()
            errors.append(seen.reward + policy.spec.discount * future - taken)
    return float(np.sqrt(np.mean(np.square(errors)))), np.array(picks).reshape(len(picks), -1)


def _value(policy: pm.Agent, step: pm.Step) -> float:
    """The fused value of a continuous action, which is seldom among the candidates."""
    actions = np.array([step.action])
    q = policy.belief.q(step.before, actions)
    return float(policy.parts.fusion.fuse(step.before, actions, q)[0])


def _coverage(log: Log, picks: pm.Array) -> list[Coverage]:
    taken, count = log.actions[log.steps], log.schema.action_count
    ranges: list[tuple[list[str], pm.Array]] = []
    if count:
        ranges.append(([str(action) for action in range(count)], np.arange(count + 1)))
    for field in log.schema.action_fields:
        edges = np.linspace(field.low, field.high, _BINS + 1)
        names = [f"{field.name} {edges[at]:.3g} to {edges[at + 1]:.3g}" for at in range(_BINS)]
        ranges.append((names, np.array([-np.inf, *edges[1:-1], np.inf])))
    coverage: list[Coverage] = []
    for axis, (names, edges) in enumerate(ranges):
        counts = np.histogram(taken[:, axis], edges)[0].tolist()
        preferred = [None] * len(names)
        if len(picks):
            preferred = (np.histogram(picks[:, axis], edges)[0] / len(picks)).tolist()
        coverage += map(Coverage, names, counts, [n / len(taken) for n in counts], preferred)
    return coverage
