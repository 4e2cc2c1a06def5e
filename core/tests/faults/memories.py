"""Memories with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell._trivial import NoMemory


class Lingers(pm.Memory):
    """Keep a vanished object for one more step, and count the episode's steps."""

    per_episode = ("steps",)
    context_fields = (pm.Field("steps", 0, 3),)

    def begin(self):
        self.steps = 0

    def recall(self, before, action, after, successor):
        self.steps += 1
        width, successor = after.objects.shape[1], successor.copy()
        lost = np.flatnonzero((successor < 0) & (before.objects[:, -1] == 0)) if width else []
        successor[lost] = len(after.objects) + np.arange(len(lost))
        return pm.Recall([self.shown()], before.objects[lost, :width], successor=successor)

    def shown(self):
        return 3 - 1 / self.steps


@breaks("recall-fits-fields", "`context` is out of bounds")
class CountsPastItsBound(Lingers):
    def shown(self):
        return self.steps


@breaks("keeps-pairs", "a pair was changed")
class Unpairs(Lingers):
    def recall(self, before, action, after, successor):
        return super().recall(before, action, after, np.full_like(successor, -1))


@breaks("episodes-are-apart", "clear its state in `begin`")
class NeverStartsAfresh(Lingers):
    steps = 0

    def begin(self):
        pass


@breaks("recalls-the-past", "the same additions")
class OnlyThePresent(NoMemory):
    offers, context_fields = (), (pm.Field("count", 0, 1000),)

    def recall(self, before, action, after, successor):
        return pm.Recall([len(after.objects)])


@breaks("recalls-only-the-unseen", "still objects became")
class SeesDouble(Lingers):
    def recall(self, before, action, after, successor):
        return pm.Recall([0], after.objects)
