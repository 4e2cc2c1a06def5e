"""Optimism in the face of uncertainty."""

import pellmell as pm


class Optimistic(pm.Explorer):
    """Take the action with the highest value + bonus * spread."""

    @pm.options
    class Options:
        bonus: float = pm.option(
            2.0, "Spreads added to each value.", at_least=0, at_most=1e6, examples=[0.0]
        )

    options: Options
    needs = ("filter:spread",)

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        spread = belief.filter.spread(choices.view, choices.actions)
        hopes = choices.values + self.options.bonus * spread
        return choices._replace(values=hopes).best(self.rng)
