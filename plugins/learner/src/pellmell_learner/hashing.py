"""The one hash function of the learner."""

import numpy as np

from pellmell import jit


@jit.inner
def mixed(key: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014), less its last shift."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
