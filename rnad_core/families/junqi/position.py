"""What Junqi adds to an army game's position: terrain, split moves and reasons to refuse one."""

import dataclasses
import functools
import itertools
from typing import Any

import numpy as np

from rnad_core.families.armies.position import ArmyPosition
from rnad_core.families.armies.rules import NOBODY
from rnad_core.families.armies.scene import Drawing
from rnad_core.families.junqi.boards import FLAG, MINE, NAMES, Board
from rnad_core.games.text.position import Move
from rnad_core.games.text.scene import Cell, Line, Piece

_PITCH, _WIDTH, _RIVER = 1.55, 1.3, 0.5


class JunqiDrawing(Drawing):
    def _mark(self, at: int) -> str:
        camp, headquarters, railway = self.seen.terrain[at]
        mark = super()._mark(at).replace(".", "=" if railway else ".")
        return f"({mark})" if camp else f"[{mark}]" if headquarters else mark

    def _legend(self) -> list[str]:
        board, key = self.facts, ["( ) camp", "[ ] headquarters", "= railway"]
        found = itertools.compress(key, [board.camps, board.headquarters, board.railways])
        return [*super()._legend(), *found]

    def _below(self, row: int) -> list[str]:
        board = self.facts
        crossed = (board.edges[at, at - board.columns] for at in np.flatnonzero(board.row == row))
        river = "    " + "".join("  |  " if edge else " ~~~ " for edge in crossed)
        return [river] * (row == board.rows // 2)

    def _piece(self, kind: int, side: int) -> Piece:
        piece = super()._piece(kind, side)
        return dataclasses.replace(piece, chinese=NAMES[piece.text][1])

    def _cell(self, name: str, at: int) -> Cell:
        camp, headquarters, _ = self.seen.terrain[at]
        ground: Any = "camp" if camp else "home" if headquarters else "post"
        return Cell(name, *_place(self.facts, at), ground, _WIDTH)

    def _lines(self) -> tuple[Line, ...]:
        return _roads_and_rails(self.facts)


def _place(board: Board, square: int) -> tuple[float, float]:
    row, column = divmod(square, board.columns)
    return round(_PITCH * column, 2), board.rows - row - _RIVER * (row >= board.rows // 2)


@functools.cache
def _roads_and_rails(board: Board) -> tuple[Line, ...]:
    return tuple(
        Line((_place(board, a), _place(board, b)), "rail" if board.on_one_line[a, b] else "road")
        for a, b in np.argwhere(np.triu(board.edges)).tolist()
    )


class JunqiPosition(ArmyPosition):
    drawing = JunqiDrawing

    @functools.cached_property
    def moves(self) -> list[Move]:
        """In the split form, a move's decisions are its squares."""
        if self.game.moves == "whole":
            return super().moves
        whole = ArmyPosition(dataclasses.replace(self.game, moves="whole"), self.state)
        ends = self.game.facts.ends
        return [
            x._replace(actions=(*dict.fromkeys(ends[x.actions].tolist()),)) for x in whole.moves
        ]

    def _obstacles(self, origin: int, target: int) -> dict[str, Any]:
        board, (owner, kind, *_) = self.game.facts, self.state.pieces
        start, end = board.names[origin], board.names[target]
        return {
            "flags and mines never move": board.kinds[kind[origin]] in FLAG + MINE,
            "a piece in a headquarters never moves": board.is_headquarters[origin],
            f"a friend stands on {end}": owner[target] == self.state.mover,
            "a piece in a camp is safe": owner[target] != NOBODY and board.is_camp[target],
            f"no open road or railway leads from {start} to {end}": True,
        }
