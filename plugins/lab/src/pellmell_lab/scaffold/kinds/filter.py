import numpy as np

import pellmell as pm


class Gradient(pm.Filter):
    """Normalised Q-learning: theta += step_size * error * h / (h' h), for a lesson's features h."""

    @pm.options
    class Options:
        step_size: float = pm.option(0.3, "The share of an error removed.", above=0, at_most=1)

    options: Options
    parameterization: pm.Linear
    offers = ("steady",)
    needs = ("parameterization:linear",)
    remembers = ("mean",)

    def setup(self) -> None:
        self.mean = self.parameterization.prior().copy()

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        action = np.array([step.action])
        now, future = belief.q(step.before, action)[:, 0], belief.q(step.after)
        weights = self.mean.reshape(self.parameterization.feature_count, -1)  # a view of the mean
        basis = self.parameterization.basis(action)[0]
        indices, values = step.before.code
        for lesson, reward in enumerate(lessons.reward):
            old, new = lessons.before == lesson, lessons.after == lesson
            error = reward + self.discount * future[new].sum(axis=0).max() - now[old].sum()
            active, slot = np.unique(indices[old].ravel(), return_inverse=True)
            h = np.outer(np.bincount(slot, values[old].ravel()), basis)
            weights[active] += self.options.step_size * error * h / (np.sum(h * h) or 1)
