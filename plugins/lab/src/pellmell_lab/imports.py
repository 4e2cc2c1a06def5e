"""A user's own file or module, named with `--import`. Nothing else runs a user's code."""

import importlib
import importlib.util
import inspect
import os
import shlex
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pellmell as pm

_HOW_TO_OFFER = (
    "\nIf it is your own, offer it from a hook such as pellmell_environments, and add "
    "--import FILE_OR_MODULE."
)


class Import(NamedTuple):
    """A file travels with its source, so that every worker runs the same, with no shared disk."""

    typed: str
    module: str
    folder: str  # where it, and whatever it imports in turn, is looked for
    source: bytes | None

    @classmethod
    def of(cls, given: str | os.PathLike[str]) -> "Import":
        typed, path = os.fspath(given), Path(given).absolute()
        if path.suffix != ".py" and all(word.isidentifier() for word in typed.split(".")):
            return cls(typed, typed, str(Path.cwd()), None)
        if (path / "__init__.py").is_file():
            return cls(typed, path.name, str(path.parent), None)
        if path.suffix != ".py":
            raise pm.PellmellError(f"--import takes a .py file or a module's name, not {typed!r}")
        try:
            return cls(typed, path.stem, str(path.parent), path.read_bytes())
        except OSError as error:
            raise pm.PellmellError(f"cannot import {typed}: {error.strerror}") from None

    def load(self) -> ModuleType:
        if self.folder not in sys.path:
            sys.path.append(self.folder)  # last, so that it hides no installed package
        try:
            return importlib.import_module(self.module) if self.source is None else self._run()
        except (Exception, SystemExit) as error:
            raise pm.PellmellError(f"cannot import {self.typed}: {self._explain(error)}") from None

    def _run(self) -> ModuleType:
        """It goes by the name of its file, as an entry point expects, unless that is taken."""
        path, name = Path(self.folder, f"{self.module}.py"), self.module
        found = (
            importlib.util.find_spec(name) if name.isidentifier() and name not in _files else None
        )
        if found and found.origin and Path(found.origin).resolve() != path.resolve():
            name += "_imported"
        elif found and found.origin and name in sys.modules:  # the program has imported it itself
            return sys.modules[name]
        if _files.get(name) != (path, self.source) or name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec and self.source is not None
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            _files[name] = path, None  # until it has run to its end
            exec(compile(self.source, path, "exec"), vars(module))
            _files[name] = path, self.source
        return sys.modules[name]

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, pm.PellmellError):
            return str(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).stem == self.module]
        return f"{type(error).__name__}: {error}" + (f" (line {own[-1].lineno})" if own else "")


_files: dict[str, tuple[Path, bytes | None]] = {}  # by module, the file that was last run as it


class _Registry(pm.Registry):
    def unknown(self, what: str, name: str, known: list[str]) -> pm.PellmellError:
        hint = _HOW_TO_OFFER if "preset" not in what or what.startswith("component") else ""
        return pm.PellmellError(f"{super().unknown(what, name, known)}{hint}")


def with_imports(imports: Iterable[Import], registry: pm.Registry | None = None) -> pm.Registry:
    """Run each import, and register what its hooks offer, if it has any."""
    registry = registry or _Registry()
    for one in imports:
        module = one.load()
        functions = inspect.getmembers(module, inspect.isroutine)
        if any(
            name.startswith("pellmell_") or hasattr(f, "pellmell_impl") for name, f in functions
        ):
            try:
                registry.add_plugin(module, one.typed)
            except Exception as error:
                raise pm.PellmellError(f"cannot import {one.typed}: {error}") from None
    return registry


def as_options(imports: Sequence[str]) -> str:
    """As they are typed on a command line, each after a space."""
    return "".join(f" --import {shlex.quote(str(typed))}" for typed in imports)
