"""The paper's memory: section 3.4.1."""

import numpy as np

import pellmell as pm
from pellmell_parallel.cells import Cells

_ONES = np.ones((2 * pm.MAX_OBJECTS, 1))


class Table(pm.Linear):
    """Keep one value for each sub-state and action. A sub-state is an object and the context."""

    @pm.options
    class Options:
        bins: int = pm.option(8, "Bins for each continuous field.", at_least=1, examples=(4,))
        initial: float = pm.option(0.0, "Every value at the start.", examples=(0.02,))

    options: Options
    offers = ("rowwise",)
    needs = ("schema:discrete-actions", "schema:bounds")
    reads_motion = False
    vouches = True

    def setup(self) -> None:
        self.cells = Cells(self.schema, self.options.bins)
        self.cells.check("the table", self.schema.action_count)
        self.feature_count = self.cells.count

    def prior(self) -> pm.Array:
        return np.full(self.size, self.options.initial)

    def encode(self, scene: pm.Scene) -> pm.Features:
        cells = self.cells.of(scene)
        ones = _ONES[: len(cells)] if len(cells) <= len(_ONES) else np.ones((len(cells), 1))
        return pm.Features(cells[:, None], ones)

    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        if theta.ndim > 1 or actions is not self.grid:
            return super().values(theta, code, actions)
        return theta.reshape(-1, len(actions)).take(code.indices.ravel(), 0)
