"""Learn to act from unordered, unlabelled lists of objects."""

import importlib
from typing import TYPE_CHECKING

from pellmell._errors import PellmellError as PellmellError
from pellmell._hooks import Components as Components
from pellmell._hooks import Lazy as Lazy
from pellmell._hooks import Presets as Presets
from pellmell._hooks import hookimpl as hookimpl
from pellmell._hooks import presets_in as presets_in
from pellmell._registry import Registry as Registry

if TYPE_CHECKING:
    from pellmell._api import *  # noqa: F403
else:

    def __getattr__(name):
        """Import the rest on first use, so that finding plugins loads neither NumPy nor Numba."""
        if name == "__all__" or not (name.startswith("_") or name in ("jit", "testing")):
            api = importlib.import_module("pellmell._api")
            globals().update({key: getattr(api, key) for key in ("__all__", *api.__all__)})
        if name not in globals():
            raise AttributeError(f"module 'pellmell' has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")
