"""A tracker, and the matchers for pellmell: which object became which."""

from typing import TYPE_CHECKING

import pellmell as pm

if TYPE_CHECKING:
    from pellmell_matching.tracking.tracker import Tracker

__all__ = ["Tracker"]

PELLMELL_CONTRACT = 1


def __getattr__(name: str) -> "type[Tracker]":
    """`Tracker` is imported when it is wanted, so that listing the plugins does not load Numba."""
    if name != "Tracker":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pellmell_matching.tracking.tracker import Tracker

    return Tracker


@pm.hookimpl
def pellmell_matchers() -> pm.Components:
    return {
        "greedy": "pellmell_matching.matchers.greedy:Greedy",
        "optimal": "pellmell_matching.matchers.optimal:Optimal",
        "ids": "pellmell_matching.matchers.ids:Ids",
        "motion": "pellmell_matching.matchers.motion:Motion",
    }
