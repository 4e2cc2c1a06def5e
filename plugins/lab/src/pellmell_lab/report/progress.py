"""The progress bar."""

import sys

from tqdm import tqdm

from pellmell_lab.runs.observers import Observer, Run


class ProgressBar(Observer):
    """Count the training steps of all jobs, on standard error."""

    def __init__(self, run: Run) -> None:
        self._bar = tqdm(
            total=sum(job.steps for job in run.jobs),
            unit="step",
            unit_scale=True,
            disable=not run.interactive,
            leave=False,
            mininterval=0.1 if sys.stderr.isatty() else 10,
        )

    def advanced(self, steps: int) -> None:
        self._bar.update(steps)

    def close(self) -> None:
        self._bar.close()
