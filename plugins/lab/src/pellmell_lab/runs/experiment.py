"""`run`, `compare` and `resume`."""

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import attrs
import numpy as np

import pellmell as pm
from pellmell_lab.imports import Import, as_options, with_imports
from pellmell_lab.outputs import check_output
from pellmell_lab.runs import pools
from pellmell_lab.runs.cluster import Cluster
from pellmell_lab.runs.dispatch import dispatch
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.observers import Observers, Run
from pellmell_lab.runs.plan import Job, Plan, variants, with_baselines
from pellmell_lab.runs.protocol import stages
from pellmell_lab.runs.results import Results, collect
from pellmell_lab.runs.work import Order, installed

Place = str | os.PathLike[str]


class WorkerOptions(TypedDict, total=False):
    """How jobs are run. None of it changes a result."""

    jobs: int | None  # processes; unset, one for each core
    cluster: str | None  # a Dask scheduler's address
    progress: bool
    registry: pm.Registry
    imports: Sequence[Place]  # files or modules of the user's, which every worker imports too
    observers: Sequence[str]  # beyond those that are always on


class Workers:
    """The `WorkerOptions`, checked and with their imports done."""

    def __init__(self, **options: Unpack[WorkerOptions]) -> None:
        for name in options.keys() - WorkerOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {name!r}")
        self.jobs, self.cluster = options.get("jobs"), options.get("cluster")
        if self.jobs is not None and self.jobs < 1:
            raise pm.PellmellError(f"jobs must be at least 1, not {self.jobs}")
        self.progress, self.observers = options.get("progress", False), options.get("observers", ())
        self.imports = tuple(map(Import.of, options.get("imports", ())))
        self.registry = with_imports(self.imports, options.get("registry"))
        for name in self.observers:
            self.registry.load("observer", name).check()


class Request(NamedTuple):
    """What a user has asked to be run."""

    command: Literal["run", "compare"]
    sources: Sequence[pm.Source | pm.Spec]
    settings: Mapping[str, Any]
    vary: Mapping[str, Any]
    baselines: Sequence[str] | None
    record: Place | None = None


def compare(
    *sources: pm.Source | pm.Spec,
    vary: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 5,
    first_seed: int = 0,
    baselines: Sequence[str] | None = None,
    out: Place | None = None,
    checkpoint_seconds: float | None = None,
    **options: Unpack[WorkerOptions],
) -> Results:
    """Run every combination of `vary`, such as {"matcher.name": ["greedy", "motion"]}.

    `settings`, such as {"matcher.gate": 2}, share the last layer with the varied keys. With `out`,
    that folder gets the checkpoints and the report. A variant that fails has `failures`.
    """
    workers = Workers(**options)
    sizes = {"seeds": seeds, "first_seed": first_seed, "checkpoint_seconds": checkpoint_seconds}
    request = Request("compare", sources, pm.nest(settings or {}), vary or {}, baselines)
    return start(make_plan(request, sizes, workers), out, workers)


def run(
    *sources: pm.Source | pm.Spec,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    first_seed: int = 0,
    baselines: Sequence[str] | None = None,
    out: Place | None = None,
    record: Place | None = None,
    checkpoint_seconds: float | None = None,
    **options: Unpack[WorkerOptions],
) -> Results:
    """Train and score one spec, as `compare` does. `record` is a file for the log of its steps."""
    workers = Workers(**options)
    sizes = {"seeds": seeds, "first_seed": first_seed, "checkpoint_seconds": checkpoint_seconds}
    request = Request("run", sources, pm.nest(settings or {}), {}, baselines, record)
    results = start(make_plan(request, sizes, workers), out, workers)
    for label, (seed, error, users_fault) in results.failures[:1]:
        raise (pm.PellmellError if users_fault else RuntimeError)(f"{label}, seed {seed}: {error}")
    return results


def resume(out: Place, **options: Unpack[WorkerOptions]) -> Results:
    """Carry on with a run folder. Finished jobs stand, and failed ones are tried again."""
    folder = Folder(Path(out))
    plan, _ = folder.manifest()
    workers = Workers(**options)
    if plan.imports and not workers.imports and not options.get("registry"):
        raise pm.PellmellError(
            f"this run was started with{as_options(plan.imports)}, and a run folder never runs "
            "code by itself: give that again"
        )
    with folder.locked():
        unfinished = any(folder.result(job) is None for job in plan.jobs())
        if changed := unfinished and folder.note_versions(workers.registry):
            logging.getLogger("pellmell").warning(
                "Resuming under other versions, which may change the result: %s.",
                "; ".join(changed),
            )
        return _finish(folder, workers, keep=True)


def make_plan(request: Request, sizes: Mapping[str, Any], workers: Workers) -> Plan:
    """Everything is checked here, before any job runs."""
    plan, record, registry = pm.structure(sizes, Plan), request.record, workers.registry
    found = variants(request.sources, request.settings, request.vary, plan.seeds, registry)
    if request.command == "run" and len(found) > 1:
        raise pm.PellmellError("this spec has a [vary] table: give it to pellmell compare")
    if record is not None:
        check_output(record)
        if Path(record).exists():
            raise pm.PellmellError(f"{record} exists, and a run never overwrites a log")
    names = [Path(one).stem for one in request.sources if isinstance(one, str | os.PathLike)]
    return attrs.evolve(
        plan,
        command=request.command,
        title=" ".join(names),
        entrants=with_baselines(found, request.baselines, registry, record is not None),
        record=None if record is None else str(Path(record).absolute()),
        imports=tuple(one.typed for one in workers.imports),
    )


def start(plan: Plan, out: Place | None, workers: Workers) -> Results:
    if out is None:
        with tempfile.TemporaryDirectory(prefix="pellmell-") as scratch:
            Folder(Path(scratch)).start(plan, workers.registry)
            return _finish(Folder(Path(scratch)), workers, keep=False)
    folder = Folder(Path(out))
    folder.require_empty()
    if plan.record:
        folder.require_apart(Path(plan.record))
    with folder.locked():
        folder.require_empty()  # another process may have been quicker
        folder.start(plan, workers.registry)
        return _finish(folder, workers, keep=True)


def _finish(folder: Folder, workers: Workers, keep: bool) -> Results:
    plan, versions = folder.manifest()
    folder.prepare(plan)
    jobs = [job for job in plan.jobs() if folder.result(job) is None]
    run = Run(plan, jobs, folder if keep else None, versions, workers.progress)
    with closing(Observers(run, workers.registry, workers.observers)) as observers:
        with closing(_pool(jobs, folder, workers, observers.hear)) as pool:
            on_result = partial(observers.tell, "job_finished")
            failures = dispatch(_orders(run, workers), pool, on_result)
        results = collect(plan, _finished(plan, folder), failures, folder.path if keep else None)
        if plan.record and not failures:
            folder.join_log(Path(plan.record))
        observers.tell("finished", results)
    return results


def _orders(run: Run, workers: Workers) -> Iterator[Order]:
    plan, keep = run.plan, run.folder is not None
    everywhere = {entry[:3] for entry in installed(workers.imports).entries}
    local = [
        entry
        for entry in workers.registry.entries
        if entry.kind not in ("command", "observer") and entry[:3] not in everywhere
    ]
    for job in run.jobs:
        record = job.seed - plan.first_seed if plan.record else None
        yield Order(job, keep, plan.checkpoint_seconds, record, local, workers.imports)


def _finished(plan: Plan, folder: Folder) -> list[dict[int, Any]]:
    """Each entrant's results, by seed."""
    finished: list[dict[int, Any]] = [{} for _ in plan.entrants]
    for job in plan.jobs():
        if result := folder.result(job):
            if "curve" in result:
                result["curve"] = np.array(result["curve"])  # a tenth the size of the lists
            finished[job.number - 1][job.seed] = result
    return finished


def _pool(
    jobs: Sequence[Job], folder: Folder, workers: Workers, tell: pools.Listener
) -> pools.Pool:
    if workers.cluster:
        return Cluster(folder, tell, workers.cluster, _packages(jobs, workers.registry))
    slots = sum(not job.entrant.baseline for job in jobs)
    if slots > 1:
        slots = min(slots, workers.jobs or _cores())
    return pools.Processes(folder, tell, slots) if slots > 1 else pools.Pool(folder, tell)


def _cores() -> int:
    from joblib import cpu_count  # it knows a container's limit, but is slow to import

    return int(cpu_count())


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
