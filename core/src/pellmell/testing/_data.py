"""Comparing and showing the nested records that parts exchange."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

import pellmell as pm

_KEPT_BYTES = 16_384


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
    """A snapshot that changes if any bit of the record does. It keeps small arrays whole."""
    return {
        path: _mark(leaf) if isinstance(leaf, np.ndarray) else leaf for path, leaf in leaves(value)
    }


class _Mark(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    data: bytes | int  # or its checksum


def _mark(array: pm.Array) -> _Mark | str:
    if array.dtype == object:
        return repr(array)
    if array.nbytes <= _KEPT_BYTES:
        return _Mark(array.shape, array.dtype, array.tobytes())
    data = np.ascontiguousarray(array).ravel().view(np.uint8).data
    return _Mark(array.shape, array.dtype, zlib.crc32(data))


def difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    """Where two fingerprints first differ and by how much, or nothing."""
    for path in (*one, *other) if one != other else ():
        ours, theirs = one.get(path), other.get(path)
        if ours != theirs and repr(ours) != repr(theirs):  # NaN is unequal to itself
            return f"{path}{_size(ours, theirs)}"
    return ""


def _size(*pair: Any) -> str:
    ours, theirs = (
        np.frombuffer(one.data, one.dtype).reshape(one.shape)
        if isinstance(one, _Mark) and isinstance(one.data, bytes)
        else np.asarray(None if isinstance(one, _Mark) else one)
        for one in pair
    )
    if ours.shape != theirs.shape:
        return f" (shape {ours.shape} against {theirs.shape})"
    if not {ours.dtype.kind, theirs.dtype.kind} <= set("biuf"):
        return ""
    unequal = ours != theirs
    return f" by {np.abs(ours[unequal].astype(float) - theirs[unequal]).max(initial=0):.3g}"


def show(value: Any) -> str:
    """A short form that reads as Python, without codes, defaults and long arrays."""
    if isinstance(value, pm.View):
        return show(value.scene)
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.size <= 60 else f"<array {value.shape}>"
    if isinstance(value, pm.Scene) and np.size(value.context) == 0:
        return show(pm.Scene(value.objects, None, *value[2:]))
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
