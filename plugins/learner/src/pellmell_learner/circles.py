"""A memory of one episode that keeps a frozen policy from walking in circles.

It is a transient memory, after Silver, Sutton and Müller (2008). For each scene and action met,

    correction = min(0, reward + discount * best corrected value after - value)

and the policy acts on value + correction. A loop that pays what it promised is left alone. One that
does not loses its pull a little more with each round.
"""

import zlib

import numpy as np

import pellmell as pm

SCENES = 1024  # the latest ones that it holds
_SHORTFALL = 0.25  # of what a loop promises beyond the usual reward, the share that is forgiven


def key_of(view: pm.View) -> int:
    """Scenes with the same features count as one, so that a little noise does not hide a loop."""
    if isinstance(view.code, pm.Features):
        return int(np.square(view.code.indices, dtype=np.int64).sum())
    return zlib.crc32(view.scene.objects.tobytes() + view.scene.context.tobytes())


def correction(value: float, reward: float, after: float, usual: float, discount: float) -> float:
    promised = abs((1 - discount) * value - usual)
    return min(0.0, reward + _SHORTFALL * promised + discount * after - value)
