"""Where jobs run: in this process, in worker processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any

from joblib.externals import loky
from threadpoolctl import threadpool_limits

import pellmell as pm
from pellmell_lab.runs.work import Order, Stretch, work

Progress = Callable[[int], object]


class Pool:
    """Runs each stretch as it is submitted."""

    slots = 1

    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def submit(self, order: Order) -> Future[Stretch]:
        future: Future[Stretch] = Future()
        with threadpool_limits(1):  # puts the caller's limits back
            future.set_result(work(order, self.progress))
        return future

    def poll(self) -> None:
        """Pass on the workers' progress."""

    def close(self) -> None:
        """Stop all work."""


class Processes(Pool):
    """Each worker has an executor of its own, so one that dies takes no other job with it."""

    def __init__(self, progress: Progress, slots: int) -> None:
        super().__init__(progress)
        self.slots = slots
        self._steps = loky.backend.get_context().SimpleQueue()
        self._workers: dict[Any, Future[Stretch]] = {}

    def submit(self, order: Order) -> Future[Stretch]:
        executor = next((e for e, future in self._workers.items() if future.done()), None)
        if executor is not None and self._workers.pop(executor).exception():
            executor.shutdown(kill_workers=True)
            executor = None
        executor = executor or loky.ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(self._steps, os.getpid())
        )
        self._workers[executor] = executor.submit(_work_and_report, order)
        return self._workers[executor]

    def poll(self) -> None:
        while not self._steps.empty():
            self.progress(self._steps.get())

    def close(self) -> None:
        for executor, future in self._workers.items():
            executor.shutdown(kill_workers=not future.done())


_reports: list[Any] = []  # in a worker, the queue to its parent


def _start_worker(steps: Any, parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent stops it
    _reports.append(steps)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _work_and_report(order: Order) -> Stretch:
    return work(order, _reports[0].put)


class Cluster(Pool):
    """Dask redoes the stretch of a worker that is lost."""

    def __init__(self, progress: Progress, address: str, packages: Collection[str]) -> None:
        super().__init__(progress)
        try:
            import distributed
        except ImportError:
            raise pm.PellmellError("--cluster needs a package: pip install distributed") from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise pm.PellmellError(f"cannot reach a scheduler at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._check(sorted(packages))
        self.poll()

    def _check(self, packages: list[str]) -> None:
        def missing() -> list[str]:  # sent by value: the worker may lack this package too
            from importlib.metadata import distributions

            return [name for name in packages if not any(distributions(name=name))]

        lacking = {worker: names for worker, names in self._client.run(missing).items() if names}
        if lacking:
            self.close()
            lines = [f"worker {worker} lacks {', '.join(n)}" for worker, n in lacking.items()]
            raise pm.PellmellError("\n".join(lines))

    def submit(self, order: Order) -> Future[Stretch]:
        future: Future[Stretch] = self._executor.submit(work, order)
        return future

    def poll(self) -> None:
        self.slots = 1 + sum(self._client.nthreads().values())

    def close(self) -> None:
        self._client.close()
