"""What a worker does: one stretch of one job. It reads and writes no file.

A checkpoint comes in and goes out as bytes, so the same code serves a cluster with no shared disk.
"""

import functools
import io
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import pellmell as pm
from pellmell_lab.data import log_format
from pellmell_lab.runs.plan import Job
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.scoring import score, score_baseline
from pellmell_lab.runs.training import Training

_CHUNK_SECONDS = 0.1
_MOST_LOGGED = 2**24  # characters in one stretch
_EPISODES_PER_SEED = 10**9  # keeps the seeds' episodes apart in one log


class Order(NamedTuple):
    job: Job
    checkpoint: bytes | None
    seconds: float
    keep: bool  # the final checkpoint is wanted
    record: int | None  # the job's place in the log
    local: list[pm.Entry]  # components that no installed package offers
    counted: bool  # the checkpoint's steps are already in the progress


class Stretch(NamedTuple):
    """With neither a result nor an error, the job goes on from the checkpoint."""

    checkpoint: bytes | None = None
    first_step: int = 0
    log: bytes = b""
    result: dict[str, Any] | None = None
    error: str | None = None
    users_fault: bool = False


@functools.cache
def installed() -> list[pm.Entry]:
    return pm.Registry().entries


def work(order: Order, progress: Callable[[int], object] = lambda steps: None) -> Stretch:
    job, registry = order.job, pm.Registry(discover=False)
    registry.entries = [*installed(), *order.local]
    try:
        spec = pm.load_spec(job.entrant.spec, registry=registry)  # imports the parts' libraries
        threadpool_limits(1)  # more threads would change the last bits of a sum
        if job.entrant.baseline:
            with closing(pm.make_environment(spec, registry=registry)) as environment:
                tested = "episodic" in environment.offers and evaluation_of(spec).episodes > 0
                name = job.entrant.baseline
                metrics = score_baseline(name, environment, spec, job.seed, tested=tested)
            return Stretch(result={"metrics": metrics})
        state = pm.read_state(io.BytesIO(order.checkpoint)) if order.checkpoint else None
        training = Training(spec, job.seed, registry, state)
        try:
            return _train(training, order, progress)
        finally:
            training.episode.environment.close()
    except pm.PellmellError as error:
        return Stretch(error=str(error), users_fault=True)
    except (Exception, SystemExit):
        return Stretch(error=traceback.format_exc(limit=-4))


def _train(training: Training, order: Order, progress: Callable[[int], object]) -> Stretch:
    first_step, log = training.steps, list[str]()
    if order.record is not None:
        training.log, training.first_episode = log, order.record * _EPISODES_PER_SEED
        if not first_step and not order.record:
            log.append(log_format.header(training.agent.schema))
    if not order.counted:
        progress(first_step)
    deadline, chunk = time.monotonic() + order.seconds, 1
    while training.steps < training.total:
        started, before = time.monotonic(), training.steps
        training.advance(chunk, timed=before > first_step)  # the first step loads compiled code
        progress(training.steps - before)
        now = time.monotonic()
        chunk = chunk * 2 if now - started < _CHUNK_SECONDS else max(1, chunk // 2)
        chunk = min(chunk, 2048)
        if now > deadline or sum(map(len, log)) > _MOST_LOGGED:
            break
    done, checkpoint = training.steps == training.total, io.BytesIO()
    if order.keep or not done:
        pm.write_state(checkpoint, training.state())
    result = _result(training, order.job.seed) if done else None
    return Stretch(checkpoint.getvalue() or None, first_step, "".join(log).encode(), result)


def _result(training: Training, seed: int) -> dict[str, Any]:
    metrics, environment = training.metrics(), training.episode.environment
    if "episodic" in environment.offers:
        metrics = score(training.agent.frozen(), environment, training.spec, seed) | metrics
    return {
        "metrics": metrics,
        "cpu_seconds": training.seconds,
        "counts": training.counts(),
        "curve": training.curve.tolist(),
    }
