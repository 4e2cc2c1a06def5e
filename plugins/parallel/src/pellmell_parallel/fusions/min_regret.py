"""Nobody loses much."""

import pellmell as pm
from pellmell_parallel.fusions.voters import losses


class MinRegret(pm.Fusion):
    """Q(u) = -max over objects of their loss by u: Humphrys' "minimise the worst unhappiness"."""

    def fuse(self, view: pm.View, actions: pm.Array, q: pm.Array) -> pm.Array:
        values: pm.Array = -losses(q).max(axis=0)
        return values
