"""Frames to objects."""

from typing import TYPE_CHECKING, Any

import pellmell as pm

if TYPE_CHECKING:
    from pellmell_vision.sensor import Patches

__all__ = ["Patches"]

PELLMELL_CONTRACT = 1


@pm.hookimpl
def pellmell_sensors() -> pm.Components:
    return {"patches": "pellmell_vision.sensor:Patches"}


def __getattr__(name: str) -> Any:
    """Import on first use, since every run imports this package to find its hooks."""
    if name != "Patches":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pellmell_vision.sensor import Patches

    return Patches
