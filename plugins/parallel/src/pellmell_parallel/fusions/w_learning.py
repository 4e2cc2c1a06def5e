"""Negotiated W-learning (Humphrys, 1996)."""

import numpy as np

import pellmell as pm
from pellmell_parallel.fusions.voters import losses


class WLearning(pm.Fusion):
    """Hand the lead to the object that loses most, until none loses more than the leader would.

    The first proposal is the summed best action, where Humphrys draws a leader at random. The
    value of an action is minus the last leader's loss by it.
    """

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        loss = losses(q)
        # Ties go by the losses themselves, never by the order of the rows.
        loss = loss[np.lexsort(loss.T)]
        leader, stake = loss.sum(axis=0), 0.0
        while True:
            objections = loss[:, leader.argmin()]
            if not objections.max() > stake:
                values: pm.Array = -leader
                return values
            leader, stake = loss[objections.argmax()], objections.max()
