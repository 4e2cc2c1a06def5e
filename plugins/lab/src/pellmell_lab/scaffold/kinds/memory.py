import numpy as np

import pellmell as pm


class Trail(pm.Memory):
    """Add a moving average of each context field, which shows where it has been of late."""

    @pm.options
    class Options:
        rate: float = pm.option(0.3, "The weight of the latest value.", above=0, at_most=1)

    options: Options
    per_episode = ("average",)

    @property
    def context_fields(self) -> list[pm.Field]:
        # A field that is no integer needs room between its bounds.
        return [pm.Field(f"mean.{f.name}", f.low, f.high + f.integer) for f in self.schema.context]

    def begin(self) -> None:
        self.average: pm.Array = np.zeros(len(self.schema.context))

    def recall(
        self, before: pm.Scene, action: pm.Action | None, after: pm.Scene, successor: pm.Array
    ) -> pm.Recall:
        rate = 1.0 if action is None else self.options.rate
        average = self.average + rate * (after.context - self.average)
        self.average = average.clip(*pm.bounds(self.context_fields))  # against rounding
        return pm.Recall(context=self.average)
