"""A position as text: `rack: O3 O4 J K1; table: O5 O6 O7 / R9 B9 K9; opened: yes`.

`rack` and `opened` are the mover's. Any hidden part that is left out is dealt in a fixed way.
"""

import numpy as np

from rnad_core.errors import ErrorContext, RnadError
from rnad_core.families.rummikub import tiles
from rnad_core.families.rummikub.batch import TILES, Games
from rnad_core.games.text.position import read_fields
from rnad_core.settings import parse_choice, parse_value

_FIELDS = ("rack", "table", "opened", "turn", "opponent", "opponent opened", "pool", "passes")
_SEATS = ("first", "second")


def read(text: str) -> Games:
    fields = read_fields(text, _FIELDS)
    if "rack" not in fields:
        raise RnadError("the position has no rack; add one, as in 'rack: R9 B9 K9'")
    sets = [_tiles("table", part) for part in fields.get("table", "").split("/") if part.strip()]
    rack, other, pool = (
        _tiles(name, fields.get(name, "")) for name in ("rack", "opponent", "pool")
    )
    on_table = [kind for kinds in sets for kind in kinds]
    missing = 2 - np.bincount([*rack, *other, *pool, *on_table, 0], minlength=tiles.KINDS)
    missing[0] += 1
    if missing.min() < 0:
        name = tiles.NAMES[missing.argmin()]
        raise RnadError(f"{name} appears {2 - missing.min()} times, and there are two; remove some")
    for kinds in sets:
        if not tiles.type_of(kinds):
            raise RnadError(
                f"table: '{tiles.spell(kinds)}' is neither a run nor a group; correct it, and put "
                "'/' between sets"
            )
    unseen = (
        np.random.default_rng(0).permutation(np.repeat(np.arange(tiles.KINDS), missing)).tolist()
    )
    if "opponent" not in fields:
        other, unseen = unseen[: tiles.RACK], unseen[tiles.RACK :]
    if "pool" not in fields:
        pool = unseen

    mover = _SEATS.index(parse_choice(fields.get("turn", "first"), _SEATS, "turn"))
    opened = [
        parse_value(bool, fields.get(x, bool(sets)), x) for x in ("opened", "opponent opened")
    ]
    by_seat = slice(None, None, -1 if mover else 1)
    passes = int(parse_choice(fields.get("passes", "0"), "012", "passes"))
    racks, drawn_last_first = [tiles.counted(rack), tiles.counted(other)], pool[::-1]
    parts = (
        racks[by_seat],
        tiles.table_of(sets),
        tiles.counted(on_table),
        np.array(drawn_last_first + [0] * (TILES - len(pool)), np.int8),
        np.int32(len(pool)),
        opened[by_seat],
        np.int32(mover),
        np.int32(passes),
    )
    return Games(*(np.array([part]) for part in parts))


def write(games: Games) -> str:
    racks, table, _, pool, left, opened, mover, passes = (part[0] for part in games)
    contents = (
        tiles.spell(tiles.listed(racks[mover])),
        " / ".join(map(tiles.spell, tiles.sets_of(table))),
        "yes" if opened[mover] else "no",
        _SEATS[mover],
        tiles.spell(tiles.listed(racks[1 - mover])),
        "yes" if opened[1 - mover] else "no",
        tiles.spell(pool[:left][::-1]),
        passes,
    )
    return "; ".join(f"{name}: {content}" for name, content in zip(_FIELDS, contents, strict=True))


def _tiles(field: str, text: str) -> list[int]:
    with ErrorContext(field):
        return tiles.read_tiles(text)
