"""What the attributors that make a lesson per object share."""

from abc import abstractmethod

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_parallel.causes import FIRST_ODDS, are_odds, blame, clear
from pellmell_parallel.cells import Cells


class PerObject(pm.Attributor):
    """One lesson for each old row. An object that vanished has no future.

    When an episode terminates, a hazard learned for each sub-state and action names the culprit.
    The other objects keep the future they would have had, and the culprit pays for all of it, so
    the lessons still sum to the reward.
    """

    @pm.options
    class Options:
        bins: int = pm.option(
            8,
            "Bins for each continuous field, in the attributor's own tables.",
            at_least=1,
            examples=(2,),
        )

    options: Options
    offers: tuple[str, ...] = ("per-object", "conserves-reward", "covers-objects", "ends-episodes")
    needs = ("schema:discrete-actions", "schema:bounds")

    def setup(self) -> None:
        self.cells = Cells(self.schema, self.options.bins)
        self.hazard = self.table(FIRST_ODDS)

    def check(self) -> None:
        self.require(are_odds(self.hazard), "hazard")

    def table(self, fill: float) -> pm.Array:
        return self.cells.table("the attributor's table", self.schema.action_count, fill)

    @abstractmethod
    def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
        """A new array with the reward of each old row; NaN for a row that gets no lesson."""

    def attribute(self, step: pm.Step, belief: pm.Belief) -> pm.Lessons:
        cells = self.cells.of(step.before.scene)
        earned = self.split(step, cells, belief)
        before, after = np.empty(len(cells), np.int64), np.empty(step.after.rows, np.int64)
        rewards = earned[: _lessons(earned, step.successor, before, after)]
        if not step.terminated:
            clear(self.hazard, cells, int(step.action))
            return pm.Lessons(before, after, rewards)
        guilt = blame(self.hazard, cells, int(step.action), True)
        if len(rewards):
            future, goes_on = np.zeros(len(rewards)), after >= 0
            future[after[goes_on]] = self.discount * belief.q(step.after).max(axis=1)[goes_on]
            guilt = guilt[before >= 0]
            guilt += not guilt.any()  # if the culprit has no lesson, all share the loss
            rewards += future - guilt / guilt.sum() * future.sum()
            after[:] = -1
        return pm.Lessons(before, after, rewards)


@jit.entry
def _lessons(earned: jit.Floats, successor: jit.Ints, before: jit.Ints, after: jit.Ints) -> int:
    """Label the rows, and move each lesson's reward to the front of `earned`. Returns how many."""
    before.fill(-1)
    after.fill(-1)
    count = 0
    for row in range(len(earned)):
        if not np.isnan(earned[row]):
            following = successor[row] if row < len(successor) else len(after) - 1
            if following >= 0:
                after[following] = count
            before[row], earned[count], count = count, earned[row], count + 1
    return count
