"""Turns plain data into checked, frozen dataclasses.

`params.yaml`, the keywords of `rnad_core.train` and stored manifests all pass through `parse`, so
they accept the same spellings and fail with the same words.
"""

import dataclasses
import math
import re
import reprlib
import types
import typing
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeVar

from rnad_core.errors import Blame, RnadError, suggest

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Range:
    """Bounds on a number. Infinity passes only where `high` is itself infinite."""

    low: float
    high: float = 3e38
    above: bool = False
    below: bool = False

    def admits(self, number: float) -> bool:
        on_open_end = (self.above and number == self.low) or (self.below and number == self.high)
        return self.low <= number <= self.high and not on_open_end

    def __str__(self) -> str:
        low = f"{'above' if self.above else 'at least'} {self.low:,}"
        if self.high >= Range.high:
            return low if math.isinf(self.high) else f"finite and {low}"
        return f"{low} and {'below' if self.below else 'at most'} {self.high:,}"


@dataclasses.dataclass(frozen=True, eq=False)
class OneOf:
    """A mapping whose `tag` key picks, from `kinds`, the dataclass that reads it."""

    tag: str
    kinds: Mapping[str, type]


Count = Annotated[int, Range(1, 1_000_000_000)]
Whole = Annotated[int, Range(0, 1_000_000_000)]
Seed = Annotated[int, Range(0, 2**32 - 1)]
Share = Annotated[float, Range(0, 1)]
Rate = Annotated[float, Range(0, 1, above=True)]
Amount = Annotated[float, Range(0)]
Bound = Annotated[float, Range(0, math.inf, above=True)]


def parse(kind: type[T], given: object, key: str = "") -> T:
    """Reads `given` as a `kind`. Errors name the dotted path of the culprit, starting at `key`."""
    return typing.cast(T, parse_value(kind, given, key))


def parse_field(kind: type, given: Mapping[str, Any], name: str, key: str = "") -> Any:
    """Reads one field of a dataclass ahead of the others, whose defaults may depend on it."""
    if name not in given:
        raise _mistake(_join(key, name), "this key is missing; add it")
    return parse_value(
        typing.get_type_hints(kind, include_extras=True)[name], given[name], _join(key, name)
    )


def parse_choice(given: object, choices: typing.Iterable[str], key: str = "") -> str:
    """The choice that `given` spells, in any letter case."""
    options = list(choices)
    if isinstance(given, str) and given.strip().lower() in options:
        return given.strip().lower()
    shown = reprlib.repr(given)
    raise _mistake(key, f"{shown} is not known; {suggest(shown.strip(chr(39)), options)}")


def lower_keys(given: object, key: str = "") -> dict[str, Any]:
    """A mapping with its keys in lower case. A key left blank in YAML reads as no keys."""
    lowered: dict[str, Any] = {}
    for name, value in _mapping(given, key).items():
        spelled = str(name).strip().lower()
        if spelled in lowered:
            raise _mistake(_join(key, spelled), "this key is given twice; remove one")
        lowered[spelled] = value
    return lowered


def keys_of(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def require_known_keys(kind: Any, given: Mapping[str, Any], key: str = "") -> None:
    """Refuses a key that is no field of the dataclass `kind`."""
    known = keys_of(kind)
    for name, value in given.items():
        if name.isdigit() and value is None:
            raise _mistake(key, f"a comma splits a number before '{name}'; use a decimal point")
        if name not in known:
            raise _mistake(_join(key, name), f"unknown key; {suggest(name, known)}")


def plain(settings: Any) -> Any:
    """The JSON-safe data that `parse` reads back into `settings`."""
    if dataclasses.is_dataclass(settings):
        return {f.name: plain(getattr(settings, f.name)) for f in dataclasses.fields(settings)}
    if isinstance(settings, Mapping):
        return {name: plain(value) for name, value in settings.items()}
    if isinstance(settings, tuple | list):
        return [plain(value) for value in settings]
    return str(settings) if isinstance(settings, float) and math.isinf(settings) else settings


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The same values, under dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        is_group = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return flat


def parse_value(kind: Any, given: object, key: str) -> Any:
    """`parse`, for a `kind` that is an annotation and no class, such as `Seed`."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return _constrained(arguments[0], arguments[1], given, key)
    if origin in (types.UnionType, typing.Union):
        return None if given is None else parse_value(arguments[0], given, key)
    if origin is Literal:
        return parse_choice(given, arguments, key)
    if origin is tuple:
        items = given if isinstance(given, list | tuple) else [] if given is None else [given]
        return tuple(parse_value(arguments[0], item, f"{key}[{i}]") for i, item in enumerate(items))
    if origin is dict:
        entries = _mapping(given, key).items()
        return {name: parse_value(arguments[1], value, _join(key, name)) for name, value in entries}
    if dataclasses.is_dataclass(kind):
        return _record(kind, given, key)
    return given if kind is Any else _scalar(kind, given, key)


def _constrained(kind: Any, rule: Range | OneOf, given: object, key: str) -> Any:
    if isinstance(rule, OneOf):
        entries = lower_keys(given, key)
        name = parse_choice(entries.get(rule.tag), rule.kinds, _join(key, rule.tag))
        return _record(rule.kinds[name], entries, key)
    number = _scalar(kind, given, key)
    if not rule.admits(number):
        raise _mistake(key, f"{reprlib.repr(number)} is out of range; it must be {rule}")
    return number


def _record(kind: Any, given: object, key: str) -> Any:
    entries = lower_keys(given, key)
    require_known_keys(kind, entries, key)
    values = {
        field.name: parse_field(kind, entries, field.name, key)
        for field in dataclasses.fields(kind)
        if field.name in entries or field.default is field.default_factory is dataclasses.MISSING
    }
    with Blame(key):
        return kind(**values)


def _scalar(kind: type, given: object, key: str) -> Any:
    if kind is str and isinstance(given, str):
        return given.strip()
    if kind is bool and isinstance(given, bool | str):
        word = str(given).strip().lower()
        if word in ("true", "yes", "on", "false", "no", "off"):
            return word in ("true", "yes", "on")
    if kind in (int, float) and (number := _number(given)) is not None:
        if kind is float:
            return number
        if number.is_integer():
            return int(given) if isinstance(given, Integral) else int(number)
    wanted = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}[kind]
    if isinstance(given, str) and re.fullmatch(r"[\d\s.]+,[\d\s,.eE+-]+", given):
        wanted += ", written without commas (0.5, 20000)"
    raise _mistake(key, f"expected {wanted}, not {_describe(given)}")


def _number(given: object) -> float | None:
    if isinstance(given, bool) or not isinstance(given, Real | str):
        return None
    try:
        number = float(given)
    except (ValueError, OverflowError):
        return None
    return None if math.isnan(number) else number


def _mapping(given: object, key: str) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise _mistake(key, f"expected 'key: value' pairs, not {_describe(given)}")
    return given or {}


def _describe(given: object) -> str:
    return "a blank" if given is None else reprlib.repr(given)


def _join(key: str, name: object) -> str:
    return f"{key}.{name}" if key else str(name)


def _mistake(key: str, message: str) -> RnadError:
    return RnadError(f"{key}: {message}" if key else message)
