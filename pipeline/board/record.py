"""A game as a small text: a heading, and then a move on each line."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from rnad_core.errors import Blame, RnadError
from rnad_core.evaluation.matches import SEATS
from rnad_core.games.text.position import Move, Position, find_move, play
from rnad_core.settings import parse_choice

_HEADER, _VERSION = "rnad game record", 1
_LARGEST, _MOST_MOVES = 2**20, 20_000


@dataclasses.dataclass(frozen=True)
class Record:
    game: str
    players: tuple[str, ...]
    moves: tuple[str, ...]
    """By name, chance's among them."""
    resigned: int | None = None
    first_line: int = dataclasses.field(default=1, compare=False)
    """That of the first move, in the file."""

    @property
    def text(self) -> str:
        fields = {"game": self.game, **dict(zip(SEATS, self.players, strict=False))}
        fields |= {} if self.resigned is None else {"resigned": SEATS[self.resigned]}
        heading = (f"{key}: {' '.join(value.splitlines())}" for key, value in fields.items())
        return "\n".join([f"{_HEADER} {_VERSION}", *heading, "moves:", *self.moves, ""])

    def replayed(self, position: Position) -> Iterator[Move]:
        """Checks each move in turn, from the game's start."""
        named = [(line, name) for line, name in enumerate(self.moves, self.first_line) if name]
        for number, (line, name) in enumerate(named, 1):
            with Blame(f"line {line}, move {number}"):
                position = play(position, move := find_move(position, name))
            yield move


def read_record(path: Path) -> Record:
    if path.stat().st_size > _LARGEST:
        raise RnadError("a record is at most 1 MiB; name a saved game")
    lines = [x.strip() for x in path.read_text("utf-8-sig", errors="replace").splitlines()]
    header, _, version = " ".join("".join(lines[:1]).lower().split()).rpartition(" ")
    if header != _HEADER:
        raise RnadError(f"a record is UTF-8 text that begins '{_HEADER} 1'; name a saved game")
    if version != str(_VERSION):
        raise RnadError(f"this release reads version 1, not {version[:9]}; upgrade rnad-pipeline")
    fields: dict[str, str] = {}
    for number, line in enumerate(lines[1:], 2):
        key, _, value = line.partition(":")
        if line:
            key = parse_choice(key, ("game", *SEATS, "resigned", "moves"), f"line {number}")
            fields[key] = value.strip()
        if key == "moves":
            break
    if not fields.get("game") or fields.get("moves") != "":
        raise RnadError("a record needs 'game: NAME', and then 'moves:' alone on a line; add them")
    if len(lines) > _MOST_MOVES:
        raise RnadError(f"a record has at most {_MOST_MOVES:,} lines; name a saved game")
    quitter = "resigned" in fields and parse_choice(fields["resigned"], SEATS, "resigned")
    players = tuple(fields.get(seat, f"the {seat} seat") for seat in SEATS)
    resigned = SEATS.index(quitter) if quitter else None
    return Record(fields["game"], players, tuple(lines[number:]), resigned, number + 1)
