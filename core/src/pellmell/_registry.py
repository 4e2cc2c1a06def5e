"""Finding plugins, and the components and presets they offer."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import attrs
import pluggy

from pellmell import _hooks
from pellmell._errors import PellmellError, suggest
from pellmell._hooks import CONTRACT

if TYPE_CHECKING:
    from pellmell._component import Component

_HOOKS = {  # each hook, and the kind of thing that it offers
    name: name.removeprefix("pellmell_").replace("ies", "y").removesuffix("s")
    for name in vars(_hooks)
    if name.startswith("pellmell_")
}
LOCAL = "this program"


class Entry(NamedTuple):
    """Something a package offers. `kind` is a kind of component, "preset", "command" or so."""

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
        self._manager = pluggy.PluginManager("pellmell")
        self._manager.add_hookspecs(_hooks)
        # pluggy's own loader stops at the first broken plugin and hides a duplicate name.
        points = entry_points(group="pellmell") if discover else ()
        for point in sorted(points, key=lambda point: (point.name, point.value)):
            package = point.dist.name if point.dist else point.name
            self.versions[package] = point.dist.version if point.dist else "unknown"
            try:
                self.add_plugin(point.load(), package)
            except (Exception, SystemExit) as error:
                self.broken[package] = _explain(error)

    def add(self, name: str, component: "type[Component]") -> Self:
        """Register a component that has no package, such as one from a notebook."""
        kind = _checked(component, getattr(component, "kind", "component")).kind
        self.entries = [entry for entry in self.entries if entry[:3] != (kind, name, LOCAL)]
        self.entries.append(Entry(kind, name, LOCAL, component))
        return self

    def add_plugin(self, plugin: object, package: str) -> Self:
        """Register everything that a module's hooks offer, or nothing if one of them fails."""
        _check_hooks(plugin)
        if self._manager.get_name(plugin) is None:
            self._manager.register(plugin, name := f"{package} {id(plugin)}")
            self.entries += self._offered_by(name, package)
        return self

    def _offered_by(self, plugin_name: str, package: str) -> list[Entry]:
        """Each plugin is asked alone, so that a fault or a name has a known owner."""
        found: list[Entry] = []
        for hook, kind in _HOOKS.items():
            implementations = getattr(self._manager.hook, hook).get_hookimpls()
            for offered in (
                one.function() for one in implementations if one.plugin_name == plugin_name
            ):
                offered = {} if offered is None else offered
                if not (isinstance(offered, Mapping) and all(isinstance(k, str) for k in offered)):
                    raise PellmellError(f"{hook} must return a dict by name, not {offered!r}")
                found += [Entry(kind, name, package, target) for name, target in offered.items()]
        return found

    @staticmethod
    def plural(kind: str) -> str:
        """A kind as its hook spells it."""
        return next(hook for hook in _HOOKS if _HOOKS[hook] == kind).removeprefix("pellmell_")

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

    def load(self, kind: str, name: str) -> Any:
        """The object behind a name, imported now if its plugin gave a path."""
        entry = self.entry(kind, name)
        with _blaming(entry):
            lazy = isinstance(entry.target, str)
            return pkgutil.resolve_name(entry.target) if lazy else entry.target

    def component(self, kind: str, name: str) -> "type[Component]":
        """As `load`, for a class that must keep the contract of its kind."""
        cls = self.load(kind, name)
        with _blaming(self.entry(kind, name)):
            return _checked(cls, kind)


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise PellmellError(
            f"{entry.kind} {entry.name!r} from {entry.package} is broken: {_explain(error)}"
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


def _checked(cls: Any, kind: str) -> "type[Component]":
    from pellmell._contracts import KINDS, Wrapper  # late, since they import NumPy

    bases: dict[str, Any] = {**KINDS, "wrapper": Wrapper}
    if bases.get(kind) not in getattr(cls, "__mro__", ()):
        base = f"pellmell.{kind.title()}" if kind in bases else "a base such as pellmell.Matcher"
        raise PellmellError(f"{cls!r} must be a subclass of {base}")
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise PellmellError(f"{cls.__name__} must define {', '.join(missing)}")
    if not attrs.has(cls.Options):
        raise PellmellError(f"put @pellmell.options above {cls.__name__}.Options")
    for declaration in ("offers", "needs", "remembers", "per_episode"):
        if isinstance(text := getattr(cls, declaration), str):
            raise PellmellError(f"{cls.__name__}.{declaration} lacks a comma: write ({text!r},)")
    return cast("type[Component]", cls)
