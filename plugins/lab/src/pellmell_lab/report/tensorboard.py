"""A run's curves and scores for TensorBoard."""

import importlib.util
from collections.abc import Mapping
from typing import Any

import pellmell as pm
from pellmell_lab.runs.observers import Observer, Run
from pellmell_lab.runs.plan import Job


class TensorBoard(Observer):
    """Write each job's curves as it goes, and then its scores, under the run's `tensorboard/`."""

    always = False

    @classmethod
    def check(cls) -> None:
        if importlib.util.find_spec("tensorboard") is None:
            raise pm.PellmellError("this observer needs a package: pip install tensorboard")

    def __init__(self, run: Run) -> None:
        if run.folder is None:
            raise pm.PellmellError(
                "the observer 'tensorboard' writes into the run folder: give out="
            )
        self._path = run.folder.path / "tensorboard"
        self._writers: dict[str, Any] = {}

    def _writer(self, job: Job) -> Any:
        from tensorboard.summary import Writer

        if job.name not in self._writers:
            self._writers[job.name] = Writer(str(self._path / job.name))
        return self._writers[job.name]

    def measured(self, job: Job, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer(job).add_scalar(f"training/{name}", value, step)
        self._writer(job).flush()

    def job_finished(self, job: Job, result: Mapping[str, Any]) -> None:
        writer = self._writer(job)
        for name, value in result["metrics"].items():
            writer.add_scalar(f"final/{name}", value, job.steps)
        self._writers.pop(job.name).close()

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()
