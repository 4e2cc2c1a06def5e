import numpy as np

import pellmell as pm


class Grid(pm.Linear):
    """One weight for each action and each cell of a grid over an object and the context."""

    @pm.options
    class Options:
        bins: int = pm.option(20, "The most bins along one field.", at_least=1)
        cells: int = pm.option(8191, "Cells beyond this many share weights.", at_least=2)

    options: Options
    offers = ("rowwise",)
    needs = ("schema:discrete-actions", "schema:bounds")
    reads_motion = False

    def setup(self) -> None:
        self.low, high = pm.bounds((*self.schema.objects, *self.schema.context))
        self.span = np.where(high > self.low, high - self.low, 1)
        self.observed = self.schema.columns(*pm.OBSERVED)  # not the columns that a matcher adds
        self.feature_count = self.options.cells

    def encode(self, scene: pm.Scene) -> pm.Features:
        count, width = scene.objects.shape
        rows = np.tile(np.append(self.low[:width], scene.context), (count + 1, 1))
        rows[:count, self.observed] = scene.objects[:, self.observed]
        bins = np.rint((rows - self.low) / self.span * (self.options.bins - 1)).astype(np.int64)
        cell = (np.arange(count + 1) == count).astype(np.int64)  # sets the scene's own row apart
        for column in bins.T:
            cell = (cell * self.options.bins + column) % self.feature_count
        return pm.Features(cell[:, None].astype(np.int32), np.ones((count + 1, 1)))
