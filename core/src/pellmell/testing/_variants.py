"""Which settings of a component's options the kit tries."""

import random
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin, get_type_hints

import attrs

import pellmell as pm


def variants(options: type, fixed: Mapping[str, Any], mixtures: int) -> list[dict[str, Any]]:
    """The defaults, then each other value alone, then some mixtures: simplest first."""
    hints = get_type_hints(options)
    others = {
        field.name: values
        for field in attrs.fields(options)
        if field.name not in fixed and (values := _other_values(field, hints.get(field.name)))
    }
    alone = [{name: value} for name, values in others.items() for value in values]
    dice = random.Random(0)
    mixed = [
        {name: dice.choice(values) for name, values in others.items() if dice.random() < 0.5}
        for _ in range(mixtures)
    ]
    distinct = {repr(chosen): chosen for chosen in ({}, *alone, *sorted(mixed, key=len))}
    return [{**chosen, **fixed} for chosen in distinct.values()]


def _other_values(field: "attrs.Attribute[Any]", hint: Any) -> list[Any]:
    values = [*pm.unstructure(field.metadata.get("examples", ())), *_implied(field, hint)]
    return [value for value in values if value != field.default and _allowed(field, value)]


def _implied(field: "attrs.Attribute[Any]", hint: Any) -> Iterator[Any]:
    """The values that an option's type and limits suggest."""
    for kind in (hint, *get_args(hint)) if type(None) in get_args(hint) else (hint,):
        if get_origin(kind) is Literal:
            yield from get_args(kind)
        elif kind is bool:
            yield from (False, True)
        elif kind in (int, float):
            usual = field.default if isinstance(field.default, int | float) else 0
            # A far limit guards memory, and trying it would only be slow.
            limits = field.metadata.get("limits", {}).values()
            yield from (kind(limit) for limit in limits if abs(limit) <= max(1, 2 * abs(usual)))
            if not field.metadata.get("examples"):
                yield kind(usual / 2 or 1)


def _allowed(field: "attrs.Attribute[Any]", value: Any) -> bool:
    limits = field.metadata.get("limits", {})
    if not limits or field.validator is None:
        return True
    try:
        field.validator(None, field, value)
    except pm.PellmellError:
        return False
    return True
