import numpy as np

import pellmell as pm


class Catch(pm.Environment):
    """Balls fall a row each step. Move left, stay or move right, and earn 1 for each catch."""

    @pm.options
    class Options:
        width: int = pm.option(7, "Columns, which wrap around.", at_least=1, at_most=99)
        rate: float = pm.option(0.3, "The chance of a new ball each step.", at_least=0, at_most=1)

    options: Options
    offers = ("resumable",)
    remembers = ("balls",)

    def setup(self) -> None:
        # Positions are relative to the catcher, so what one ball teaches holds for all.
        x = pm.Field("x", 0, self.options.width - 1, role="position", integer=True)
        height = pm.Field("height", 1, 5, role="position", integer=True)
        self.schema = pm.Schema([x, height], actions=3, reward=(0, 1))
        self.balls = np.zeros((0, 2))

    def reset(self, seed: int) -> pm.Scene:
        self.rng = np.random.default_rng(seed)
        self.balls = np.zeros((0, 2))
        return pm.Scene(self.balls)

    def step(self, action: pm.Action) -> pm.Outcome:
        x, height = (self.balls[:, 0] + 1 - int(action)) % self.options.width, self.balls[:, 1] - 1
        reward = float(np.sum((x == 0) & (height == 0)))
        self.balls = np.column_stack([x, height])[height > 0]
        if self.rng.random() < self.options.rate:
            self.balls = np.vstack([self.balls, [self.rng.integers(self.options.width), 5]])
        return pm.Outcome(pm.Scene(self.balls), reward)
