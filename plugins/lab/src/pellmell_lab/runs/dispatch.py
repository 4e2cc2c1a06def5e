"""Handing a plan's unfinished jobs to a pool."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

import pellmell as pm
from pellmell_lab.runs.plan import Job
from pellmell_lab.runs.pools import Pool
from pellmell_lab.runs.work import Order, Stretch

_POLL_SECONDS = 0.2


class Failure(NamedTuple):
    seed: int
    error: str
    users_fault: bool


def dispatch(
    orders: Iterable[Order], pool: Pool, on_result: Callable[[Job, dict[str, Any]], None]
) -> dict[int, list[Failure]]:
    """Returns the failures, by entrant. A fault that no job is to blame for stops them all."""
    waiting = deque(orders)
    running: dict[Future[Stretch], Job] = {}
    failures: dict[int, list[Failure]] = {}
    while waiting or running:
        while waiting and len(running) < pool.slots:
            order = waiting.popleft()
            running[pool.submit(order)] = order.job
        done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
        pool.poll()
        for future in done:
            job, crash = running.pop(future), future.exception()
            if isinstance(crash, pm.PellmellError):  # such as a full disk
                raise crash
            last = Stretch(error=f"its worker died: {crash}") if crash else future.result()
            if last.result:
                on_result(job, last.result)
            else:
                failure = Failure(job.seed, str(last.error), last.users_fault)
                failures.setdefault(job.number, []).append(failure)
    return failures
