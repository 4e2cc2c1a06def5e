"""Finding plugins, and the components and presets they offer."""

import inspect
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any, NamedTuple, Self

import attrs
import pluggy

from pellmell import _hooks
from pellmell._component import Component
from pellmell._contracts import CONTRACT, KINDS
from pellmell._errors import PellmellError, suggest

_HOOKS = {f"pellmell_{kind}s": kind for kind in (*KINDS, "preset")}
LOCAL = "this program"


class Entry(NamedTuple):
    """Something a package offers. `kind` is a kind of component, or "preset"."""

    kind: str
    name: str
    package: str
    target: Any


class Registry:
    """The installed components and presets. A broken plugin is recorded and spoils no other."""

    def __init__(self, *, discover: bool = True) -> None:
        self.entries: list[Entry] = []
        self.broken: dict[str, str] = {}  # package: what is wrong
        self.versions: dict[str, str] = {}
        # pluggy's own loader stops at the first broken plugin and hides a duplicate name.
        points = entry_points(group="pellmell") if discover else ()
        for point in sorted(points, key=lambda point: (point.name, point.value)):
            package = point.dist.name if point.dist else point.name
            self.versions[package] = point.dist.version if point.dist else "unknown"
            try:
                self.add_plugin(point.load(), package)
            except (Exception, SystemExit) as error:
                self.broken[package] = _explain(error)

    def add(self, name: str, component: type[Component]) -> Self:
        """Register a component that has no package, such as one from a notebook."""
        kind = _checked(component, getattr(component, "kind", "component")).kind
        self.entries = [entry for entry in self.entries if entry[:3] != (kind, name, LOCAL)]
        self.entries.append(Entry(kind, name, LOCAL, component))
        return self

    def add_plugin(self, plugin: object, package: str) -> Self:
        """Register everything that a module's hooks offer, or nothing if one of them fails."""
        _check_hooks(plugin)
        manager = pluggy.PluginManager("pellmell")
        manager.add_hookspecs(_hooks)
        manager.register(plugin)
        manager.check_pending()
        found: list[Entry] = []
        for hook, kind in _HOOKS.items():
            for offered in getattr(manager.hook, hook)():
                if not (isinstance(offered, Mapping) and all(isinstance(k, str) for k in offered)):
                    raise PellmellError(f"{hook} must return a dict by name, not {offered!r}")
                found += [Entry(kind, name, package, target) for name, target in offered.items()]
        known = [entry._replace(package=package) for entry in self.entries]
        self.entries += [entry for entry in found if entry not in known]
        return self

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry in self.entries if entry.kind == kind})

    def entry(self, kind: str, name: str) -> Entry:
        found = [entry for entry in self.entries if entry[:2] == (kind, name)]
        if len(found) > 1:
            packages = " and ".join(sorted(entry.package for entry in found))
            raise PellmellError(f"{kind} {name!r} is offered by both {packages}: remove one")
        if not found:
            raise self.unknown(kind, name, self.names(kind))
        return found[0]

    def unknown(self, what: str, name: str, known: list[str]) -> PellmellError:
        """The error for a name that nothing offers. A broken plugin may be the cause."""
        broken = [f"\nThe plugin {plugin} is broken: {why}" for plugin, why in self.broken.items()]
        return PellmellError(
            f"no {what} named {name!r} is installed. {suggest(name, known)}{''.join(broken)}"
        )

    def component(self, kind: str, name: str) -> type[Component]:
        """The class behind a name, imported now if its plugin gave a path."""
        entry = self.entry(kind, name)
        try:
            lazy = isinstance(entry.target, str)
            return _checked(pkgutil.resolve_name(entry.target) if lazy else entry.target, kind)
        except (Exception, SystemExit) as error:
            raise PellmellError(
                f"{kind} {name!r} from {entry.package} is broken: {_explain(error)}"
            ) from error


def _explain(error: BaseException) -> str:
    return str(error) if isinstance(error, PellmellError) else f"{type(error).__name__}: {error}"


def _check_hooks(plugin: object) -> None:
    written_for = getattr(plugin, "PELLMELL_CONTRACT", 1)
    if written_for != CONTRACT:
        raise PellmellError(
            f"it was written for version {written_for} of the contracts and this pellmell has "
            f"version {CONTRACT}. Upgrade the older of the two, or port the plugin and set "
            f"PELLMELL_CONTRACT = {CONTRACT}."
        )
    functions = dict(inspect.getmembers(plugin, inspect.isroutine))
    decorated = [name for name, hook in functions.items() if hasattr(hook, "pellmell_impl")]
    for name in functions:
        if (name in decorated or name.startswith("pellmell_")) and name not in _HOOKS:
            raise PellmellError(f"{name} is not a hook. {suggest(name, _HOOKS)}")
        if name in _HOOKS and name not in decorated:
            raise PellmellError(f"{name} is not decorated: put @pellmell.hookimpl above it")
    if not decorated:
        raise PellmellError("its entry point has no function marked with @pellmell.hookimpl")


def _checked(cls: Any, kind: str) -> type[Component]:
    if not (inspect.isclass(cls) and kind in KINDS and issubclass(cls, KINDS[kind])):
        base = f"pellmell.{kind.title()}" if kind in KINDS else "a base such as pellmell.Matcher"
        raise PellmellError(f"{cls!r} must be a subclass of {base}")
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise PellmellError(f"{cls.__name__} must define {', '.join(missing)}")
    if not attrs.has(cls.Options):
        raise PellmellError(f"put @pellmell.options above {cls.__name__}.Options")
    for declaration in ("offers", "needs", "remembers"):
        if isinstance(text := getattr(cls, declaration), str):
            raise PellmellError(f"{cls.__name__}.{declaration} lacks a comma: write ({text!r},)")
    return cls
