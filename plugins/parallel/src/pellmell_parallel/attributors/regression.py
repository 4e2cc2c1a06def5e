"""Attribution of dense or noisy rewards from their sum."""

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_parallel.attributors.per_object import PerObject

_TAPE = 2**18  # rows remembered


class Regression(PerObject):
    """Fit reward = sum of m(x, u) over the rows, and give each object its m.

    Each step refits on some past steps and then this one. The error goes to each row in
    proportion to its |m|, which favours a few strong causes over many weak ones. What the
    objects do not explain goes to the scene's own row: nothing is lost.
    """

    @pm.options
    class Options(PerObject.Options):
        replays: int = pm.option(16, "Past steps refitted each step.", at_least=0, at_most=1000)
        step_size: float = pm.option(
            0.5, "The share of the error that a refit removes.", above=0, at_most=1
        )

    options: Options
    remembers = ("hazard", "means", "tape", "past", "steps", "filled", "scale")

    def setup(self) -> None:
        super().setup()
        self.means = self.table(0.0)
        self.tape = np.zeros(_TAPE, np.int32)  # a ring of past scenes' cells
        self.past = np.zeros((_TAPE // 8, 4))  # a ring of their start, rows, action and reward
        self.steps = self.filled = 0
        self.scale = 0.0

    def check(self) -> None:
        super().check()
        self.require(
            all(type(n) is int and 0 <= n < 2**53 for n in (self.steps, self.filled)), "steps"
        )
        self.require(((self.tape >= 0) & (self.tape < len(self.means))).all(), "tape")
        start_rows_action = self.past[:, :3]
        most = self.filled, _TAPE, self.schema.action_count - 1
        self.require(((start_rows_action >= 0) & (start_rows_action <= most)).all(), "past")

    def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
        self.scale = max(self.scale, abs(step.reward))
        self.tape.put(np.arange(len(cells)) + self.filled % _TAPE, cells, mode="wrap")
        self.past[self.steps % len(self.past)] = self.filled, len(cells), step.action, step.reward
        self.filled += len(cells)
        chosen = self.rng.integers(
            min(self.steps + 1, len(self.past)), size=self.options.replays + 1
        )
        chosen[-1] = self.steps % len(self.past)
        self.steps += 1
        floor = 1e-3 * self.scale or 1.0
        _refit(self.means, self.tape, self.filled, self.past[chosen], floor, self.options.step_size)
        earned: pm.Array = self.means[cells, int(step.action)]
        earned[-1] += step.reward - earned.sum()
        return earned


@jit.entry
def _refit(
    means: jit.Floats2,
    tape: jit.Indices,
    filled: int,
    steps: jit.Floats2,
    floor: float,
    step_size: float,
) -> None:
    for start, rows, action, reward in steps:
        if start < filled - len(tape):
            continue
        cells, column = tape[(int(start) + np.arange(int(rows))) % len(tape)], int(action)
        weights, error = np.empty(len(cells)), reward
        for row, cell in enumerate(cells):
            weights[row] = floor + abs(means[cell, column])
            error -= means[cell, column]
        # Objects in one cell move together, which must not make the step overshoot.
        copies = np.sort(cells)
        reach = 0.0
        for row, cell in enumerate(cells):
            same = np.searchsorted(copies, cell, side="right") - np.searchsorted(copies, cell)
            reach += weights[row] * same
        for row, cell in enumerate(cells):
            means[cell, column] += step_size * error * weights[row] / reach
