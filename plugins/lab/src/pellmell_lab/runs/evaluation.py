"""`evaluate`: scoring a saved agent, in its own environment or a changed one."""

import copy
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import attrs

import pellmell as pm
from pellmell_lab.imports import as_options
from pellmell_lab.runs import scoring
from pellmell_lab.runs.baselines import score_baseline
from pellmell_lab.runs.details import Details, FieldUse, fields_seen
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import Entrant, Plan, with_baselines
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.results import Results, collect
from pellmell_lab.runs.training import take_counts

_TASK = ("environment", "detector", "evaluation")
_SHRUNK = 0.1  # of a field's range in training
_INSIDE = 0.5  # of its range now, which must lie within that


class Saved(NamedTuple):
    """An agent, and what its run recorded of it."""

    agent: pm.Agent
    fields: tuple[FieldUse, ...]  # as they were seen in training
    imports: Sequence[str]


def open_agent(place: str | os.PathLike[str], registry: pm.Registry) -> Saved:
    """A saved agent, or the first one in a run folder."""
    if Path(place).is_dir():
        folder = Folder(Path(place))
        place = folder.agent(next(folder.manifest()[0].jobs()))
    state = pm.read_state(place)
    imports = pm.structure(state.get("run", {}).get("imports", ()), tuple[str, ...], "imports")
    fields = pm.structure(state.get("training", {}).get("fields", ()), tuple[FieldUse, ...])
    with _reminding(imports):
        try:
            return Saved(pm.Agent.from_state(state, registry), fields, imports)
        except pm.PellmellError as error:
            raise pm.PellmellError(f"cannot load {place}: {error}") from None


@contextmanager
def _reminding(imports: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except pm.PellmellError as error:
        hint = f"\nThe agent was trained with{as_options(imports)}" if imports else ""
        raise pm.PellmellError(f"{error}{hint}") from None


def task_for(saved: Saved, sources: Sequence[pm.Source], registry: pm.Registry) -> pm.Spec:
    """The agent's spec with another task's settings laid over it. Its learner cannot change."""
    agent = saved.agent
    with _reminding(saved.imports):
        spec = pm.load_spec(agent.spec, *sources, registry=registry)
        if not spec.environment:
            raise pm.PellmellError(
                "this agent was saved without an environment: name one, as a SPEC"
            )
        with closing(pm.make_environment(spec, registry=registry)) as environment:
            schema = environment.schema
    for kind in spec.stages():
        if getattr(spec, kind) != getattr(agent.spec, kind):
            raise pm.PellmellError(f"a saved agent keeps its {kind}: give only a task")
    agent.schema.require_same(schema, "the agent", "the environment")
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
    if isinstance(agent, pm.Agent):
        saved = Saved(agent, fields_seen(agent), ())
    else:
        saved = open_agent(agent, registry)
    spec = task_for(saved, [*sources, pm.nest(settings or {})], registry)
    if not evaluation_of(spec).episodes:
        raise pm.PellmellError("evaluation.episodes is 0, so there is nothing to score")
    own = Entrant("agent", attrs.evolve(spec, teaching=()).to_dict())
    plan = pm.structure({"seeds": seeds, "first_seed": first_seed}, Plan)
    plan = attrs.evolve(plan, entrants=with_baselines([own], baselines, registry))
    finished: list[dict[int, Any]] = [{} for _ in plan.entrants]
    with closing(pm.make_environment(spec, registry=registry)) as environment:
        for number, entrant, seed in plan.jobs():
            if entrant.baseline:
                result = score_baseline(entrant.baseline, environment, spec, seed, tested=True)
            else:
                policy = copy.deepcopy(saved.agent) if learn else saved.agent.frozen()
                result = _scored(policy, environment, spec, seed)
            finished[number - 1][seed] = result
    results = collect(plan, finished, {}, None)
    _compare_with_training(saved, spec, results, registry)
    return results


def _scored(policy: pm.Agent, environment: pm.Environment, spec: pm.Spec, seed: int) -> Any:
    episodic, seeds = "episodic" in environment.offers, scoring.episode_seeds(seed, "evaluation")
    played = scoring.play(policy, environment, evaluation_of(spec), seeds)
    scenes = sum(len(one.rewards) + 1 for one in played)
    details = Details(
        findings=tuple(policy.findings()),
        fields=fields_seen(policy),
        full_rows=min(1.0, take_counts(environment).get("full_rows", 0) / scenes),
        error=scoring.standard_error(scoring.scores(played, episodic)),
    )
    return {
        "metrics": scoring.metrics_of(played, spec, episodic),
        "details": pm.unstructure(details),
    }


def _compare_with_training(
    saved: Saved, spec: pm.Spec, results: Results, registry: pm.Registry
) -> None:
    """Say which of the task's keys differ, and whether that has changed the scenes."""
    [row], trained = results.variants, saved.agent.spec
    if trained.environment.get("name") == spec.environment["name"]:  # with any options added since
        trained = pm.load_spec(trained, registry=registry, learner=False)
    changes = [
        change
        for key in ("environment", "detector")
        for change in _changes(key, getattr(trained, key), getattr(spec, key))
    ]
    if not changes:
        return
    if trained.environment:
        row.remarks.append(f"The task differs from the training's: {'; '.join(changes)}.")
    if unlike := [
        text for pair in zip(saved.fields, row.fields, strict=False) for text in _unlike(*pair)
    ]:
        row.warnings.insert(
            0,
            f"The scenes are unlike those that the agent learned from: {'; '.join(unlike[:5])}. "
            "Give it the units that it was trained with, or train it on this task.",
        )


def _changes(path: str, before: Any, now: Any) -> Iterator[str]:
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        other = before.get("name") != now.get("name")
        for key in ["name"] if other else {**before, **now}:
            yield from _changes(f"{path}.{key}", before.get(key), now.get(key))
    elif before != now:
        if isinstance(before or now, Mapping) and None in (before, now):
            yield from _changes(path, before or {}, now or {})
        else:
            yield f"{path} is {_shown(now)}, and was {_shown(before)}"


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, default=str)


def _unlike(then: FieldUse, now: FieldUse) -> Iterator[str]:
    if then.seen and now.seen and then.role != "kind":
        width = now.most - now.least
        shared = min(then.most, now.most) - max(then.least, now.least)
        if shared < _INSIDE * width or 0 < width < _SHRUNK * (then.most - then.least):
            yield (
                f"{now.name} ran from {now.least:.3g} to {now.most:.3g}, "
                f"against {then.least:.3g} to {then.most:.3g}"
            )
