"""Handing a plan's unfinished jobs to a pool, and keeping what comes back."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

import pellmell as pm
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import Job, Plan
from pellmell_lab.runs.pools import Pool
from pellmell_lab.runs.work import Order, Stretch


class Failure(NamedTuple):
    seed: int
    error: str
    users_fault: bool


def dispatch(
    plan: Plan,
    jobs: list[Job],
    folder: Folder,
    pool: Pool,
    local: list[pm.Entry],
    keep: bool,
    on_result: Callable[[Job, dict[str, Any]], None],
) -> dict[int, list[Failure]]:
    """Returns the failures, by entrant. Only the running jobs' checkpoints are ever in memory."""
    waiting = deque(jobs)
    running: dict[Future[Stretch], Job] = {}
    failures: dict[int, list[Failure]] = {}
    begun: set[tuple[int, int]] = set()
    while waiting or running:
        while waiting and len(running) < pool.slots:
            job = waiting.popleft()
            record = job.seed - plan.first_seed if plan.record else None
            key, seconds = (job.number, job.seed), plan.checkpoint_seconds
            order = Order(job, folder.checkpoint(job), seconds, keep, record, local, key in begun)
            begun.add(key)
            running[pool.submit(order)] = job
        for future in wait(running, 0.2, FIRST_COMPLETED).done:
            job, crash = running.pop(future), future.exception()
            stretch = Stretch(error=f"its worker died: {crash}") if crash else future.result()
            folder.keep(job, stretch)
            if stretch.error:
                failure = Failure(job.seed, stretch.error, stretch.users_fault)
                failures.setdefault(job.number, []).append(failure)
            elif stretch.result:
                on_result(job, stretch.result)
            else:
                waiting.appendleft(job)
        pool.poll()
    return failures
