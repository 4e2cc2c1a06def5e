"""Attribution of sparse events from a scalar reward."""

import numpy as np

import pellmell as pm
from pellmell_parallel.attributors.per_object import PerObject
from pellmell_parallel.causes import FIRST_ODDS, are_odds, blame

_SAMPLES = 512


class NoisyOr(PerObject):
    """Treat a reward above or below the usual one as an event, and find what causes it.

    Each sub-state and action has odds of causing a gain, and odds of causing a loss. A quiet step
    clears every object present, so a wrong suspect does not last, whatever the reward's sign.
    The event is shared in proportion to the odds. The usual reward, such as a cost per step, and
    anything too near it to be an event go to the scene's own row: nothing is lost.
    """

    @pm.options
    class Options(PerObject.Options):
        threshold: float | None = pm.option(
            None,
            "How far from the usual reward an event is. Unset: about three times the noise.",
            at_least=0,
            examples=(0.5,),
        )

    options: Options
    remembers = ("hazard", "gains", "losses", "samples", "steps", "usual", "margin")

    def setup(self) -> None:
        super().setup()
        self.gains, self.losses = self.table(FIRST_ODDS), self.table(FIRST_ODDS)
        self.samples, self.steps = np.zeros(_SAMPLES), 0
        self.usual = self.margin = 0.0

    def check(self) -> None:
        super().check()
        self.require(are_odds(self.gains) and are_odds(self.losses), "gains or losses")
        self.require(type(self.steps) is int and self.steps >= 0, "steps")
        self.require(self.margin >= 0, "margin")

    def split(self, step: pm.Step, cells: pm.Array, belief: pm.Belief) -> pm.Array:
        self._watch(step.reward)
        excess = step.reward - self.usual
        margin = self.margin if self.options.threshold is None else self.options.threshold
        shares = blame(self.gains, cells, int(step.action), excess > margin)
        shares += blame(self.losses, cells, int(step.action), excess < -margin)
        earned = excess * shares
        earned[-1] += self.usual if abs(excess) > margin else step.reward
        return earned

    def _watch(self, reward: float) -> None:
        """Keep a uniform sample of all rewards, and read the quietest quarter of it."""
        slot = self.steps if self.steps < _SAMPLES else int(self.rng.random() * (self.steps + 1))
        self.steps += 1
        if slot < _SAMPLES:
            self.samples[slot] = reward
        if self.steps % (8 if self.steps < 64 else 64) == 0:
            samples = self.samples[: self.steps]
            quiet = samples[np.argsort(np.abs(samples), kind="stable")[: len(samples) // 4]]
            self.usual = float(np.sort(quiet)[len(quiet) // 2])
            # For normal noise, the median gap in that quarter is 0.16 standard deviations.
            self.margin = float(20 * np.median(np.abs(quiet - self.usual)) + 1e-6 * abs(self.usual))
