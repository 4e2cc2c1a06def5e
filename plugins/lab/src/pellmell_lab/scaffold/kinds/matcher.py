import numpy as np

import pellmell as pm


class Nearest(pm.Matcher):
    """Give each old object in turn the nearest free new object of its kind."""

    @pm.options
    class Options:
        gate: float = pm.option(3.0, "The longest move, in the position fields' units.", above=0)

    options: Options
    offers = ("keeps-kinds", "gated")
    needs = ("schema:positions",)

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        gaps = before.objects[:, None] - after.objects  # (old, new, fields)
        distance = np.linalg.norm(gaps[..., self.schema.columns("position")], axis=2)
        distance[gaps[..., self.schema.columns("kind")].any(axis=2)] = np.inf
        successor = np.full(len(before.objects), -1)
        for old, row in enumerate(distance):
            if row.min(initial=np.inf) <= self.options.gate:
                successor[old] = row.argmin()
                distance[:, successor[old]] = np.inf
        return pm.Match(successor)
