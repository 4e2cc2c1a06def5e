"""Thompson sampling."""

import numpy as np

import pellmell as pm
from pellmell_bayes.parameterizations.fourier import Fourier


class Thompson(pm.Explorer):
    """Draw parameters from the filter's belief, and act for a while as if they were true.

    Holding one draw makes the exploration deep: a plan is followed long enough to pay off.
    """

    @pm.options
    class Options:
        hold: int = pm.option(100, "Steps that one draw lasts.", at_least=1, examples=[1])
        warmup: int = pm.option(100, "Uniformly random steps at first.", at_least=0, examples=[0])
        epsilon: float = pm.option(
            0.0, "The chance of a random action later on.", at_least=0, at_most=1, examples=[0.2]
        )

    options: Options
    needs = ("filter:spread",)
    remembers = ("draw", "chosen", "revision")

    def setup(self) -> None:
        self.draw: pm.Array = np.zeros(0)
        self.chosen = 0
        self.revision = 0  # of the features that the draw is for

    def check(self) -> None:
        self.require(self.chosen >= 0, "chosen")
        drawn = self.chosen > self.options.warmup
        self.require(len(self.draw) == drawn * self.parameterization.size, "draw")

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        since_warmup = self.chosen - self.options.warmup
        self.chosen += 1
        shape, options = self.parameterization, self.options
        revision = shape.revisions if isinstance(shape, Fourier) else 0
        if since_warmup >= 0 and (since_warmup % options.hold == 0 or revision != self.revision):
            self.draw, self.revision = belief.filter.guess(self.rng), revision
        if since_warmup < 0 or (options.epsilon and self.rng.random() < options.epsilon):
            return self.schema.random_action(self.rng, choices.view.scene.mask)
        return belief.choices(choices.view, self.draw).best(self.rng)
