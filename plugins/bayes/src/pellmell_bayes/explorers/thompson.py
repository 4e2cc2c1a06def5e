"""Thompson sampling."""

import numpy as np

import pellmell as pm


class Thompson(pm.Explorer):
    """Draw parameters from the filter's belief, and act for a while as if they were true.

    Holding one draw makes the exploration deep: a plan is followed long enough to pay off.
    """

    @pm.options
    class Options:
        hold: int = pm.option(100, "Steps that one draw lasts.", at_least=1, examples=[1])
        warmup: int = pm.option(100, "Uniformly random steps at first.", at_least=0, examples=[0])

    options: Options
    needs = ("filter:spread",)
    remembers = ("draw", "chosen")

    def setup(self) -> None:
        self.draw: pm.Array = np.zeros(0)
        self.chosen = 0

    def check(self) -> None:
        self.require(self.chosen >= 0, "chosen")
        drawn = self.chosen > self.options.warmup
        self.require(len(self.draw) == drawn * self.parameterization.size, "draw")

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        since_warmup = self.chosen - self.options.warmup
        self.chosen += 1
        if since_warmup < 0:
            return self.schema.random_action(self.rng, choices.view.scene.mask)
        if since_warmup % self.options.hold == 0:
            self.draw = belief.filter.sample(self.rng)
        return belief.choices(choices.view, self.draw).best(self.rng)
