"""Fusions with one fault each."""

import numpy as np

from faults import breaks
from pellmell._trivial import Sum
from pellmell.testing._standins import (
    OneAction,
)


@breaks("value-per-action", "it is no")
class WrongAxis(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=1)


@breaks("ignores-row-order", "in the order")
class FirstOfTheTied(Sum):
    def fuse(self, view, actions, q):
        return q[q.max(axis=1).argmax()]


@breaks("additive", "the sum is")
class Mean(Sum):
    def fuse(self, view, actions, q):
        return q.mean(axis=0)


@breaks("monotone", "the value is off by")
class AverseToSpread(Sum):
    def fuse(self, view, actions, q):
        return q.sum(axis=0) - 2 * np.ptp(q, axis=0)


@breaks("explains-its-plans", "the forecast's parts")
class Undiscounted(OneAction):
    def search(self, view):
        plans, _ = super().search(view)
        return plans, self.model.predict(view, plans).rewards.sum(axis=(1, 2))


@breaks("prefers-what-all-prefer", "every row prefers")
class ByMagnitude(Sum):
    def fuse(self, view, actions, q):
        return np.abs(q).sum(axis=0)


@breaks("plans-for-the-better", "less than the best")
class KeepsTheWorst(OneAction):
    def search(self, view):
        plans, values = super().search(view)
        return plans[[values.argmin()]], values[[values.argmin()]]
