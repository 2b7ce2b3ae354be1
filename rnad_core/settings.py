"""Turns plain data into checked, frozen dataclasses.

`params.yaml`, the keywords of `rnad_core.train` and stored manifests all pass through `parse`, so
they accept the same spellings and fail with the same words.
"""

import contextlib
import dataclasses
import datetime
import enum
import functools
import math
import re
import reprlib
import types
import typing
from collections.abc import Mapping, Sequence, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from rnad_core.errors import ErrorContext, RnadError, suggest

T = TypeVar("T")

_SCALARS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}
_COLLECTIONS: dict[Any, type] = {tuple: tuple, Sequence: tuple, list: list}
_COLLECTIONS |= dict.fromkeys((set, frozenset, Set), frozenset)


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
        if math.isinf(self.high):
            return low
        high = f"{low} and {'below' if self.below else 'at most'} {self.high:,}"
        return f"{high}, the limit of a 32-bit float" if self.high == Range.high else high


@dataclasses.dataclass(frozen=True)
class MaxLength:
    """The most entries that a list may have."""

    entries: int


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
AnswerSeconds = Annotated[float, Range(0, 86_400, above=True)]


def parse(kind: type[T], given: object, key: str = "") -> T:
    """Reads `given` as a `kind`. Errors name the dotted path of the culprit, starting at `key`."""
    return typing.cast(T, parse_value(kind, given, key))


def parse_field(kind: type, given: Mapping[str, Any], name: str, key: str = "") -> Any:
    """Reads one field of a dataclass ahead of the others, whose defaults may depend on it."""
    if name not in given:
        raise _mistake(_join(key, name), "this key is missing; add it")
    return parse_value(annotations_of(kind)[name], given[name], _join(key, name))


def parse_choice(given: object, choices: typing.Iterable[T], key: str = "") -> T:
    """The choice that `given` spells. Letter case matters only where it tells two choices apart."""
    options = {str(choice): choice for choice in choices}
    word = given.strip() if isinstance(given, str) else _describe(given)
    matches = [options[word]] if word in options else []
    matches += [choice for name, choice in options.items() if name.lower() == word.lower()]
    if (number := _number(given)) is not None:
        matches += [c for c in options.values() if type(c) in (int, float) and c == number]
    if not matches:
        raise _mistake(key, f"{_describe(given)} is not known; {suggest(word, options)}")
    return matches[0]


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
    return [field.name for field in dataclasses.fields(kind) if field.init]


def require_known_keys(kind: Any, given: Mapping[str, Any], key: str = "") -> None:
    """Refuses a key that is no field of the dataclass `kind`."""
    known = keys_of(kind)
    for name, value in given.items():
        if name.isdigit() and value is None:
            raise _mistake(key, f"a comma splits a number before '{name}'; use a decimal point")
        group, dot, inner = name.partition(".")
        if dot and group in known:
            raise _mistake(_join(key, name), f"unknown key; write `{group}: {{{inner}: …}}`")
        if name.lower() not in map(str.lower, known):
            raise _mistake(_join(key, name), f"unknown key; {suggest(name, known)}")


def plain(settings: Any) -> Any:
    """The JSON-safe data that `parse` reads back into `settings`.

    A field that holds a function is left out: no file can set it, so it has its default.
    """
    if dataclasses.is_dataclass(settings):
        values = {name: getattr(settings, name) for name in keys_of(settings)}
        return {name: plain(value) for name, value in values.items() if not _is_code(value)}
    if isinstance(settings, enum.Enum):
        return settings.name
    if isinstance(settings, Mapping):
        return {name: plain(value) for name, value in settings.items()}
    if isinstance(settings, tuple | list):
        return [plain(value) for value in settings]
    if isinstance(settings, Set):
        return sorted(map(plain, settings), key=repr)
    is_text = isinstance(settings, Path) or (isinstance(settings, float) and math.isinf(settings))
    return str(settings) if is_text else settings


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The same values, under dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        is_group = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return flat


def parse_value(kind: Any, given: object, key: str) -> Any:
    """`parse`, for a `kind` that is an annotation and no class, such as `Seed`."""
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is Annotated:
        return _constrained(arguments[0], arguments[1:], given, key)
    if origin in (types.UnionType, typing.Union):
        return _any_of(arguments, given, key)
    if origin is Literal:
        return None if given is None and None in arguments else parse_choice(given, arguments, key)
    if origin in _COLLECTIONS:
        return _COLLECTIONS[origin](_items(arguments, given, key))
    if origin in (dict, Mapping):
        return _entries(arguments or (Any, Any), given, key)
    if dataclasses.is_dataclass(kind):
        return _record(kind, given, key)
    if isinstance(kind, enum.EnumType):
        members: Mapping[str, Any] = kind.__members__
        spellings = {member.value: member for member in members.values()} | dict(members)
        return given if isinstance(given, kind) else spellings[parse_choice(given, spellings, key)]
    if kind is Path:
        return given if isinstance(given, Path) else Path(_scalar(str, given, key))
    return given if kind in (Any, object) else _scalar(kind, given, key)


def _constrained(kind: Any, rules: tuple[object, ...], given: object, key: str) -> Any:
    """Annotations that are none of our rules are ignored."""
    for rule in rules:
        if isinstance(rule, OneOf):
            entries = lower_keys(given, key)
            name = parse_choice(entries.get(rule.tag), rule.kinds, _join(key, rule.tag))
            return _record(rule.kinds[name], entries, key)
    value = parse_value(kind, given, key)
    for rule in () if value is None else rules:
        if isinstance(rule, Range) and not rule.admits(value):
            finite = "finite, " * math.isinf(value)
            raise _mistake(key, f"{_describe(value)} is out of range; it must be {finite}{rule}")
        if isinstance(rule, MaxLength) and len(value) > rule.entries:
            raise _mistake(key, f"{len(value):,} entries are too many; list {rule.entries} at most")
    return value


def _any_of(kinds: tuple[Any, ...], given: object, key: str) -> Any:
    """Tries the members of a union in turn, beginning with any that is the type of `given`."""
    if given is None and type(None) in kinds:
        return None
    members = [kind for kind in kinds if kind is not type(None)]
    best, *others = sorted(members, key=lambda x: (typing.get_origin(x) or x) is not type(given))
    for kind in (best, *others) if others else ():
        with contextlib.suppress(RnadError):
            return parse_value(kind, given, key)
    return parse_value(best, given, key)


def _items(kinds: tuple[Any, ...], given: object, key: str) -> list[Any]:
    """A lone value stands for a list of one."""
    if isinstance(given, str) and re.fullmatch(r"\(?[\w.-]+(, [\w.-]+)+\)?", given):
        raise _mistake(key, f"{_describe(given)} is no list; write it in square brackets")
    items = list(given) if isinstance(given, list | tuple | Set) else [given] * (given is not None)
    if len(kinds) < 2 or kinds[1] is ...:
        kinds = (kinds[0] if kinds else Any,) * len(items)
    if len(kinds) != len(items):
        raise _mistake(key, f"expected a list of {len(kinds)}, not {_describe(given)}")
    return [parse_value(kinds[i], item, f"{key}[{i}]") for i, item in enumerate(items)]


def _entries(kinds: tuple[Any, ...], given: object, key: str) -> dict[Any, Any]:
    """Names that are text stay exactly as they were typed."""
    entries = {}
    for name, value in _mapping(given, key).items():
        parsed = name if kinds[0] is str else parse_value(kinds[0], name, key)
        entries[parsed] = parse_value(kinds[1], value, _join(key, name))
    return entries


def _record(kind: Any, given: object, key: str) -> Any:
    lowered = lower_keys(given, key)
    require_known_keys(kind, lowered, key)
    entries = {name: lowered[name.lower()] for name in keys_of(kind) if name.lower() in lowered}
    values = {}
    for field in (field for field in dataclasses.fields(kind) if field.init):
        if field.name in entries or field.default is field.default_factory is dataclasses.MISSING:
            values[field.name] = _hashable(parse_field(kind, entries, field.name, key))
        elif field.default_factory is not dataclasses.MISSING:
            values[field.name] = _hashable(field.default_factory())
    with ErrorContext(key):
        return kind(**values)


@functools.cache
def annotations_of(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind, include_extras=True)
    except NameError as error:
        raise RnadError(f"in the fields of {kind.__name__}, {error}; import it") from None


class _HashableList(list[Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return len(self)


class _HashableDict(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return len(self)


def _hashable(value: Any) -> Any:
    """Settings are static arguments of `jit`, which hashes them and then compares them."""
    kinds: dict[type, Any] = {list: _HashableList, dict: _HashableDict, set: frozenset}
    return kinds[type(value)](value) if type(value) in kinds else value


def _is_code(value: object) -> bool:
    return callable(value) and (isinstance(value, type) or not dataclasses.is_dataclass(value))


def _scalar(kind: Any, given: object, key: str) -> Any:
    if kind not in _SCALARS:
        raise _mistake(
            key,
            f"a field of type {getattr(kind, '__name__', kind)} cannot be set; declare it as a "
            "number, text, Literal, list, dict or dataclass",
        )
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
    wanted = _SCALARS[kind]
    if kind is str and isinstance(given, Real | datetime.date):
        raise _mistake(key, f"expected text, not {_describe(given)}; put it in quotes")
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
    is_digits = isinstance(given, str) and given.isdigit() and len(given) > 300
    if is_digits or (isinstance(given, int) and abs(given) >= 10**300):
        return "one of over 300 digits"
    if isinstance(given, datetime.date):
        return f"the date {given}"
    return "a blank" if given is None else reprlib.repr(given)


def _join(key: str, name: object) -> str:
    return f"{key}.{name}" if key else str(name)


def _mistake(key: str, message: str) -> RnadError:
    return RnadError(f"{key}: {message}" if key else message)
