"""Compiled loops, for plugins that want them. This is a thin layer over Numba's `njit`.

Mark a function that Python calls with `@entry`, and one that only compiled code calls with
`@inner`. An entry's annotations state its arguments' types, so it can be compiled when an agent
is built and never stalls a control loop. A NamedTuple of such types is one too.
"""

import functools
import hashlib
import logging
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import (
    Annotated,
    Any,
    NamedTuple,
    Protocol,
    TypeAlias,
    TypeVar,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class Layout(NamedTuple):
    """The dtype and the number of axes of a C-contiguous array."""

    dtype: DTypeLike
    axes: int


Floats: TypeAlias = Annotated[NDArray[Any], Layout(np.float64, 1)]
"""An entry's array of float64. `Singles`, `Ints`, `Indices` and `Flags` are float32, int64, int32
and bool. A digit at the end, as in `Floats2`, is the number of axes."""
Floats2: TypeAlias = Annotated[NDArray[Any], Layout(np.float64, 2)]
Floats3: TypeAlias = Annotated[NDArray[Any], Layout(np.float64, 3)]
Singles: TypeAlias = Annotated[NDArray[Any], Layout(np.float32, 1)]
Singles2: TypeAlias = Annotated[NDArray[Any], Layout(np.float32, 2)]
Ints: TypeAlias = Annotated[NDArray[Any], Layout(np.int64, 1)]
Ints2: TypeAlias = Annotated[NDArray[Any], Layout(np.int64, 2)]
Indices: TypeAlias = Annotated[NDArray[Any], Layout(np.int32, 1)]
Indices2: TypeAlias = Annotated[NDArray[Any], Layout(np.int32, 2)]
Flags: TypeAlias = Annotated[NDArray[Any], Layout(np.bool_, 1)]
Flags2: TypeAlias = Annotated[NDArray[Any], Layout(np.bool_, 2)]

Plain: TypeAlias = Annotated[T, "plain"]
"""Numba takes a plain tuple in a third of a NamedTuple's time. So an entry that runs at every step
may take `Plain[Record]`, be given `plain(record)`, and start with `record = Record(*record)`."""
plain: "_Unchanged" = cast(Any, tuple)


class _Unchanged(Protocol):
    def __call__(self, record: T, /) -> T: ...


_waiting: list[Any] = []
_compiling = threading.Lock()


def inner(function: F) -> F:
    """Compile a function as part of each entry that calls it. It inherits their `fastmath`."""
    return cast(F, numba.njit(function, error_model="numpy"))


def inline(function: F) -> F:
    """As `inner`, but pasted into its callers, which spares the counting of array references."""
    return cast(F, numba.njit(function, error_model="numpy", inline="always"))


def entry(function: F) -> F:
    """Compile a function for its annotated types. It checks no index, so its caller must."""
    return entry_with()(function)


def entry_with(**options: Any) -> Callable[[F], F]:
    """As `entry`, with options of `numba.njit` such as `fastmath` or `boundscheck`."""

    def decorate(function: F) -> F:
        _waiting.append(compiled := _cached(function, options))
        return compiled

    return decorate


def generic(**options: Any) -> Callable[[F], F]:
    """As `entry_with`, where the types depend on a part's options. Call it once in `setup`."""
    return functools.partial(_cached, options=options)


def _cached(function: F, options: dict[str, Any]) -> F:
    # Numba's cache watches only the function's own file, and names its files after the function.
    # With the whole package's digest in that name, no upgrade meets stale code.
    function.__qualname__ += "_" + _digest(function.__module__.partition(".")[0])
    try:
        return cast(F, numba.njit(function, cache=True, error_model="numpy", **options))
    except RuntimeError:  # no folder is writable
        return cast(F, numba.njit(function, error_model="numpy", **options))


def prepare() -> None:
    """Compile every entry imported so far, or load it from the cache. Building a part calls it."""
    with _compiling:
        while _waiting:
            compiled = _waiting.pop()
            hints = get_type_hints(compiled.py_func, include_extras=True)
            hints.pop("return", None)
            compiled.compile(tuple(numba.typeof(_example(hint)) for hint in hints.values()))
            if compiled.stats.cache_misses:
                _announce()


def _example(hint: Any) -> Any:
    """Some value of an annotated type."""
    if get_origin(hint) is Annotated:
        base, note = get_args(hint)
        return tuple(_example(base)) if note == "plain" else np.zeros((1,) * note.axes, note.dtype)
    if get_origin(hint) is tuple:
        return tuple(map(_example, get_args(hint)))
    if hasattr(hint, "_fields"):
        return hint(*map(_example, get_type_hints(hint, include_extras=True).values()))
    return hint()


@functools.cache
def _announce() -> None:
    logging.getLogger("pellmell").warning(
        "pellmell is compiling its inner loops, which can take a minute. Later runs reuse them."
    )


@functools.cache
def _digest(package: str) -> str:
    folders = getattr(sys.modules.get(package), "__path__", ())
    files = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:8]
