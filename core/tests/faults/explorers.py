"""Explorers with one fault each."""

import pellmell as pm
from faults import breaks
from pellmell._trivial import Random


@breaks("legal-action", "no legal action")
class CountsFromOne(Random):
    def choose(self, choices, belief, first):
        return super().choose(choices, belief, first) + 1


@breaks("greedy-at-zero", "the best is worth")
class HasAFloor(Random):
    @pm.options
    class Options:
        epsilon: float = pm.option(0.5, "The chance to explore.", at_least=0, at_most=1)

    offers = ("epsilon",)

    def choose(self, choices, belief, first):
        explores = self.rng.random() < max(self.options.epsilon, 0.2)
        return super().choose(choices, belief, first) if explores else choices.best(self.rng)


@breaks("tries-everything", "never gave")
class NeverTheLast(Random):
    def choose(self, choices, belief, first):
        return choices.action(int(self.rng.random() * (len(choices.values) - 1)))


@breaks("legal-action", "is masked")
class PlaceAsAction(Random):
    def choose(self, choices, belief, first):
        return int(choices.values.argmax()) if self.schema.action_count else choices.action(0)


@breaks("prefers-the-better", "its actions are worth")
class PrefersTheWorst(pm.Explorer):
    def choose(self, choices, belief, first):
        return choices.action(choices.values.argmin())


@breaks("exploits-when-frozen", "its actions are worth")
class ExploresOn(Random):
    def exploit(self, choices, belief):
        return self.choose(choices, belief, False)
