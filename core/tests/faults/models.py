"""Models with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks
from pellmell.testing._standins import (
    Inert,
)


class Drifts(Inert):
    """Expect each action to do what it did last."""

    needs = ("schema:discrete-actions", "schema:positions")
    remembers = ("shifts", "pay")

    def setup(self):
        self.axes, count = self.schema.columns("position"), self.schema.action_count
        self.shifts, self.pay = np.zeros((count, len(self.axes))), np.zeros(count)

    def learn(self, step, lessons):
        self.pay[step.action] = step.reward
        for old in np.flatnonzero(step.successor >= 0)[:1]:
            move = step.after.scene.objects[step.successor[old]] - step.before.scene.objects[old]
            self.shifts[step.action] = move[self.axes]

    def predict(self, view, plans):
        positions, rewards, _, outlook, _ = super().predict(view, plans)
        rewards[:] = self.pay[plans][..., None] / view.rows
        moved = self.shifts[plans].cumsum(axis=1)[:, :, None]
        return pm.Forecast(positions + moved, rewards, 0 * rewards, outlook)


@breaks("predicts-moves", "it expects the moves")
class Backwards(Drifts):
    def learn(self, step, lessons):
        super().learn(step, lessons)
        self.shifts[step.action] *= -1


@breaks("predicts-rewards", "it expects [")
class PaysEachRow(Drifts):
    def predict(self, view, plans):
        forecast = super().predict(view, plans)
        return forecast._replace(rewards=forecast.rewards * view.rows)


@breaks("forecast-shapes", "rewards is not")
class ForgetsTheOwnRow(Inert):
    def predict(self, view, plans):
        forecast = super().predict(view, plans)
        return forecast._replace(rewards=forecast.rewards[..., :-1])
