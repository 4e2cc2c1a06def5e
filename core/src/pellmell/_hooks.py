"""The hook specs. Hooks only register: the step loop calls plain methods."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pluggy

if TYPE_CHECKING:
    from pellmell._component import Component

CONTRACT = 1  # the contracts' version, which is raised when a change would break a plugin

hookspec = pluggy.HookspecMarker("pellmell")
hookimpl = pluggy.HookimplMarker("pellmell")  # marks a plugin's hook

Components: TypeAlias = Mapping[str, "type[Component] | str"]
"""By name: a class, or "module:Class" so that it is imported only when a spec names it."""
Presets: TypeAlias = Mapping[str, Path | Mapping[str, Any]]  # by name: a TOML file or a dict
Lazy: TypeAlias = Mapping[str, object]  # as `Components`, for any other kind of object


def presets_in(folder: Path) -> Presets:
    """Each TOML file in a folder, as a preset named after it."""
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


@hookspec
def pellmell_environments() -> Components | None:
    """Environments by name."""


@hookspec
def pellmell_wrappers() -> Components | None:
    """Wrappers of environments by name."""


@hookspec
def pellmell_sensors() -> Components | None:
    """Sensors by name."""


@hookspec
def pellmell_matchers() -> Components | None:
    """Matchers by name."""


@hookspec
def pellmell_memories() -> Components | None:
    """Memories by name."""


@hookspec
def pellmell_attributors() -> Components | None:
    """Attributors by name."""


@hookspec
def pellmell_parameterizations() -> Components | None:
    """Parameterizations by name."""


@hookspec
def pellmell_filters() -> Components | None:
    """Filters by name."""


@hookspec
def pellmell_models() -> Components | None:
    """Models by name."""


@hookspec
def pellmell_fusions() -> Components | None:
    """Fusions by name."""


@hookspec
def pellmell_supports() -> Components | None:
    """Supports by name."""


@hookspec
def pellmell_explorers() -> Components | None:
    """Explorers by name."""


@hookspec
def pellmell_presets() -> Presets | None:
    """Presets by name, each a TOML file or the same as a dict."""


@hookspec
def pellmell_commands() -> Lazy | None:
    """Commands of the `pellmell` program by name, each a `pellmell_lab.Command`."""


@hookspec
def pellmell_observers() -> Lazy | None:
    """Observers of runs by name, each a subclass of `pellmell_lab.Observer`."""
