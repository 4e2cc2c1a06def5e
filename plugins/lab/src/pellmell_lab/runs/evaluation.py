"""`evaluate`: scoring a saved agent, in its own environment or a changed one."""

import copy
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs

import pellmell as pm
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import Entrant, Plan, with_baselines
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.results import Results, collect
from pellmell_lab.runs.scoring import score, score_baseline

_TASK = ("environment", "detector", "evaluation")


def open_agent(place: str | os.PathLike[str], registry: pm.Registry) -> pm.Agent:
    """A saved agent, or the first one in a run folder."""
    if Path(place).is_dir():
        folder = Folder(Path(place))
        place = folder.agent(next(folder.manifest()[0].jobs()))
    return pm.load(place, registry=registry)


def task_for(agent: pm.Agent, sources: Sequence[pm.Source], registry: pm.Registry) -> pm.Spec:
    """The agent's spec with another task's settings laid over it. Its learner cannot change."""
    spec = pm.load_spec(agent.spec, *sources, registry=registry)
    for kind in spec.stages():
        if getattr(spec, kind) != getattr(agent.spec, kind):
            raise pm.PellmellError(f"a saved agent keeps its {kind}: give only a task")
    if not spec.environment:
        raise pm.PellmellError("this agent was saved without an environment: name one, as a SPEC")
    with closing(pm.make_environment(spec, registry=registry)) as environment:
        agent.schema.require_same(environment.schema, "the agent", "the environment")
    return attrs.evolve(agent.spec, **{key: getattr(spec, key) for key in _TASK})


def evaluate(
    agent: pm.Agent | str | os.PathLike[str],
    *sources: pm.Source,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    first_seed: int = 0,
    learn: bool = False,
    baselines: Sequence[str] | None = None,
    registry: pm.Registry | None = None,
) -> Results:
    """Score an agent's frozen policy on evaluation episodes. The agent is left as it is.

    With `learn`, a copy goes on exploring and learning, as in the first paper's changed mazes.
    """
    registry = registry or pm.Registry()
    agent = agent if isinstance(agent, pm.Agent) else open_agent(agent, registry)
    spec = task_for(agent, [*sources, pm.nest(settings or {})], registry)
    if not evaluation_of(spec).episodes:
        raise pm.PellmellError("evaluation.episodes is 0, so there is nothing to score")
    own = Entrant("agent", attrs.evolve(spec, teaching=()).to_dict())
    plan = pm.structure({"seeds": seeds, "first_seed": first_seed}, Plan)
    plan = attrs.evolve(plan, entrants=with_baselines([own], baselines, registry))
    finished: list[dict[int, Any]] = [{} for _ in plan.entrants]
    with closing(pm.make_environment(spec, registry=registry)) as environment:
        for number, entrant, seed in plan.jobs():
            if entrant.baseline:
                metrics = score_baseline(entrant.baseline, environment, spec, seed, tested=True)
            else:
                policy = copy.deepcopy(agent) if learn else agent.frozen()
                metrics = score(policy, environment, spec, seed)
            finished[number - 1][seed] = {"metrics": metrics}
    return collect(plan, finished, {}, None)
