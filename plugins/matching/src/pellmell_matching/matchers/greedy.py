"""Laurent and Piat's matcher: figure 7 and equation 14."""

import numpy as np

import pellmell as pm
from pellmell.jit import Floats, Floats2, Ints, entry

_WIDEST = 2e15  # the range of a field without bounds


class Greedy(pm.Matcher):
    """Take the smaller scene's objects in random order, and give each its nearest free partner.

    distance = sum of |position difference| + K |kind difference|. Ties break at random. There
    is no gate: the smaller scene is always paired whole.
    """

    @pm.options
    class Options:
        kind_distance: float | None = pm.option(
            None,
            "K, the distance between neighbouring kinds. Unset: more than any two positions'.",
            at_least=0,
            examples=(0.0,),
        )

    options: Options
    needs = ("schema:positions",)
    vouches = True

    def setup(self) -> None:
        fields, kind_distance = self.schema.objects, self.options.kind_distance
        if kind_distance is None:
            spans = [min(field.span, _WIDEST) for field in fields if field.role == "position"]
            kind_distance = 1 + sum(spans)
        by_role = {"position": 1.0, "kind": kind_distance}
        self.weights = np.array([by_role.get(field.role, 0.0) for field in fields])

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        old, new = before.objects, after.objects
        return pm.Match(_pair(old, new, self.weights, self.rng.random(2 * len(old))))


@entry
def _pair(old: Floats2, new: Floats2, weights: Floats, draws: Floats) -> Ints:
    """Each turn uses two `draws`: one picks the seeker, and one breaks a tie."""
    forward = len(old) < len(new)
    seekers, partners = (old, new) if forward else (new, old)
    waiting, free = np.arange(len(partners)), np.arange(len(partners))
    tied, successor = np.empty(len(partners), np.int64), np.full(len(old), -1)
    for turn in range(len(seekers)):
        slot = turn + int(draws[2 * turn] * (len(seekers) - turn))
        seeker, waiting[slot] = waiting[slot], waiting[turn]
        least, ties = np.inf, 0
        for slot in range(turn, len(partners)):
            distance = 0.0
            for k in range(len(weights)):
                distance += weights[k] * abs(seekers[seeker, k] - partners[free[slot], k])
            if distance < least:
                least, ties = distance, 0
            if distance == least:
                tied[ties] = slot
                ties += 1
        slot = tied[int(draws[2 * turn + 1] * ties)]
        partner, free[slot] = free[slot], free[turn]
        if forward:
            successor[seeker] = partner
        else:
            successor[partner] = seeker
    return successor
