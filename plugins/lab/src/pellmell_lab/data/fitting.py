"""`fit`: from a log of steps to an agent."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

import pellmell as pm
from pellmell_lab.data import fit_checks
from pellmell_lab.data.fit_checks import Coverage, Examined
from pellmell_lab.data.log_reader import Log, read_log

HOLDOUT = 0.1
_ENOUGH_STEPS, _MOST_PASSES = 20_000, 4  # a shorter log is gone through several times
_FEW_EPISODES = 5  # with fewer, stretches of them are held out
_STRETCHES = 50
_MOST_STUDIED = 200_000  # scenes
_USUAL_SUPPORT = "imitation"

Progress = Callable[[int, float | None], object]


class Fitted(NamedTuple):
    """The result of `fit`."""

    agent: pm.Agent
    log: Log
    training_steps: int
    held_out_steps: int
    # Root mean square on held-out steps: untrained, then after each pass. For a planner, it is
    # the error of the reward that its model predicts.
    td_errors: list[float]
    coverage: list[Coverage]
    clipped: int  # values outside their field's bounds, in one pass
    warnings: list[str]  # reasons not to trust the agent


@attrs.frozen
class _Pupil:
    """How to make an agent and take it through a log."""

    spec: pm.Spec
    log: Log
    seed: int
    registry: pm.Registry

    def prepared(self, episodes: Sequence[pm.Array]) -> pm.Agent:
        """A new agent, whose support has studied some episodes."""
        agent = pm.Agent(self.log.schema, self.spec, self.seed, registry=self.registry)
        support = agent.parts.support
        if support and "does-nothing" not in support.offers:
            watcher, share = agent.frozen(), _MOST_STUDIED / len(self.log.steps)
            studied = [
                (step.before.scene, step.action, merit)
                for episode, merit in zip(episodes, self._merits(episodes), strict=True)
                for step in self.log.replay(watcher, episode)
                if support.rng.random() < share
            ]
            scenes, actions, merits = zip(*studied, strict=True)
            support.study(scenes, np.array(actions), np.array(merits))
        return agent

    def _merits(self, episodes: Sequence[pm.Array]) -> pm.Array:
        """Each episode's rank from 0 to 1, by its return or, if none ends, its mean reward."""
        score = np.sum if self.log.terminated.any() else np.mean
        scores = [score([np.sum(self.log.rewards[step]) for step in steps]) for steps in episodes]
        return np.asarray((rankdata(scores) - 0.5) / len(scores))

    def teach(self, agent: pm.Agent, episodes: Sequence[pm.Array]) -> None:
        for episode in episodes:
            for _ in self.log.replay(agent, episode):
                pass


def fit(
    *sources: pm.Source | pm.Spec,
    log: Any,
    passes: int | None = None,
    holdout: float = HOLDOUT,
    seed: int = 0,
    registry: pm.Registry | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Fitted:
    """Learn the agent that some presets, files or dicts describe from logged steps.

    `log` is a `Log`, or anything that `read_log` takes, with its keywords. A share `holdout` of
    the episodes is kept from a trial agent, to check it; the result then learns from all of them.
    `progress` hears each pass's number and error. Without it, any warnings are logged.
    """
    check_settings(passes, holdout)
    registry = registry or pm.Registry()
    spec = pm.load_spec(*sources, registry=registry)
    if not isinstance(log, Log):
        log = read_log(log, declared_schema(spec, registry), **reading)
    pupil = _Pupil(_supported(spec, registry), log, seed, registry)
    usual_passes = 1 if spec.model else math.ceil(_ENOUGH_STEPS / len(log.steps))
    passes = passes or min(usual_passes, _MOST_PASSES)
    training, held_out = split(log.episodes(), holdout, pm.generator(seed, "holdout"))
    with threadpool_limits(1):  # as in a run: more threads would change a sum's last bits
        trials = _try(pupil, training, held_out, passes, progress) if held_out else []
        agent = pupil.prepared(log.episodes())
        for number in range(1, passes + 1):  # later steps correct earlier ones, so leave no gaps
            pupil.teach(agent, log.episodes())
            if progress and not held_out:
                progress(number, None)
    if agent.parts.support:
        agent.parts.support.release(len(log.steps))
    warnings = fit_checks.warnings(log, trials)
    for warning in warnings if progress is None else ():
        logging.getLogger("pellmell").warning(warning)
    sizes, errors = (len(log.steps), sum(map(len, held_out))), [trial.error for trial in trials]
    coverage = fit_checks.coverage(log, trials)
    return Fitted(agent, log, *sizes, errors, coverage, agent.clipped // passes, warnings)


def _supported(spec: pm.Spec, registry: pm.Registry) -> pm.Spec:
    """The spec with a support, unless it names one or its planner keeps to the data by itself."""
    fusion, options = spec.part("fusion", registry)
    if spec.support or "keeps-to-data" in fusion(options).offers:
        return spec
    return pm.load_spec(spec, {"support": {"name": _USUAL_SUPPORT}}, registry=registry)


def _try(
    pupil: _Pupil,
    training: Sequence[pm.Array],
    held_out: Sequence[pm.Array],
    passes: int,
    progress: Progress | None,
) -> list[Examined]:
    """How a trial agent does on the held-out episodes: untrained, and after each pass."""
    agent, trials = pupil.prepared(training), []
    for number in range(passes + 1):
        pupil.teach(agent, training if number else ())
        trials.append(fit_checks.examine(agent.frozen(), pupil.log, held_out))
        if progress:
            progress(number, trials[-1].error)
    return trials


def check_settings(passes: int | None, holdout: float) -> None:
    if passes is not None and (not isinstance(passes, int) or passes < 1):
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
