"""`run`, `compare` and `resume`."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import attrs
import numpy as np
from joblib import cpu_count

import pellmell as pm
from pellmell_lab.outputs import check_output
from pellmell_lab.runs import pools
from pellmell_lab.runs.dispatch import dispatch
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.observers import Observers, Run
from pellmell_lab.runs.plan import Job, Plan, variants, with_baselines
from pellmell_lab.runs.protocol import stages
from pellmell_lab.runs.results import Results, collect
from pellmell_lab.runs.work import installed

Place = str | os.PathLike[str]


@attrs.frozen(kw_only=True)
class Workers:
    """How jobs are run. None of it changes a result."""

    jobs: int | None = None  # processes; unset, one for each core
    cluster: str | None = None  # a Dask scheduler's address
    progress: bool = False
    registry: pm.Registry = attrs.Factory(pm.Registry)

    def __attrs_post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise pm.PellmellError(f"jobs must be at least 1, not {self.jobs}")


class WorkerOptions(TypedDict, total=False):
    jobs: int | None
    cluster: str | None
    progress: bool
    registry: pm.Registry


def compare(
    *sources: pm.Source | pm.Spec,
    vary: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 5,
    first_seed: int = 0,
    baselines: Sequence[str] | None = None,
    out: Place | None = None,
    checkpoint_seconds: float = 30.0,
    **options: Unpack[WorkerOptions],
) -> Results:
    """Run every combination of `vary`, such as {"matcher.name": ["greedy", "motion"]}.

    `settings`, such as {"matcher.gate": 2}, share the last layer with the varied keys. With `out`,
    that folder gets the checkpoints and the report. A variant that fails has `failures`.
    """
    workers = Workers(**options)
    plan = make_plan(
        "compare", sources, pm.nest(settings or {}), vary or {}, baselines, workers.registry,
        seeds=seeds, first_seed=first_seed, checkpoint_seconds=checkpoint_seconds,
    )  # fmt: skip
    return start(plan, out, workers)


def run(
    *sources: pm.Source | pm.Spec,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    first_seed: int = 0,
    baselines: Sequence[str] | None = None,
    out: Place | None = None,
    record: Place | None = None,
    checkpoint_seconds: float = 30.0,
    **options: Unpack[WorkerOptions],
) -> Results:
    """Train and score one spec, as `compare` does. `record` is a file for the log of its steps."""
    workers = Workers(**options)
    plan = make_plan(
        "run", sources, pm.nest(settings or {}), {}, baselines, workers.registry,
        seeds=seeds, first_seed=first_seed, checkpoint_seconds=checkpoint_seconds, record=record,
    )  # fmt: skip
    results = start(plan, out, workers)
    for label, (seed, error, users_fault) in results.failures[:1]:
        raise (pm.PellmellError if users_fault else RuntimeError)(f"{label}, seed {seed}: {error}")
    return results


def resume(out: Place, **options: Unpack[WorkerOptions]) -> Results:
    """Carry on with a run folder. Finished jobs stand, and failed ones are tried again."""
    folder = Folder(Path(out))
    folder.manifest()
    with folder.locked():
        return _finish(folder, Workers(**options), keep=True)


def make_plan(
    command: Literal["run", "compare"],
    sources: Sequence[pm.Source | pm.Spec],
    settings: Mapping[str, Any],
    vary: Mapping[str, Any],
    baselines: Sequence[str] | None,
    registry: pm.Registry,
    record: Place | None = None,
    **sizes: Any,
) -> Plan:
    """Everything is checked here, before any job runs."""
    plan = pm.structure(sizes, Plan)
    found = variants(sources, settings, vary, plan.seeds, registry)
    if command == "run" and len(found) > 1:
        raise pm.PellmellError("this spec has a [vary] table: give it to pellmell compare")
    if record is not None:
        check_output(record)
        if Path(record).exists():
            raise pm.PellmellError(f"{record} exists, and a run never overwrites a log")
    names = [Path(source).stem for source in sources if isinstance(source, str | os.PathLike)]
    return attrs.evolve(
        plan,
        command=command,
        title=" ".join(names),
        entrants=with_baselines(found, baselines, registry),
        record=None if record is None else str(Path(record).absolute()),
    )


def start(plan: Plan, out: Place | None, workers: Workers) -> Results:
    if out is None:
        with tempfile.TemporaryDirectory(prefix="pellmell-") as scratch:
            Folder(Path(scratch)).start(plan, workers.registry)
            return _finish(Folder(Path(scratch)), workers, keep=False)
    folder = Folder(Path(out))
    folder.require_empty()
    with folder.locked():
        folder.require_empty()  # another process may have been quicker
        folder.start(plan, workers.registry)
        return _finish(folder, workers, keep=True)


def _finish(folder: Folder, workers: Workers, keep: bool) -> Results:
    plan, versions = folder.manifest()
    folder.prepare(plan)
    jobs = [job for job in plan.jobs() if folder.result(job) is None]
    needed = [e for e in workers.registry.entries if e.kind not in ("command", "observer")]
    local = [entry for entry in needed if entry not in installed()]
    run = Run(plan, jobs, folder if keep else None, versions, workers.progress)
    with closing(Observers(run, workers.registry)) as observers:
        with closing(_pool(jobs, workers, partial(observers.tell, "advanced"))) as pool:
            on_result = partial(observers.tell, "job_finished")
            failures = dispatch(plan, jobs, folder, pool, local, keep, on_result)
        results = collect(plan, _finished(plan, folder), failures, folder.path if keep else None)
        if plan.record and not failures:
            folder.join_log(Path(plan.record))
        observers.tell("finished", results)
    return results


def _finished(plan: Plan, folder: Folder) -> list[dict[int, Any]]:
    """Each entrant's results, by seed."""
    finished: list[dict[int, Any]] = [{} for _ in plan.entrants]
    for job in plan.jobs():
        if result := folder.result(job):
            if "curve" in result:
                result["curve"] = np.array(result["curve"])  # a tenth the size of the lists
            finished[job.number - 1][job.seed] = result
    return finished


def _pool(jobs: Sequence[Job], workers: Workers, progress: pools.Progress) -> pools.Pool:
    if workers.cluster:
        return pools.Cluster(progress, workers.cluster, _packages(jobs, workers.registry))
    slots = min(workers.jobs or cpu_count(), sum(not job.entrant.baseline for job in jobs))
    return pools.Processes(progress, slots) if slots > 1 else pools.Pool(progress)


def _packages(jobs: Sequence[Job], registry: pm.Registry) -> set[str]:
    """The installed packages whose components the jobs name."""
    specs = {job.number: job.entrant.spec for job in jobs}.values()
    named = {
        registry.entry(kind, table["name"]).package
        for spec in specs
        for stage in stages(pm.structure(spec, pm.Spec))
        for kind in pm.KINDS
        if (table := getattr(stage, kind))
    }
    return named & set(registry.versions) | {"pellmell-lab"}
