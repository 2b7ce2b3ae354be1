"""A position's text as named fields: `king: e4; turn: attackers`."""

import re
from collections.abc import Sequence

from rnad_core.errors import RnadError, suggest

_LONGEST = 4_000


def read_fields(text: str, names: Sequence[str]) -> dict[str, str]:
    """Names are in any letter case, and a line's end may stand for the semicolon."""
    if len(text) > _LONGEST:
        raise RnadError(f"a position is at most {_LONGEST:,} characters; shorten it")
    fields: dict[str, str] = {}
    for part in filter(str.strip, re.split(r"[;\r\n]", text.lstrip("\ufeff"))):
        label, colon, content = part.partition(":")
        name = " ".join(label.lower().split())
        if not colon:
            raise RnadError(f"'{part.strip()[:40]}' has no label; write it like '{names[0]}: …'")
        if name not in names:
            raise RnadError(f"a position has no field '{name[:40]}'; {suggest(name, names)}")
        if name in fields:
            raise RnadError(f"the position gives '{name}' twice; remove one")
        fields[name] = content.strip()
    return fields
