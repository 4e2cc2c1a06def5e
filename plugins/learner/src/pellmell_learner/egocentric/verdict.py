"""What the evidence of obedience says about where the agent is."""

from typing import Literal, TypeAlias

import numpy as np

import pellmell as pm
from pellmell_learner.egocentric.frame import NEVER
from pellmell_learner.egocentric.obedience import (
    ALONE,
    COUNT,
    MOST_OBEY,
    PAIRS,
    STEPS,
    SUM,
    Evidence,
)

Viewpoint: TypeAlias = Literal["object", "relative", "scrolling", "none"]

_ENOUGH = 20.0  # a log likelihood ratio, for one kind over all steps
_ENOUGH_A_MOVE = 0.005
_OBEYING = 0.2  # of the best kind's mean obedience
_NEARLY_ALL = 0.85
_USUALLY_SEEN = 0.55  # the share of steps in which an agent is followed
_FAR_AND_AWAY = 3
_RIVAL = 0.7  # of the best kind's obedience: a sprite may have several colours
_UNDERSTUDY = -3.0  # a rival's log odds, so that the view does not flit between an agent's parts
_DEPOSED = 0.4  # the kind that was chosen stays, unless it falls this far behind the best


def _merits(kinds: pm.Array) -> pm.Array:
    """Each clearly obedient kind's obedience per object. Scenery wins by numbers otherwise."""
    objects = (kinds[:, PAIRS] + 1) / (kinds[:, STEPS] + 1)
    return np.where(kinds[:, SUM] >= _ENOUGH, kinds[:, SUM] / objects, 0)


def is_alone(evidence: Evidence) -> bool:
    """Whether the most obedient kind usually has just one object."""
    best = evidence.kinds[_merits(evidence.kinds).argmax()]
    return bool(best[PAIRS] <= ALONE * best[STEPS])


def viewpoint(evidence: Evidence) -> Viewpoint:
    kinds, crowd = evidence.kinds, evidence.crowd
    best = kinds[_merits(kinds).argmax()]
    if best[SUM] < max(_ENOUGH, _ENOUGH_A_MOVE * best[COUNT]):
        return "none"
    # Positions are relative if most objects obey at once, or if nearly every kind of them does.
    pairs, means = kinds[:, PAIRS], kinds[:, SUM] / np.maximum(kinds[:, PAIRS], 1)
    obeying = (means > _OBEYING * best[SUM] / max(best[PAIRS], 1)) & (kinds[:, SUM] > _ENOUGH)
    all_kinds = obeying.sum() > 1 and pairs[obeying].sum() > _NEARLY_ALL * pairs.sum()
    if all_kinds or crowd[SUM] > MOST_OBEY * crowd[COUNT]:
        return "relative"
    return "object" if best[STEPS] > _USUALLY_SEEN * kinds[:, STEPS].max() else "none"


def scrolls(evidence: Evidence) -> bool:
    """Whether the agent's supposed kind mostly obeys far from the agent, as scenery does."""
    near, far = evidence.reach
    return bool(far > _FAR_AND_AWAY * max(near, _ENOUGH)) and not is_alone(evidence)


def selves(evidence: Evidence, chosen: pm.Array, settled: bool) -> pm.Array:
    """Per kind, the log odds that the agent is of it. Those `chosen` before stand if they can."""
    merits = _merits(evidence.kinds)
    shares = merits / merits.max()
    holds = len(chosen) and shares[chosen.argmax()] > (_DEPOSED if settled else _RIVAL)
    if holds and (settled or (shares[chosen > NEVER] >= _DEPOSED).all()):
        return chosen
    return np.where(shares > _RIVAL, _UNDERSTUDY * (shares < 1), NEVER)
