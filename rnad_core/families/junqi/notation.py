"""Junqi in words: positions such as `red: F@b1 5@c3; blue: F@b12; turn: red`, and diagrams."""

import itertools
import re
from typing import Any, NamedTuple

import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.junqi.boards import FLAG, MARSHAL, Board, Outcome
from rnad_core.families.junqi.observation import Planes
from rnad_core.families.junqi.rules import NOBODY, Rules, State, square_in_frame
from rnad_core.settings import parse_choice

SIDES = ("red", "blue")

_FORM = "write it as 'red: F@b1 5@a2; blue: F@a4; turn: red'"
_OUTCOMES = {
    Outcome.QUIET: "",
    Outcome.WON: ", and the attacker won",
    Outcome.LOST: ", and the attacker lost",
    Outcome.BOTH_DIED: ", and both pieces died",
}

Army = dict[int, str]
"""The letter of the piece on each occupied square."""


def write(rules: Rules, state: State) -> str:
    board, pieces = rules.board, state.pieces
    parts = []
    for player, side in enumerate(SIDES):
        squares = sorted(np.flatnonzero(pieces.owner == player), key=lambda at: pieces.kind[at])
        listed = [f"{board.kinds[pieces.kind[at]]}@{board.names[at]}" for at in squares]
        parts.append(" ".join([f"{side}:", *listed]))
    parts.append(f"turn: {SIDES[state.mover]}")
    return "; ".join(parts + ["phase: deploy"] * bool(state.placed < rules.placements))


def read(board: Board, text: str) -> tuple[list[Army], int, bool]:
    """Both armies, the player to move, and whether the armies are still being deployed."""
    fields: dict[str, str] = {}
    for part in filter(str.strip, re.split(r"[;\n]", text.lstrip("\ufeff").lower())):
        key, colon, value = part.partition(":")
        if not colon:
            raise RnadError(f"'{part.strip()[:60]}' is no part of a position; {_FORM}")
        key = parse_choice(key, (*SIDES, "turn", "phase"), "position")
        if key in fields:
            raise RnadError(f"the position gives '{key}' twice; remove one")
        fields[key] = value.strip()
    deploying = parse_choice(fields.get("phase", "play"), ("deploy", "play"), "phase") == "deploy"
    armies = [_army(board, side, fields.get(side, "")) for side in SIDES]
    for square in sorted(armies[0].keys() & armies[1].keys()):
        raise RnadError(f"two pieces stand on {board.names[square]}; remove one")
    for side, army in zip(SIDES, armies, strict=True):
        if FLAG not in army.values() and not deploying:
            raise RnadError(f"{side} has no flag; add one, as in F@b1")
    return armies, SIDES.index(parse_choice(fields.get("turn", "red"), SIDES, "turn")), deploying


def arrange(rules: Rules, blank: State, armies: list[Army], mover: int) -> State:
    """A state in play. Nothing is known of any piece, but a missing marshal shows its flag."""
    board = rules.board
    layouts: Any = np.full((2, board.squares), NOBODY, np.int8)
    for layout, army in zip(layouts, armies, strict=True):
        layout[list(army)] = [board.kinds.index(letter) for letter in army.values()]
    arrays: dict[str, Any] = {
        "owner": np.int8(np.where(layouts[0] >= 0, 0, np.where(layouts[1] >= 0, 1, NOBODY))),
        "kind": layouts.max(0).clip(0),
        "suspects": np.full(board.squares, 2 ** len(board.kinds) - 1, np.uint16),
    }
    shown = [MARSHAL in board.army and MARSHAL not in army.values() for army in armies]
    rest: dict[str, Any] = {
        "flag_shown": np.array(shown),
        "placed": np.int32(rules.placements),
        "mover": np.int32(mover),
    }
    return blank._replace(pieces=blank.pieces._replace(**arrays), layouts=layouts, **rest)


def square_named(board: Board, name: str) -> int:
    if name not in board.names:
        raise RnadError(
            f"the square '{name[:20]}' is off the board, which runs from a1 to {board.names[-1]}"
        )
    return board.names.index(name)


class SeenMove(NamedTuple):
    origin: str
    target: str
    outcome: Outcome

    def __str__(self) -> str:
        return f"Moved: {self.origin}-{self.target}{_OUTCOMES[self.outcome]}."


def latest_moves(board: Board, seen: Planes[Any], player: int) -> list[SeenMove]:
    """Each side's, the earlier one first."""
    names = [board.names[square_in_frame(board, at, player)] for at in range(board.squares)]
    return [
        SeenMove(names[x.argmin()], names[x.argmax()], Outcome(round(x.max() * len(Outcome))))
        for x in reversed(seen.history.T[:2])
        if x.any()
    ]


def diagram(board: Board, seen: Planes[Any], player: int) -> str:
    """Drawn from the player's observation alone, so it cannot show what that does not hold."""
    names = [board.names[square_in_frame(board, at, player)] for at in range(board.squares)]
    files = "    " + "".join(f"  {name[0]}  " for name in names[: board.columns])
    lines = [files]
    for row in reversed(range(board.rows)):
        squares = range(row * board.columns, (row + 1) * board.columns)
        cells = "".join(_cell(board, seen, square) for square in squares)
        lines.append(f"{names[squares[0]][1:]:>3} {cells}")
        if row == board.rows // 2:
            crossed = (board.edges[at, at - board.columns] for at in squares)
            lines.append("    " + "".join("  |  " if edge else " ~~~ " for edge in crossed))
    key = ["? enemy", "! its flag", "( ) camp", "[ ] headquarters", "= railway"]
    shown = [True, MARSHAL in board.army, board.camps, board.headquarters, board.railways]
    lines += [files, f"You are {SIDES[player]}. " + ", ".join(itertools.compress(key, shown))]
    lines += map(str, latest_moves(board, seen, player))
    return "\n".join(line.rstrip() for line in lines)


def _cell(board: Board, seen: Planes[Any], square: int) -> str:
    camp, headquarters, railway = seen.terrain[square]
    mark = "=" if railway else "."
    if seen.own[square].any():
        mark = board.kinds[seen.own[square].argmax()]
    elif seen.enemy[square, 0]:
        mark = "!" if seen.shown_flag[square, 1] else "?"
    return f" ({mark}) " if camp else f" [{mark}] " if headquarters else f"  {mark}  "


def _army(board: Board, side: str, text: str) -> Army:
    army: Army = {}
    for word in "@".join(map(str.strip, text.split("@"))).replace(",", " ").split():
        letter, at, name = word.partition("@")
        if not at:
            raise RnadError(f"'{word[:20]}' is no piece on a square; write it as 5@a2")
        if (letter := letter.upper()) not in list(board.kinds):
            raise RnadError(f"unknown piece '{letter[:20]}'; choose from {' '.join(board.kinds)}")
        if (square := square_named(board, name)) in army:
            raise RnadError(f"two pieces stand on {name}; remove one")
        army[square] = letter
        if list(army.values()).count(letter) > (most := board.army.count(letter)):
            raise RnadError(f"{side} has too many of piece {letter}; an army has {most}")
    return army
