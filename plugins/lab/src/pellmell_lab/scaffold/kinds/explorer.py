import numpy as np

import pellmell as pm


class Softmax(pm.Explorer):
    """Draw an action with a chance in proportion to exp(value / temperature)."""

    @pm.options
    class Options:
        temperature: float = pm.option(0.2, "A share of the values' range.", at_least=0.15)

    options: Options
    offers = ("tries-everything",)

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        shortfall = (choices.values.max() - choices.values) / (np.ptp(choices.values) or 1)
        odds = np.exp(-shortfall / self.options.temperature)
        return choices.action(int(self.rng.choice(len(odds), p=odds / odds.sum())))
