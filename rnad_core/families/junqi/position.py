"""What Junqi adds to an army game's position: terrain, split moves, and its rules in words."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from rnad_core.families.armies.commentary import Commentary
from rnad_core.families.armies.position import ArmyPosition
from rnad_core.families.armies.rules import NOBODY
from rnad_core.families.armies.scene import Drawing
from rnad_core.families.junqi.boards import FLAG, MINE, NAMES, Board
from rnad_core.games.text.position import Move
from rnad_core.games.text.scene import Cell, Line, Piece, Scene

_PITCH, _WIDTH, _RIVER = 1.55, 1.3, 0.5
_REFUSALS = {
    "fixed": ("flags and mines never move", "军旗和地雷不能移动"),
    "headquarters": ("a piece in a headquarters never moves", "大本营里的棋子不能移动"),
    "stuck": ("that piece has no legal move now", "这枚棋子现在无路可走"),
    "friend": ("your own piece stands there", "那里有己方的棋子"),
    "safe": ("a piece in a camp is safe", "行营里的棋子不能被攻击"),
    "route": ("no open road or railway leads there", "没有畅通的公路或铁路通往那里"),
    "camp": ("the camps start empty", "布阵时行营必须空着"),
    "half": ("an army is deployed on its own half", "棋子只能布在己方阵地"),
    "flag": ("the flag must stand in a headquarters", "军旗必须放在大本营"),
    "back": ("the flag must stand in the back row", "军旗必须放在最后一排"),
    "mine": ("mines must stand in the back two rows", "地雷只能放在最后两排"),
    "bomb": ("bombs may not stand in the front row", "炸弹不能放在第一排"),
}
_CHINESE = dict([*NAMES.values(), *_REFUSALS.values()])


class JunqiDrawing(Drawing):
    def piece(self, kind: int, side: int) -> Piece:
        piece = super().piece(kind, side)
        return dataclasses.replace(piece, chinese=NAMES[piece.text][1])

    def _mark(self, at: int, piece: Piece | None) -> str:
        camp, headquarters, railway = self.seen.terrain[at]
        mark = super()._mark(at, piece).replace(".", "=" if railway else ".")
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


class _Commentary(Commentary):
    def scene(self) -> Scene:
        return dataclasses.replace(super().scene(), chinese=_CHINESE)

    def _moves_and_fights(self) -> Iterator[str]:
        board, both = self.game.facts, " and goes with it" * self.game.mine_dies
        yield "A piece takes one step along a road. The Flag and the Mines never move."
        if board.railways:
            yield "On a railway, it goes any distance in a straight line. An Engineer (1) may turn."
        if board.camps:
            yield "A piece in a round camp cannot be attacked."
        if board.headquarters:
            yield "A piece in an arched headquarters never moves. The Flag starts in one of them."
        yield (
            "A move onto an enemy is a fight, which shows its outcome but not the ranks. The "
            "higher number wins, and equal numbers both fall."
        )
        if MINE in board.kinds:
            yield "A Bomb falls together with whatever it meets."
            yield f"An Engineer takes a Mine. A Mine removes any other attacker{both}."


class JunqiPosition(ArmyPosition):
    drawing, commentary = JunqiDrawing, _Commentary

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

    def _misplacements(self, kind: int, at: int) -> dict[str, Any]:
        board = self.game.facts
        rule = {FLAG: "flag" if board.headquarters else "back", MINE: "mine"}
        return _worded(
            half=board.row[at] >= board.rows // 2,
            camp=board.is_camp[at],
            **{rule.get(board.kinds[kind], "bomb"): not board.may_hold[kind, at]},
        )

    def _obstacles(self, origin: int, target: int) -> dict[str, Any]:
        board, (owner, kind, *_) = self.game.facts, self.state.pieces
        return _worded(
            fixed=board.kinds[kind[origin]] in FLAG + MINE,
            headquarters=board.is_headquarters[origin],
            stuck=origin == target,
            friend=owner[target] == self.state.mover,
            safe=owner[target] != NOBODY and board.is_camp[target],
            route=True,
        )


def _worded(**broken: Any) -> dict[str, Any]:
    return {_REFUSALS[rule][0]: holds for rule, holds in broken.items()}
