"""What a worker does: one job, a stretch at a time. It writes no file itself."""

import copy
import functools
import io
import math
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import pellmell as pm
from pellmell_lab.imports import Import, with_imports
from pellmell_lab.runs.baselines import score_baseline
from pellmell_lab.runs.final import result_of
from pellmell_lab.runs.plan import Job
from pellmell_lab.runs.protocol import evaluation_of
from pellmell_lab.runs.recorder import Recorder
from pellmell_lab.runs.training import Training

_CHUNK_SECONDS, _LONGEST_CHUNK = 0.1, 2048
_MOST_LOGGED = 2**24  # characters in one stretch


class Order(NamedTuple):
    job: Job
    keep: bool  # the agent and a report are wanted
    seconds: float | None  # between checkpoints, if the user has said
    record: int | None  # the job's place in the log
    local: list[pm.Entry]  # components that no installed package or import offers
    imports: tuple[Import, ...]


class News(NamedTuple):
    """How far a job has come, and what it has measured since its last news."""

    job: str
    steps: int
    points: list[tuple[int, dict[str, float]]]


class Stretch(NamedTuple):
    """With neither a result nor an error, the job goes on."""

    checkpoint: Mapping[str, Mapping[str, Any]] | bytes | None = None
    first_step: int = 0
    log: bytes = b""
    result: dict[str, Any] | None = None
    error: str | None = None
    users_fault: bool = False
    packing_seconds: float = 0.0  # spent on the checkpoint so far


@functools.cache
def installed(imports: tuple[Import, ...]) -> pm.Registry:
    return with_imports(imports)


class Work:
    """A job that stays alive from one checkpoint to the next."""

    def __init__(
        self, order: Order, checkpoint: Path | bytes | None, tell: Callable[[News], object]
    ) -> None:
        self._order, self._checkpoint, self._tell = order, checkpoint, tell
        self._training: Training | None = None
        self._cleanup, self._chunk = ExitStack(), 1

    def close(self) -> None:
        self._cleanup.close()

    def stretch(self, seconds: float) -> Stretch:
        """Work for about so long. A checkpoint's arrays are the agent's own, so save it at once."""
        try:
            if self._training is None:
                spec, registry = self._prepare()
                if self._order.job.entrant.baseline:
                    return Stretch(result=_baseline(self._order.job, spec, registry))
                self._training = self._start(spec, registry)
            if self._training.steps == self._training.total:
                return Stretch(result=result_of(self._training, valued=self._order.keep))
            return self._train(self._training, seconds)
        except pm.PellmellError as error:
            return Stretch(error=str(error), users_fault=True)
        except (Exception, SystemExit):
            return Stretch(error=traceback.format_exc(limit=-4))

    def _prepare(self) -> tuple[pm.Spec, pm.Registry]:
        registry = copy.copy(installed(self._order.imports))
        registry.entries = [*registry.entries, *self._order.local]
        spec = pm.load_spec(self._order.job.entrant.spec, registry=registry)
        # Now that the parts' libraries are in: more threads would change the last bits of a sum.
        threadpool_limits(1)
        return spec, registry

    def _start(self, spec: pm.Spec, registry: pm.Registry) -> Training:
        order, given, self._checkpoint = self._order, self._checkpoint, None
        place = io.BytesIO(given) if isinstance(given, bytes) else given
        try:
            training = Training(
                spec, order.job.seed, registry, pm.read_state(place) if place else None
            )
        except KeyError as error:
            if place is None:
                raise
            raise pm.PellmellError(f"the checkpoint lacks {error}") from None
        self._cleanup.callback(training.close)
        training.probing = order.keep and training.evaluation.episodes > 0
        if order.record is not None:
            first = not training.steps and not order.record
            training.recorder = Recorder(training.agent.schema, order.record, with_header=first)
        self._tell(News(order.job.name, training.steps, []))
        return training

    def _train(self, training: Training, seconds: float) -> Stretch:
        first_step, recorder, started = training.steps, training.recorder, time.monotonic()
        while training.steps < training.total and not (recorder and recorder.size > _MOST_LOGGED):
            self._advance(training)
            elapsed = time.monotonic() - started
            left = elapsed * (training.total - training.steps) / (training.steps - first_step)
            # The final checkpoint is soon enough, unless the user has set the interval.
            if elapsed > seconds and (self._order.seconds or left > seconds / 2):
                break
        log = recorder.take() if recorder else b""
        if not self._order.keep and (seconds == math.inf or training.steps == training.total):
            return Stretch(None, first_step, log)
        imports = [one.typed for one in self._order.imports]
        return Stretch({**training.state(), "run": {"imports": imports}}, first_step, log)

    def _advance(self, training: Training) -> None:
        started, before, probed = time.monotonic(), training.steps, len(training.probes.scores)
        training.advance(self._chunk)
        quick = time.monotonic() - started < _CHUNK_SECONDS
        self._chunk = min(self._chunk * 2, _LONGEST_CHUNK) if quick else max(1, self._chunk // 2)
        points = training.ledger.finished_points(before, training.steps)
        points += [(step, {"frozen": score}) for step, score in training.probes.scores[probed:]]
        self._tell(News(self._order.job.name, training.steps, points))


def _baseline(job: Job, spec: pm.Spec, registry: pm.Registry) -> dict[str, Any]:
    assert job.entrant.baseline
    with closing(pm.make_environment(spec, registry=registry)) as environment:
        tested = "episodic" in environment.offers and evaluation_of(spec).episodes > 0
        return score_baseline(job.entrant.baseline, environment, spec, job.seed, tested=tested)
