"""Observers hear how a run goes. Plugins offer them through the hook `pellmell_observers`."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

import pellmell as pm
from pellmell_lab.runs.folder import Folder
from pellmell_lab.runs.plan import Job, Plan
from pellmell_lab.runs.results import Results


class Run(NamedTuple):
    """A run or a comparison that is about to start, or to resume."""

    plan: Plan
    jobs: list[Job]  # those that are still to do
    folder: Folder | None  # None if nothing is to be written
    versions: Mapping[str, str]  # of the packages
    interactive: bool  # the user asked to see progress


class Observer:
    """One of each installed observer is made for every run, in the process that started it."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def advanced(self, steps: int) -> None:
        """Some job has taken so many more training steps."""

    def job_finished(self, job: Job, result: Mapping[str, Any]) -> None:
        """`result` has the job's `metrics` and, unless it is a baseline, its learning `curve`."""

    def finished(self, results: Results) -> None:
        """Every job has finished or failed."""

    def close(self) -> None:
        """The run is over, however it ended."""


class Observers:
    """Tells every observer. One that crashes is reported and left out, and the run goes on."""

    def __init__(self, run: Run, registry: pm.Registry) -> None:
        self._observers: dict[str, Observer] = {}
        for name in registry.names("observer"):
            try:
                self._observers[name] = registry.load("observer", name)(run)
            except Exception as error:
                _complain(name, error)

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
