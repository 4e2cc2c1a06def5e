import numpy as np

import pellmell as pm


class Cautious(pm.Fusion):
    """Add up the rows, and count losses more than gains."""

    @pm.options
    class Options:
        caution: float = pm.option(2.0, "The weight of a negative value.", at_least=1)

    options: Options
    offers = ("monotone",)

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        values: pm.Array = np.where(q < 0, self.options.caution * q, q).sum(axis=0)
        return values
