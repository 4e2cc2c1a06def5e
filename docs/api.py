"""The API page, from the docstrings of every public name."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[1]
MODULES = {  # as a user imports it, and where its `__all__` is
    "pellmell": "pellmell._api",
    "pellmell_lab": "pellmell_lab",
    "pellmell_gym": "pellmell_gym",
    "pellmell_matching": "pellmell_matching",
    "pellmell_vision": "pellmell_vision",
    "pellmell.testing": "pellmell.testing",
    "pellmell.testing.strategies": "pellmell.testing.strategies",
    "pellmell.jit": "pellmell.jit",
}


def _signature(name: str, function: griffe.Function) -> str:
    words, starred = [], False
    for one in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(one.kind.value, "")
        if one.kind.value == "keyword-only" and not starred:
            words.append("*")
        starred |= bool(stars) or one.kind.value == "keyword-only"
        default = "" if stars or one.default is None else f"={one.default}"
        words += [] if one.name in ("self", "cls", "draw") else [stars + one.name + default]
    returns = "" if str(function.returns) == "None" else f" -> {function.returns}"
    return f"{name}({', '.join(words)}){returns}".replace("pm.", "")


def _text(thing: griffe.Object) -> str:
    """Its docstring or, for an attribute, the comment on its line."""
    if thing.docstring:
        return thing.docstring.value
    comment = re.search(r"  # (?!noqa|type:)(.*)", thing.source) if thing.is_attribute else None
    return comment[1] if comment else ""


def _members(cls: griffe.Class) -> Iterator[str]:
    for name, member in cls.members.items():
        if name.startswith("_") or member.is_alias or member.is_class:
            continue
        is_field = member.is_attribute and member.annotation and "__init__" not in cls.members
        if _text(member) or is_field or member.is_function:
            label = _signature(name, member) if member.is_function else name
            yield f"- `{label}`: {' '.join(_text(member).split())}".removesuffix(": ")


def _entry(name: str, thing: griffe.Object) -> list[str]:
    if not (text := _text(thing)):
        raise SystemExit(f"{thing.path} is public, so it needs a docstring")
    if not thing.is_class:
        call = f"`{_signature(name, thing)}`" if thing.is_function else ""
        return [f"### `{name}`", call, text[0].upper() + text[1:].removesuffix(".") + "."]
    bases = ", ".join(f"`{base}`" for base in thing.bases if str(base)[0] != "_").replace("pm.", "")
    heading = f"### `{name}`" + (f" ({bases})" if bases else "")
    call = f"`{_signature(name, thing['__init__'])}`" if "__init__" in thing.members else ""
    return [heading, call, text, "\n".join(_members(thing))]


def blocks() -> list[str]:
    sources = [ROOT / "core/src", *ROOT.glob("plugins/*/src")]
    loader, page = griffe.GriffeLoader(search_paths=sources), []
    for package in dict.fromkeys(name.partition(".")[0] for name in MODULES):
        loader.load(package)
    for title, home in MODULES.items():
        module = loader.modules_collection[home]
        own = [name for name, one in module.members.items() if not one.is_alias and one.docstring]
        page.append(f"## `{title}`")
        for name in sorted(module.exports or [n for n in own if n[0] != "_"], key=str.lower):
            thing = module[name].final_target if module[name].is_alias else module[name]
            page += _entry(name, thing)
    return page
