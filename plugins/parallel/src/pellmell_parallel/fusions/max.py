"""The strongest wish wins."""

import pellmell as pm
from pellmell_parallel.fusions.voters import voters


class Max(pm.Fusion):
    """Q(u) = max over objects of q(x, u): Humphrys' "maximise the best happiness"."""

    offers = ("monotone",)

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        values: pm.Array = voters(q).max(axis=0)
        return values
