"""Comparing and showing the nested records that parts exchange."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

import pellmell as pm


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays and plain values inside a record, each with its path. Others are opaque."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, np.generic):
        yield path, value.item()
    elif isinstance(value, np.ndarray | int | float | str):
        yield path, value


def fingerprint(value: Any) -> dict[str, Any]:
    """A snapshot that changes if any bit of the record does."""
    return {
        path: (leaf.shape, zlib.crc32(np.ascontiguousarray(leaf).ravel().view(np.uint8).data))
        if isinstance(leaf, np.ndarray) and leaf.dtype != object
        else repr(leaf)
        for path, leaf in leaves(value)
    }


def difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    """The first path at which two fingerprints differ, or nothing."""
    return next((path for path in (*one, *other) if one.get(path) != other.get(path)), "")


def close(one: Any, other: Any, tolerance: float = 1e-8) -> bool:
    """Whether two arrays have one shape and differ by rounding at most."""
    if np.shape(one) != np.shape(other):
        return False
    scale = np.abs(other).max(initial=1)
    return bool(np.allclose(one, other, rtol=0, atol=tolerance * scale))


def show(value: Any) -> str:
    """A short form that reads as Python, without codes, defaults and long arrays."""
    if isinstance(value, pm.View):
        return show(value.scene)
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.size <= 60 else f"<array {value.shape}>"
    if isinstance(value, pm.Scene) and np.size(value.context) == 0:
        return f"Scene({show(value.objects)})"
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        items = dict(zip(value._fields, value, strict=True))
        return _record(value, items, getattr(value, "_field_defaults", {}))
    if attrs.has(type(value)):
        defaults = {field.name: field.default for field in attrs.fields(type(value))}
        return _record(value, attrs.asdict(value, recurse=False), defaults)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    return f"<{type(value).__name__}>" if " at 0x" in repr(value) else repr(value)


def _record(value: Any, items: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    shown = [
        f"{name}={show(item)}"
        for name, item in items.items()
        if name not in defaults or show(item) != show(defaults[name])
    ]
    return f"{type(value).__name__}({', '.join(shown)})"
