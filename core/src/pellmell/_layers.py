"""Reading presets, files and overrides, and folding them into one table."""

import copy
import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pellmell._contracts import KINDS
from pellmell._errors import PellmellError
from pellmell._limits import MAX_EXTENDS_DEPTH, MAX_LAYERS, MAX_SPEC_BYTES
from pellmell._registry import Registry

Table: TypeAlias = dict[str, Any]
Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]  # a preset, a TOML file or a dict


def read_toml(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
        if len(data) > MAX_SPEC_BYTES:
            raise PellmellError(f"{path} is larger than a spec's limit, {MAX_SPEC_BYTES:,} bytes")
        return tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise PellmellError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise PellmellError(f"{path} is not UTF-8 text (byte {error.start}): save it so") from None
    except (ValueError, RecursionError) as error:
        hint = " Put a Windows path in 'single quotes'." if b"\\" in data else ""
        raise PellmellError(f"{path} is not valid TOML: {error}.{hint}") from None


def flatten(sources: Iterable[Source], registry: Registry) -> list[Table]:
    """The layers of some sources, each after those it extends."""
    layers: list[Table] = []
    for source in sources:
        for layer in _expand(source, registry, Path(), ()):
            layers.append(layer)
            if len(layers) > MAX_LAYERS:
                raise PellmellError(f"the spec extends more than {MAX_LAYERS} layers")
    return layers


def _expand(
    source: Source, registry: Registry, folder: Path, trail: tuple[str, ...]
) -> Iterator[Table]:
    label, table, folder = _open(source, registry, folder)
    chain = " -> ".join((*trail, label))
    if label in trail:
        raise PellmellError(f"extends goes round in a cycle: {chain}")
    if len(trail) > MAX_EXTENDS_DEPTH:
        raise PellmellError(f"extends is nested more than {MAX_EXTENDS_DEPTH} deep: {chain}")
    extends = table.get("extends", [])
    parents = [extends] if isinstance(extends, str | os.PathLike) else extends
    if not isinstance(parents, list | tuple) or not all(
        isinstance(parent, str | os.PathLike) for parent in parents
    ):
        raise PellmellError(f"extends in {label} must be a name or a list of them, not {extends!r}")
    for parent in parents:
        yield from _expand(parent, registry, folder, (*trail, label))
    yield {key: value for key, value in table.items() if key != "extends"}


def _open(source: Source, registry: Registry, folder: Path) -> tuple[str, Mapping[str, Any], Path]:
    """A source's label, its table, and the folder that its own `extends` are relative to."""
    if isinstance(source, Mapping):
        return "the spec", source, folder
    if not isinstance(source, str | os.PathLike):
        raise PellmellError(f"a spec is a preset's name, a TOML path or a dict, not {source!r}")
    presets = registry.names("preset")
    if source in presets:
        target = registry.entry("preset", str(source)).target
        if isinstance(target, Mapping):
            return str(source), target, folder
        return str(source), read_toml(Path(target)), Path(target).parent
    path = folder / source
    if not path.suffix and not path.is_file():
        raise registry.unknown("preset or file", str(source), presets)
    return str(path.resolve()), read_toml(path), path.parent


def fold(layers: Iterable[Table]) -> Table:
    """Merge layers, left to right. A stage with a name replaces that stage whole."""
    folded: Table = {}
    for layer in layers:
        for key, value in layer.items():
            if key == "schema" or (key in KINDS and isinstance(value, Mapping) and "name" in value):
                folded.pop(key, None)
        folded = merge(folded, layer)
    return folded


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Table:
    """`base` with `changes` applied, table by table at every depth."""
    merged = dict(base)
    for key, value in changes.items():
        below = merged.get(key)
        if isinstance(value, Mapping):
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value)
        else:
            merged[key] = copy.deepcopy(value)
    return merged


def nest(settings: Mapping[str, Any]) -> Table:
    """{"matcher.gate": 2} as the layer {"matcher": {"gate": 2}}."""
    layer: Table = {}
    for path, value in settings.items():
        for key in reversed(path.split(".")):
            value = {key.strip(): value}
        layer = merge(layer, value)
    return layer
