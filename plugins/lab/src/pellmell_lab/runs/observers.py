"""Observers hear how a run goes. Plugins offer them through the hook `pellmell_observers`."""

import logging
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pellmell as pm
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import Job, Plan
from pellmell_lab.runs.results import Results
from pellmell_lab.runs.work import News


class Run(NamedTuple):
    """A run or a comparison that is about to start, or to resume."""

    plan: Plan
    jobs: list[Job]  # those that are still to do
    folder: Folder | None  # None if nothing is to be written
    versions: Mapping[str, str]  # of the packages
    interactive: bool  # the user asked to see progress


class Observer:
    """One of each installed observer is made for every run, in the process that started it.

    One that sets `always = False` is made only for a run that names it, as with `--observer`.
    """

    always = True

    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def check(cls) -> None:
        """Raise `pellmell.PellmellError` if it cannot work here. A run that names it asks first."""

    def advanced(self, steps: int) -> None:
        """Some job has taken so many more training steps."""

    def measured(self, job: Job, step: int, values: Mapping[str, float]) -> None:
        """A point of a job's curves: its `reward_per_step`, `return` or `frozen` score."""

    def job_finished(self, job: Job, result: Mapping[str, Any]) -> None:
        """`result` has the job's `metrics` and, unless it is a baseline, its learning `curve`."""

    def finished(self, results: Results) -> None:
        """Every job has finished or failed."""

    def close(self) -> None:
        """The run is over, however it ended."""


class Observers:
    """Tells every observer. One that crashes is reported and left out, and the run goes on."""

    def __init__(self, run: Run, registry: pm.Registry, named: Collection[str]) -> None:
        self._observers: dict[str, Observer] = {}
        self._jobs = {job.name: job for job in run.jobs}
        self._steps: dict[str, int] = {}
        for name in registry.names("observer"):
            try:
                observer = registry.load("observer", name)
                if observer.always or name in named:
                    self._observers[name] = observer(run)
            except Exception as error:
                if name in named:
                    raise
                _complain(name, error)

    def hear(self, news: News) -> None:
        if (gained := news.steps - self._steps.get(news.job, 0)) > 0:
            self._steps[news.job] = news.steps
            self.tell("advanced", gained)
        for step, values in news.points:
            self.tell("measured", self._jobs[news.job], step, values)

    def tell(self, event: str, *details: object) -> None:
        for name, observer in list(self._observers.items()):
            try:
                getattr(observer, event)(*details)
            except pm.PellmellError:  # such as a full disk, which the user must put right
                raise
            except Exception as error:
                _complain(name, error)
                del self._observers[name]

    def close(self) -> None:
        self.tell("close")


def _complain(name: str, error: Exception) -> None:
    logging.getLogger("pellmell").error("observer %r failed, and is left out: %r", name, error)
