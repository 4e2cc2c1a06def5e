"""Users' own files: linking detections into tracks, and learning from logs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pellmell_lab.data.fitting import fit
    from pellmell_lab.data.log_reader import read_log
    from pellmell_lab.data.matching import match

__all__ = ["fit", "match", "read_log"]
_HOMES = {"fit": "fitting", "match": "matching", "read_log": "log_reader"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a run which only writes a log loads no reader."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
