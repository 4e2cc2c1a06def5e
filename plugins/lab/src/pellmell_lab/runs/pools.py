"""Where jobs run: in this process, or in worker processes."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.work import News, Order, Stretch, Work

Listener = Callable[[News], object]
_USUAL_SECONDS = 30.0  # between checkpoints
_SAVING_SHARE = 0.05  # of a job's time, at most


def drive(order: Order, folder: Folder, stretch: Callable[[float], Stretch]) -> Stretch:
    """Run a job's stretches and keep each. Returns the last, which has a result or an error."""
    seconds = order.seconds or _USUAL_SECONDS
    while True:
        done, started = stretch(seconds), time.monotonic()
        folder.keep(order.job, done)
        if done.result or done.error:
            return done
        if order.seconds is None:
            saving = done.packing_seconds + time.monotonic() - started
            seconds = max(_USUAL_SECONDS, saving / _SAVING_SHARE)
        del done  # on a cluster it is a copy of the agent


def _work_here(order: Order, folder: Folder, tell: Listener) -> Stretch:
    """The worker shares the folder's disk, so a checkpoint goes there with no copy in between."""
    if not order.keep:  # nothing could resume it
        order = order._replace(seconds=math.inf)
    with closing(Work(order, folder.checkpoint(order.job), tell)) as work:
        return drive(order, folder, work.stretch)


class Pool:
    """Runs each job as it is submitted."""

    slots = 1

    def __init__(self, folder: Folder, tell: Listener) -> None:
        self.folder, self.tell = folder, tell

    def submit(self, order: Order) -> Future[Stretch]:
        future: Future[Stretch] = Future()
        with threadpool_limits(1):  # puts the caller's limits back
            future.set_result(_work_here(order, self.folder, self.tell))
        return future

    def poll(self) -> None:
        """Pass on the workers' news."""

    def close(self) -> None:
        """Stop all work."""


class Processes(Pool):
    """Each worker has an executor of its own, so one that dies takes no other job with it."""

    def __init__(self, folder: Folder, tell: Listener, slots: int) -> None:
        from joblib.externals import loky  # late, since a run with one job has no use for it

        super().__init__(folder, tell)
        self.slots, self._loky = slots, loky
        self._news = loky.backend.get_context().SimpleQueue()
        self._workers: dict[Any, Future[Stretch]] = {}

    def submit(self, order: Order) -> Future[Stretch]:
        executor = next((e for e, future in self._workers.items() if future.done()), None)
        if executor is not None and self._workers.pop(executor).exception():
            executor.shutdown(kill_workers=True)
            executor = None
        with _deaf_to_interrupts():
            executor = executor or self._loky.ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(self._news, os.getpid())
            )
            self._workers[executor] = executor.submit(_work_and_report, order, self.folder)
        return self._workers[executor]

    def poll(self) -> None:
        while not self._news.empty():
            self.tell(self._news.get())

    def close(self) -> None:
        for executor, future in self._workers.items():
            executor.shutdown(kill_workers=not future.done())


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A worker started meanwhile inherits the block, so Ctrl-C cannot catch it starting up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_reports: list[Any] = []  # in a worker, the queue to its parent


def _start_worker(news: Any, parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent stops it
    _reports.append(news)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _work_and_report(order: Order, folder: Folder) -> Stretch:
    return _work_here(order, folder, _reports[0].put)
