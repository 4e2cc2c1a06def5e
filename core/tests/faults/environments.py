"""Environments with one fault each."""

import numpy as np

import pellmell as pm
from faults import breaks


class Ring(pm.Environment):
    offers = ("resumable", "truth", "reference")
    remembers = ("x",)

    def setup(self):
        self.schema = pm.Schema([pm.Field("x", 0, 4, "position", True)], actions=2, reward=(0, 1))
        self.x = 0

    def reset(self, seed):
        self.x = seed % 5
        return pm.Scene([[self.x], [0]])

    def step(self, action):
        self.x = (self.x + action) % 5
        return pm.Outcome(pm.Scene([[self.x], [0]]), float(self.x == 0))

    def truth(self):
        return pm.Truth(np.array([7, 8]), np.zeros(0, int))

    def reference(self):
        return int(self.x != 0)


@breaks("fits-schema", "out of bounds")
class Overshoots(Ring):
    def step(self, action):
        return super().step(action)._replace(scene=pm.Scene([[self.x + 1]]))


@breaks("fits-schema", "no pellmell.Outcome")
class PlainTuple(Ring):
    def step(self, action):
        return tuple(super().step(action))


@breaks("reward-in-bounds", "outside [0.0, 1.0]")
class Overpays(Ring):
    def step(self, action):
        return super().step(action)._replace(reward=[1.0, action])


@breaks("replays", "played again")
class StickyAction(Ring):
    previous = 0

    def step(self, action):
        action, self.previous = self.previous, action
        return super().step(action)


@breaks("declares-endings", "it terminated")
class EndsUnannounced(Ring):
    def step(self, action):
        return super().step(action)._replace(terminated=self.x == 0)


@breaks("time-limit-truncates", "terminated after 21 steps")
class TimeKills(Ring):
    offers = ("episodic",)

    def reset(self, seed):
        self.steps = 0
        return super().reset(seed)

    def step(self, action):
        self.steps += 1
        return super().step(action)._replace(terminated=self.steps > 20)


@breaks("resumes-mid-episode", "saved and loaded, it differs")
class LosesItsPlace(Ring):
    remembers = ()


@breaks("tells-the-truth", "share an identity")
class Twins(Ring):
    def truth(self):
        return pm.Truth(np.array([7, 7]), np.zeros(0, int))


@breaks("keeps-its-answers", "hand out a copy")
class OneBuffer(Ring):
    def setup(self):
        super().setup()
        self.buffer = np.zeros((2, 1))

    def step(self, action):
        self.buffer[0] = super().step(action).scene.objects[0]
        return pm.Outcome(pm.Scene(self.buffer), 0.0)


@breaks("seed-matters", "the same episodes")
class IgnoresTheSeed(Ring):
    def reset(self, seed):
        return super().reset(0)


@breaks("actions-matter", "the same episodes")
class IgnoresTheAction(Ring):
    def step(self, action):
        return super().step(1)


@breaks("reference-is-good", "where chance earns")
class AvoidsTheGoal(Ring):
    def reference(self):
        return int(self.x == 0)


@breaks("reference-is-legal", "2 is no legal action")
class BadAdvice(Ring):
    def reference(self):
        return 2
