import numpy as np

import pellmell as pm


class Vanished(pm.Attributor):
    """Share the reward among the objects that vanished. If none did, the scene's row gets it."""

    offers = ("per-object", "covers-objects", "conserves-reward", "ends-episodes")

    def attribute(self, step: pm.Step, belief: pm.Belief) -> pm.Lessons:
        before = np.arange(step.before.rows)  # a lesson for each object, then the scene's own
        after = np.full(step.after.rows, -1)
        paired = step.successor >= 0
        if not step.terminated:
            after[step.successor[paired]] = np.flatnonzero(paired)
            after[-1] = before[-1]
        earners = np.append(~paired, paired.all())
        return pm.Lessons(before, after, step.reward * earners / earners.sum())
