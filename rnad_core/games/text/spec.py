"""A game's name and parameters as text: `junqi(board=tiny,max_moves=8)`."""

import re
from collections.abc import Mapping

from rnad_core.errors import RnadError

_LONGEST = 2_000


def tidy(spec: str) -> str:
    """Drops spaces around the punctuation, and lowers the case of names and booleans.

    `GAME:NAME` is short for `GAME(name=NAME)`.
    """
    if len(spec) > _LONGEST:
        raise RnadError(f"a game's name is at most {_LONGEST:,} characters; shorten it")
    tight = re.sub(r" ?([(),=]) ?", r"\1", " ".join(spec.split()))
    if tight.count("(") != tight.count(")") or ("(" in tight and not tight.endswith(")")):
        raise RnadError(f"the brackets in '{tight}' do not match; write name(key=value,key=value)")
    tight = re.sub(r"^(\w+) ?: ?([\w-]*)$", r"\1(name=\2)", tight)
    words = r"^\w+|(?<==)\w+(?=\()|(?<==)(?:true|false)(?=[,)])"
    return re.sub(words, lambda word: word[0].lower(), tight, flags=re.I).removesuffix("()")


def short_name(spec: str) -> str:
    return tidy(spec).partition("(")[0]


def parameters(spec: str) -> dict[str, str | list[str]]:
    """The parameters of one of our own games. They do not nest, but may be lists: `piles=[3,4]`."""
    found: dict[str, str | list[str]] = {}
    for entry in re.findall(r"(?:\[[^]]*\]|[^,])+", tidy(spec).partition("(")[2][:-1]):
        key, equals, value = entry.partition("=")
        if not (key and equals):
            raise RnadError(f"'{entry}' in {tidy(spec)} is no parameter; write key=value")
        if key.lower() in found:
            raise RnadError(f"{tidy(spec)} gives '{key}' twice; remove one")
        items = [item.strip(" '\"") for item in value[1:-1].split(",") if item.strip()]
        found[key.lower()] = items if value[:1] + value[-1:] == "[]" else value.strip("'\"")
    return found


def spell(name: str, given: Mapping[str, object]) -> str:
    entries = ",".join(f"{key}={_spelled(value)}" for key, value in given.items())
    return f"{name}({entries})" if entries else name


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return value if isinstance(value, str) else str(value).lower()
