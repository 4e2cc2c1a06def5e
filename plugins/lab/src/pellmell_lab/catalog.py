"""Descriptions of the installed components and presets."""

import inspect
import json
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import attrs

import pellmell as pm


class Option(NamedTuple):
    name: str
    default: str
    help: str


def summary(entry: pm.Entry, registry: pm.Registry) -> str:
    """The first line of a component's docstring, or of a preset's opening comment."""
    try:
        if entry.kind != "preset":
            return description(registry.component(entry.kind, entry.name)).partition("\n")[0]
        target = registry.entry("preset", entry.name).target
        text = "" if isinstance(target, Mapping) else Path(target).read_text("utf-8-sig")
    except (pm.PellmellError, OSError, UnicodeError) as error:
        return f"BROKEN: {error}"
    return text.partition("\n")[0].lstrip("# ") if text.startswith("#") else ""


def description(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "")


def options_of(cls: type, prefix: str = "") -> Iterator[Option]:
    """The options of an options class, and of any that it holds."""
    hints = get_type_hints(cls)
    for field in attrs.fields(cls):
        hint, default = hints.get(field.name), field.default
        if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
            default = default.factory()
        limits = field.metadata.get("limits", {}).items()
        notes = [f"{word.replace('_', ' ')} {limit:,}" for word, limit in limits]
        if get_origin(hint) is Literal:
            notes = [" | ".join(map(str, get_args(hint)))]
        text = field.metadata.get("help", "") + (f" ({', '.join(notes)})" if notes else "")
        yield Option(prefix + field.name, _shown(default), text)
        for inner in get_args(hint):
            if attrs.has(inner):
                yield from options_of(inner, f"{prefix}{field.name}[].")


def _shown(default: Any) -> str:
    return "unset" if default is None else json.dumps(pm.unstructure(default), default=str)


def component_text(entry: pm.Entry, registry: pm.Registry) -> str:
    cls = registry.component(entry.kind, entry.name)
    lines = [f"{entry.kind} {entry.name}, from {entry.package}", "", description(cls), ""]
    for name, default, text in options_of(cls.Options):
        lines += [f"  {name} = {default}", textwrap.indent(textwrap.fill(text, 90), " " * 6)]
    return "\n".join(lines).rstrip()
