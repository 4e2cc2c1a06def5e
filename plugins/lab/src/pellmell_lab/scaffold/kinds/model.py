import numpy as np

import pellmell as pm


class Drift(pm.Model):
    """Expect each action to shift every object by its mean, and to earn its mean reward."""

    needs = ("schema:discrete-actions", "schema:positions")
    remembers = ("shifts", "rewards")

    def setup(self) -> None:
        self.axes = self.schema.columns("position")
        self.shifts = np.zeros((self.schema.action_count, len(self.axes)))
        self.rewards = np.zeros(self.schema.action_count)

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        action, paired = int(step.action), step.successor >= 0
        self.rewards[action] += 0.1 * (step.reward - self.rewards[action])
        if paired.any():
            old, new = step.before.scene.objects, step.after.scene.objects
            move = (new[step.successor[paired]] - old[paired])[:, self.axes].mean(axis=0)
            self.shifts[action] += 0.1 * (move - self.shifts[action])

    def predict(self, view: pm.View, plans: pm.Array) -> pm.Forecast:
        moved = self.shifts[plans].cumsum(axis=1)  # (plans, steps, axes)
        positions = view.scene.objects[:, self.axes] + moved[:, :, None]
        rewards = np.zeros((*plans.shape, view.rows))
        rewards[..., -1] = self.rewards[plans]  # the last row is the scene's own
        outlook = np.zeros((len(plans), view.rows))
        return pm.Forecast(positions, rewards, np.zeros_like(rewards), outlook)
