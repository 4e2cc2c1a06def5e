"""Options: frozen attrs classes with help beside each field, built strictly from plain data."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, dataclass_transform, get_args, get_origin

import attrs
import cattrs

from pellmell._errors import PellmellError, suggest
from pellmell._schema import Field, Schema

T = TypeVar("T")

_LIMITS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


class _OutOfRangeError(PellmellError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key} {self.problem}"


def option(default: Any, help: str, *, examples: Sequence[Any] = (), **limits: float) -> Any:
    """Declare an option. Limits are `at_least`, `above`, `at_most` and `below`.

    The conformance kit tries `examples` beside the default.
    """
    tests = [(_LIMITS[word], word.replace("_", " "), limit) for word, limit in limits.items()]

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        for holds, words, limit in tests:
            if _is_number(value) and not holds(value, limit):
                raise _OutOfRangeError(field.name, f"must be {words} {limit:,}, not {value!r}")

    if isinstance(default, dict):
        default = attrs.Factory(default.copy)
    metadata = {"help": help, "examples": tuple(examples), "limits": limits}
    return attrs.field(default=default, validator=check, metadata=metadata)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def options(cls: type[T]) -> type[T]:
    """Make a class of options."""
    return attrs.frozen(cls, kw_only=True)


def _expect(holds: bool, wanted: str, value: object) -> None:
    if not holds:
        raise PellmellError(f"must be {wanted}, not {value!r}")


def _is_number(value: object, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _one_or_several(value: object) -> Any:
    return tuple[int, ...] if isinstance(value, list | tuple) else int | None


def _strict(wanted: str, accepts: Callable[[Any], bool]) -> Callable[[Any, type], Any]:
    def hook(value: Any, kind: type) -> Any:
        _expect(accepts(value), wanted, value)
        return kind(value)

    return hook


def _guarded(wanted: str, types: Any, hook: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def guarded(value: Any, kind: Any) -> Any:
        _expect(isinstance(value, types), wanted, value)
        return hook(value, kind)

    return guarded


def _choice(value: Any, kind: Any) -> Any:
    _expect(value in get_args(kind), f"one of {', '.join(map(repr, get_args(kind)))}", value)
    return value


def _table_hook(kind: Any, converter: Any) -> Callable[[Any, Any], Any]:
    hook = _guarded("a table", Mapping, cattrs.gen.make_dict_structure_fn(kind, converter))
    return lambda value, _: value if isinstance(value, kind) else hook(value, kind)


def _fixed_length(converter: Any) -> Callable[[Any, Any], Any]:
    def hook(value: Any, kind: Any) -> Any:
        _expect(len(value) == len(get_args(kind)), f"a list of {len(get_args(kind))}", value)
        return tuple(map(converter.structure, value, get_args(kind)))

    return hook


def _list_hook(kind: Any, converter: Any) -> Callable[[Any, Any], Any]:
    items = get_args(kind)
    if items[-1] is not Ellipsis and get_origin(kind) is tuple:
        return _guarded("a list", list | tuple, _fixed_length(converter))
    as_list = cattrs.cols.list_structure_factory(list[items[0]], converter)  # type: ignore[valid-type]
    return _guarded("a list", list | tuple, lambda value, _: get_origin(kind)(as_list(value, _)))


def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True)
    register = converter.register_structure_hook
    register(int, _strict("a whole number", lambda v: _is_number(v, Integral) and abs(v) < 2**63))
    register(float, _strict("a finite number", lambda v: _is_number(v) and abs(v) < math.inf))
    register(bool, _strict("true or false", lambda v: isinstance(v, bool)))
    register(str, _strict("text", lambda v: isinstance(v, str)))
    origin: Callable[[Any], Any] = get_origin
    by_test = converter.register_structure_hook_func
    by_test(lambda kind: origin(kind) is Literal, _choice)
    by_test(lambda kind: origin(kind) is dict, _guarded("a table", Mapping, lambda v, _: {**v}))
    by_test(
        lambda kind: kind == attrs.fields(Schema).actions.type,
        lambda v, _: converter.structure(v, tuple[Field, ...] if isinstance(v, list) else int),
    )
    by_test(
        lambda kind: kind == int | tuple[int, ...] | None,
        lambda v, _: converter.structure(v, _one_or_several(v)),
    )
    by_test(
        lambda kind: kind == float | Literal["auto"],
        lambda v, _: v if isinstance(v, str) and v == "auto" else converter.structure(v, float),
    )
    converter.register_structure_hook_factory(attrs.has, _table_hook)
    converter.register_structure_hook_factory(lambda k: origin(k) in (list, tuple), _list_hook)
    return converter


_CONVERTER = _converter()


def _describe(error: BaseException, path: str) -> list[str]:
    """One sentence for each fault inside a cattrs error, each with its key's path."""
    if isinstance(error, BaseExceptionGroup):
        return [line for inner in error.exceptions for line in _describe(inner, _path(inner, path))]
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = attrs.fields_dict(error.cl)
        return [
            f"unknown key {f'{path}.{key}'.lstrip('.')!r}. {suggest(str(key), known)}"
            for key in sorted(error.extra_fields, key=str)
        ]
    if isinstance(error, _OutOfRangeError):
        return [f"{path}.{error}".lstrip(".")]
    problem = "is missing" if isinstance(error, KeyError) else str(error)
    return [f"{path.lstrip('.')}: {problem}"]


def _path(error: BaseException, path: str) -> str:
    for note in getattr(error, "__notes__", ()):
        if isinstance(note, cattrs.AttributeValidationNote):
            return f"{path}.{note.name}"
        if isinstance(note, cattrs.IterableValidationNote):
            return f"{path}[{note.index}]"
    return path


def structure(data: object, cls: type[T], path: str = "") -> T:
    """Build `cls` from plain data. Nothing is coerced, and an unknown key is an error."""
    try:
        return _CONVERTER.structure(data, cls)
    except (cattrs.BaseValidationError, PellmellError) as error:
        raise PellmellError("\n".join(_describe(error, path))) from None


def _is_set(value: object) -> bool:
    return not (value is None or (isinstance(value, float) and math.isinf(value)))


def unstructure(value: Any) -> Any:
    """Plain data for JSON and TOML. A key whose value is None or infinite is left out."""
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {key: unstructure(item) for key, item in value.items() if _is_set(item)}
    if isinstance(value, list | tuple):
        return [unstructure(item) for item in value]
    return value
