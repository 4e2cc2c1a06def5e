"""An agent's pairs and attributions, held against a world's truth. The agent never sees it."""

import attrs
import numpy as np

import pellmell as pm


@attrs.define
class Audit:
    """A pair is wrong if it joins two identities. An earner is wronged if, where k objects
    caused a reward, it is not among the k that were given the most."""

    identities: list[int] | None = None  # per object that the agent tracks
    pairs: int = 0
    wrong_pairs: int = 0
    earners: int = 0
    wronged: int = 0

    def begin(self) -> None:
        self.identities = None

    def see(self, trace: pm.Trace, truth: pm.Truth, per_object: bool) -> None:
        successors = trace.step.successor.tolist()
        old, new = self.identities, np.asarray(truth.identities)[trace.after_rows].tolist()
        seen = len(new)
        new += [-1] * (trace.step.after.rows - 1 - seen)
        self.identities = new
        if old is None:
            return
        for identity, row in zip(old, successors, strict=True):
            if row >= seen:
                new[row] = identity  # carried forward unseen
            elif row >= 0:
                self.pairs += 1
                self.wrong_pairs += identity < 0 or identity != new[row]
        if per_object and len(truth.earners) and trace.lessons:
            given = np.abs(trace.lessons.earned()[:-1])
            most = np.argsort(-given, kind="stable")[: len(truth.earners)]
            credited = {old[row] for row in most if given[row] > 0}
            self.earners += len(truth.earners)
            self.wronged += len(set(np.asarray(truth.earners).tolist()) - credited)

    def metrics(self) -> dict[str, float]:
        shares = {
            "wrong_pairs": (self.wrong_pairs, self.pairs),
            "wrong_attribution": (self.wronged, self.earners),
        }
        return {name: wrong / total for name, (wrong, total) in shares.items() if total}
