"""Junqi's board as a `Scene`. It is made from observations alone, so it shows nothing hidden."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from rnad_core.families.junqi.boards import FLAG, Board, Outcome
from rnad_core.families.junqi.notation import SIDES, latest_moves
from rnad_core.families.junqi.observation import Planes
from rnad_core.families.junqi.rules import square_in_frame
from rnad_core.games.text.scene import Cell, Line, Piece, Scene

NAMES = {
    "F": ("Flag", "军旗"),
    "M": ("Mine", "地雷"),
    "B": ("Bomb", "炸弹"),
    "9": ("Marshal", "司令"),
    "8": ("General", "军长"),
    "7": ("Major general", "师长"),
    "6": ("Brigadier", "旅长"),
    "5": ("Colonel", "团长"),
    "4": ("Major", "营长"),
    "3": ("Captain", "连长"),
    "2": ("Lieutenant", "排长"),
    "1": ("Engineer", "工兵"),
}
_BADGES = {Outcome.WON: "taken", Outcome.LOST: "held", Outcome.BOTH_DIED: "both"}
_PITCH, _WIDTH, _RIVER = 1.55, 1.3, 0.5


def scene(board: Board, views: Mapping[int, Planes[Any]]) -> Scene:
    """From the first of the players' side, with each of those players' own pieces face up."""
    player, seen = next(iter(views.items()))
    pieces = {
        square_in_frame(board, at, player): _enemy(board, seen, at, 1 - player)
        for at in np.flatnonzero(seen.enemy).tolist()
    }
    for side, own in views.items():
        for at, kind in np.argwhere(own.own).tolist():
            pieces[square_in_frame(board, at, side)] = _piece(board.kinds[kind], side)
    moves = latest_moves(board, seen, player)
    badges = {move.target: _BADGES.get(move.outcome, "") for move in moves}
    cells = tuple(
        Cell(
            name,
            *_place(board, square_in_frame(board, at, player)),
            "camp" if board.is_camp[at] else "home" if board.is_headquarters[at] else "post",
            _WIDTH,
            pieces.get(at),
            badges.get(name, ""),
        )
        for at, name in enumerate(board.names)
    )
    notes = [f"Seen from {SIDES[player].title()}'s side.", *map(str, moves)]
    guesses = tuple(_piece(letter, 1 - player) for letter in board.kinds)
    return Scene(cells, _lines(board), (), moves[-1][:2] if moves else (), tuple(notes), guesses)


def _piece(letter: str, side: int) -> Piece:
    colour: Any = SIDES[side]
    return Piece(letter, colour, "block", *NAMES[letter])


def _enemy(board: Board, seen: Planes[Any], square: int, side: int) -> Piece:
    if seen.shown_flag[square, 1]:
        return _piece(FLAG, side)
    colour: Any = SIDES[side]
    suspects = " ".join(itertools.compress(board.kinds, seen.suspects[square]))
    return Piece("", colour, "block", f"one of {suspects}", hidden=True)


def _place(board: Board, square: int) -> tuple[float, float]:
    row, column = divmod(square, board.columns)
    return round(_PITCH * column, 2), board.rows - row - _RIVER * (row >= board.rows // 2)


@functools.cache
def _lines(board: Board) -> tuple[Line, ...]:
    return tuple(
        Line((_place(board, a), _place(board, b)), "rail" if board.on_one_line[a, b] else "road")
        for a, b in np.argwhere(np.triu(board.edges)).tolist()
    )
