"""Supports with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks


class Taken(pm.Support):
    needs, remembers = ("schema:discrete-actions",), ("taken",)

    def setup(self):
        self.taken = np.ones(self.schema.action_count, bool)

    def study(self, scenes, actions, merits):
        self.taken = np.isin(range(len(self.taken)), actions[merits >= np.median(merits)])

    def allows(self, scene, actions):
        return self.taken[actions]


@breaks("allows-all-at-first", "the flags are not")
class FlagsEveryAction(Taken):
    def allows(self, scene, actions):
        return self.taken


@breaks("keeps-to-the-log", "and a checkpoint")
class ForgetsTheLog(Taken):
    remembers = ()


@breaks("keeps-the-best-of-the-log", "the best episodes take 3")
class CopiesTheWorst(Taken):
    def study(self, scenes, actions, merits):
        super().study(scenes, actions, 1 - merits)
