"""Rummikub for a person: the racks and the table, each turn in words, and why the game ended."""

import collections
import itertools
from collections.abc import Iterable
from typing import Any

from rnad_core.families.rummikub import tiles
from rnad_core.families.rummikub.batch import Games
from rnad_core.families.rummikub.keeping import Sets
from rnad_core.games.text.scene import Event, Hand, Piece, Scene
from rnad_core.games.text.voice import Voice, capital, counted, sentence

_COLOURS: Any = {"R": "red", "B": "blue", "K": "black", "O": "orange", "J": "red"}
_FACE_DOWN = Piece("", "blue", "tile", "face down", hidden=True)
_RULES = (
    "There are two of each tile from 1 to 13, in red (R), blue (B), black (K) and orange (O), and "
    "two jokers (J), which stand for any tile. Each player starts with 14.",
    "A run is three or more numbers in a row, in one colour. A group is one number in three or "
    "four colours. On your turn, lay tiles or draw one. With an empty pool, you pass.",
    "Your first play must be sets from your own rack, worth 30 or more together. After that, you "
    "may use the table's tiles too. Pick the tiles to lay, and the sets are arranged for you.",
    "The first player with an empty rack wins. After two passes in a row, the rack with the lower "
    "sum wins, and a joker counts 30.",
)


def draw(games: Games, before: Games, sets: Sets, player: int | None) -> Scene:
    """The tiles that are new since `before` are marked."""
    voice, own, is_over = Voice(player), player or 0, games.ended[0]

    def rack(seat: int) -> Hand:
        kinds, opened = tiles.listed(games.racks[0, seat]), "" if games.opened[0, seat] else "not "
        title = capital(f"{voice.whose(seat)} rack: {counted(len(kinds), 'tile')}, {opened}opened")
        if not (voice.knows(seat) or is_over):
            return Hand(title, ((_FACE_DOWN,) * len(kinds),))
        colours = (list(x) for _, x in itertools.groupby(kinds, lambda x: x // tiles.NUMBERS))
        return Hand(title, _pieces(colours, before.racks[0, seat], may_pick=seat == player))

    table = _pieces(sets, before.on_table[0], may_pick=False)
    notes = [f"The pool has {counted(games.left[0], 'tile')}."]
    notes += [] if games.opened[0, own] or is_over else ["To open, lay sets worth 30 or more."]
    return Scene(
        hands=(rack(1 - own), Hand(f"The table{'' if table else ' is empty'}", table), rack(own)),
        notes=tuple(notes),
        title="Rummikub",
        goal="Be the first to lay all your tiles.",
        rules=_RULES,
        words={"draw": "draw" if games.left[0] else "pass"},
        ending=_ending(games, voice) if is_over else "",
    )


def tell(before: Games, after: Games, player: int | None) -> Event:
    voice, seat = Voice(player), int(before.mover[0])
    change = after.racks[0, seat] - before.racks[0, seat]
    moved = tiles.spell(tiles.listed(abs(change)))
    if change.sum() < 0:
        deed = f"{'laid' if before.opened[0, seat] else 'opened with'} {moved}"
    else:
        deed = f"drew {moved if voice.knows(seat) else 'a tile'}" if moved else "passed"
    return Event(sentence(f"{voice.who(seat)} {deed}"))


def _ending(games: Games, voice: Voice) -> str:
    sums = (games.racks[0] @ tiles.VALUES).tolist()
    if 0 in sums:
        return sentence(f"{voice.who(sums.index(0))} laid the last tile of the rack")
    racks = ", and ".join(f"{voice.whose(x)} rack adds up to {sums[x]}" for x in range(2))
    return f"Both players passed, so the lower rack wins: {racks}."


def _pieces(
    sets: Iterable[Iterable[int]], earlier: Any, *, may_pick: bool
) -> tuple[tuple[Piece, ...], ...]:
    seen = collections.Counter[int]()

    def piece(kind: int) -> Piece:
        seen[kind] += 1
        name, is_new = tiles.NAMES[kind], bool(seen[kind] > earlier[kind])
        return Piece(
            name[1:] or name, _COLOURS[name[0]], "tile", name, key=name * may_pick, marked=is_new
        )

    return tuple(tuple(map(piece, kinds)) for kinds in sets)
