"""What Junqi adds to an army game's position: split moves, and its own reasons to refuse one."""

import dataclasses
import functools
from typing import Any

from rnad_core.families.armies.position import ArmyPosition
from rnad_core.families.armies.rules import NOBODY
from rnad_core.families.junqi.boards import FLAG, MINE
from rnad_core.families.junqi.scene import JunqiDrawing
from rnad_core.games.text.position import Move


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
