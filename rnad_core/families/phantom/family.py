"""What OpenSpiel's phantom games bring: their rules in JAX, a solver and a scene."""

import dataclasses
import functools
from typing import Any

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.game import MOST_CELLS, PhantomGame
from rnad_core.families.phantom.scene import draw
from rnad_core.families.phantom.size import solver_for
from rnad_core.family import Family, OwnSolver
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene
from rnad_core.types import GameInfo


@dataclasses.dataclass(frozen=True)
class PhantomFamily(Family):
    name: str
    board: Board

    @functools.cached_property
    def solver(self) -> OwnSolver:
        return solver_for(self.name, self.board)

    @property
    def response_keys(self) -> dict[str, Any]:
        return {"batch_size": 512, "critic": "two_sided"} if self.board.cells <= MOST_CELLS else {}

    def port(self, game: GameInfo) -> PhantomGame | None:
        return PhantomGame(self.board, game) if self.board.cells <= MOST_CELLS else None

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return draw(self.board, state, player)


def phantom_family(rules: Rules) -> Family:
    """The forms that reveal the number of turns bring nothing."""
    name, given = rules.signature.game, rules.game.get_parameters()
    if given["obstype"] != "reveal-nothing":
        return Family()
    if rules.innermost == "phantom_ttt":
        return PhantomFamily(name, Board("ttt", 3, 3, given["gameversion"] == "abrupt"))
    board = Board("hex", given["num_rows"], given["num_cols"], given["gameversion"] == "adh")
    # In OpenSpiel's hex, nobody can join two sides that are the same row or column.
    return PhantomFamily(name, board) if min(board.rows, board.columns) > 1 else Family()
