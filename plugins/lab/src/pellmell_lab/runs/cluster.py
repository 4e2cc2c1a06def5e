"""Jobs on a Dask cluster. Checkpoints travel over the network, so no disk is shared."""

import io
import queue
import time
import uuid
from collections.abc import Collection
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import pellmell as pm
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.pools import Listener, Pool, drive
from pellmell_lab.runs.work import News, Order, Stretch, Work

_MOST_JOBS_AT_ONCE = 4096


class SchedulerLostError(pm.PellmellError):
    """The run can be resumed once there is a scheduler again."""


class _Answer(NamedTuple):
    stretch: Stretch
    news: list[News]
    worker: str


_paused: dict[str, tuple[Work, list[News]]] = {}  # in a worker, its jobs between stretches


def _start(token: str, order: Order, checkpoint: bytes | None, seconds: float) -> _Answer | None:
    news: list[News] = []
    _paused[token] = Work(order, checkpoint, news.append), news
    return _carry_on(token, seconds)


def _carry_on(token: str, seconds: float) -> _Answer | None:
    """None if this is not the worker that had the job."""
    import distributed

    if token not in _paused:
        return None
    work, news = _paused[token]
    stretch, started = work.stretch(seconds), time.monotonic()
    if stretch.checkpoint is None:
        if stretch.result or stretch.error:
            _forget(token)
    elif not isinstance(stretch.checkpoint, bytes):
        pm.write_state(packed := io.BytesIO(), stretch.checkpoint)
        spent = time.monotonic() - started
        stretch = stretch._replace(checkpoint=packed.getvalue(), packing_seconds=spent)
    told, news[:] = news[:], []
    return _Answer(stretch, told, distributed.get_worker().address)


def _forget(prefix: str) -> None:
    for token in [token for token in _paused if token.startswith(prefix)]:
        _paused.pop(token)[0].close()


class Cluster(Pool):
    """A job stays on its worker. If that is lost, another takes it up from its last checkpoint."""

    def __init__(
        self, folder: Folder, tell: Listener, address: str, packages: Collection[str]
    ) -> None:
        super().__init__(folder, tell)
        try:
            import distributed
        except ImportError:
            raise pm.PellmellError("--cluster needs a package: pip install distributed") from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise pm.PellmellError(f"cannot reach a scheduler at {address}: {error}") from None
        self._address, self._name = address, uuid.uuid4().hex
        self._threads = ThreadPoolExecutor(_MOST_JOBS_AT_ONCE)
        self._news: queue.SimpleQueue[News] = queue.SimpleQueue()
        self._check(sorted(packages))
        self.poll()

    def _check(self, packages: list[str]) -> None:
        def missing() -> list[str]:  # sent by value: the worker may lack this package too
            from importlib.metadata import distributions

            return [name for name in packages if not any(distributions(name=name))]

        lacking = {worker: names for worker, names in self._client.run(missing).items() if names}
        if lacking:
            self._client.close()
            lines = [f"worker {worker} lacks {', '.join(n)}" for worker, n in lacking.items()]
            raise pm.PellmellError("\n".join(lines))

    def submit(self, order: Order) -> Future[Stretch]:
        return self._threads.submit(self._drive, order)

    def _drive(self, order: Order) -> Stretch:
        token, home = "", list[str]()

        def stretch(seconds: float) -> Stretch:
            nonlocal token
            answer = self._ask(_carry_on, token, seconds, workers=home) if home else None
            if answer is None:
                token, path = f"{self._name} {uuid.uuid4()}", self.folder.checkpoint(order.job)
                answer = self._ask(_start, token, order, path and path.read_bytes(), seconds)
            assert answer is not None
            home[:] = [answer.worker]
            for news in answer.news:
                self._news.put(news)
            return answer.stretch

        return drive(order, self.folder, stretch)

    def _ask(self, *task: Any, workers: list[str] | None = None) -> _Answer | None:
        place: dict[str, Any] = {"workers": workers, "allow_other_workers": bool(workers)}
        try:
            answer: _Answer | None = self._client.submit(*task, pure=False, **place).result()
        except Exception as error:
            if isinstance(error, CancelledError) or self._client.status != "running":
                raise self._lost() from None
            raise
        return answer

    def _lost(self) -> SchedulerLostError:
        return SchedulerLostError(f"lost the scheduler at {self._address}")

    def poll(self) -> None:
        while not self._news.empty():
            self.tell(self._news.get())
        try:
            self.slots = max(1, sum(self._client.nthreads().values()))
        except Exception:  # which one depends on how far the client has got with closing
            raise self._lost() from None

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                self._client.run(_forget, self._name, on_error="ignore")
        self._client.close()
        self._threads.shutdown()
