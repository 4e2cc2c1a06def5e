from collections.abc import Sequence

import numpy as np

import pellmell as pm


class Logged(pm.Support):
    """Allow the actions that the log takes anywhere, until the agent has learned for a while."""

    @pm.options
    class Options:
        steps: int = pm.option(1_000, "Online steps before all are allowed.", at_least=0)

    options: Options
    needs = ("schema:discrete-actions",)
    remembers = ("taken", "left")

    def setup(self) -> None:
        self.taken: pm.Array = np.ones(self.schema.action_count, bool)
        self.left = -1  # it has not been released

    def study(self, scenes: Sequence[pm.Scene], actions: pm.Array, merits: pm.Array) -> None:
        self.taken = np.bincount(actions, minlength=len(self.taken)) > 0

    def allows(self, scene: pm.Scene, actions: pm.Array) -> pm.Array:
        allowed: pm.Array = self.taken[actions] | (self.left == 0)
        return allowed

    def release(self, steps: int) -> None:
        self.left = self.options.steps

    def learn(self, step: pm.Step) -> None:
        self.left -= self.left > 0
