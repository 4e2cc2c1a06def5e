"""The progress bar."""

import sys

from pellmell_lab.runs.observers import Observer, Run


class ProgressBar(Observer):
    """Count the training steps of all jobs, on standard error."""

    def __init__(self, run: Run) -> None:
        self._bar = None
        if run.interactive and sys.stderr:
            from tqdm import tqdm  # late, since only a user at a terminal has a use for it

            total, interval = sum(job.steps for job in run.jobs), 0.1 if sys.stderr.isatty() else 10
            self._bar = tqdm(
                total=total, unit="step", unit_scale=True, leave=False, mininterval=interval
            )

    def advanced(self, steps: int) -> None:
        if self._bar is not None:
            self._bar.update(steps)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
