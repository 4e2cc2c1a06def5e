"""Epsilon-greedy, with random actions that may be held (Dabney, Ostrovski and Barreto, 2021)."""

import pellmell as pm


class Epsilon(pm.Explorer):
    """With chance max(epsilon, decay / (decay + steps)) take a random action, else the best.

    A random action is held for min(Zipf(2), hold) steps, which reaches places that single
    random steps do not.
    """

    @pm.options
    class Options:
        epsilon: float = pm.option(0.1, "The final chance to explore.", at_least=0, at_most=1)
        decay: int = pm.option(
            0, "Steps until the chance has fallen from 1 to a half.", at_least=0, examples=(5,)
        )
        hold: int = pm.option(1, "The longest a random action is held.", at_least=1, examples=(20,))

    options: Options
    remembers = ("steps",)
    per_episode = ("held", "remaining")

    @property
    def offers(self) -> tuple[str, ...]:
        return ("epsilon", "tries-everything") if self.options.epsilon > 0 else ("epsilon",)

    def setup(self) -> None:
        self.steps = 0

    def begin(self) -> None:
        self.held: pm.Action | None = None
        self.remaining = 0

    def check(self) -> None:
        self.require(self.steps >= 0, "steps")
        self.require(0 <= self.remaining < self.options.hold, "remaining")
        if self.remaining:
            pm.Border(self.schema).action(self.held)

    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        options, rng, mask = self.options, self.rng, choices.view.scene.mask
        if (
            self.held is None
            or not self.remaining
            or (mask is not None and not mask[int(self.held)])
        ):
            self.remaining = 0
            chance = max(options.epsilon, options.decay / (options.decay + self.steps or 1))
            if rng.random() >= chance:
                return choices.best(rng)
            self.held = self.schema.random_action(rng, mask)
            self.remaining = min(int(rng.zipf(2)), options.hold) if options.hold > 1 else 1
        self.remaining -= 1
        return self.held

    def learn(self, step: pm.Step) -> None:
        self.steps += 1
