"""What OpenSpiel's phantom games bring: their rules in JAX, a solver and a scene."""

import dataclasses
import functools
import math
from typing import Any

from rnad_core.families.phantom.board import Board, states_by_tries
from rnad_core.families.phantom.game import MOST_CELLS, PhantomGame
from rnad_core.families.phantom.scene import Phantom
from rnad_core.family import Family, OwnSolver
from rnad_core.games.openspiel.loading import Rules, SpielState
from rnad_core.games.text.scene import Scene
from rnad_core.runtime import shortfall
from rnad_core.types import GameInfo

_MOST_SOLVED_CELLS = 9
_BYTES_PER_STATE, _BYTES_BESIDES, _BYTES_PER_STATE_AND_AGENT = 160, 2**29, 9


@dataclasses.dataclass(frozen=True)
class PhantomFamily(Family):
    name: str
    board: Board
    repeats_views = True

    @functools.cached_property
    def solver(self) -> OwnSolver:
        """It says what solving the board takes, or why this machine cannot."""
        if self.board.cells > _MOST_SOLVED_CELLS:
            return OwnSolver("phantom", _solver, refusal=_too_big(self.name, self.board))
        states = _states(self.board)
        memory = _BYTES_BESIDES + _BYTES_PER_STATE * states
        if short := shortfall(memory):
            cause = f"the {states:,} information states of {self.name} need {short}"
            return OwnSolver("phantom", _solver, refusal=f"{cause}; give it more memory")
        return OwnSolver(
            "phantom",
            _solver,
            states,
            memory,
            _BYTES_PER_STATE_AND_AGENT * states,
            holds_policies=True,
        )

    @property
    def response_keys(self) -> dict[str, Any]:
        return {"batch_size": 512, "critic": "two_sided"} if self.board.cells <= MOST_CELLS else {}

    def port(self, game: GameInfo) -> PhantomGame | None:
        return PhantomGame(self.board, game) if self.board.cells <= MOST_CELLS else None

    def scene(self, state: SpielState, player: int | None) -> Scene:
        return Phantom(self.board, state).scene(player)

    def event(self, state: SpielState, player: int | None) -> str:
        return Phantom(self.board, state).event(player)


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


def _solver(game: GameInfo) -> Any:
    # Numba takes a while to import, and few games need it.
    from rnad_core.families.phantom.solver.agents import PhantomSolver

    return PhantomSolver(game.family.port(game))


def _too_big(name: str, board: Board) -> str:
    """Most states are late in the game, so they grow about as the orders of the cells do."""
    orders = (math.lgamma(board.cells + 1) - math.lgamma(3 * 3 + 1)) / math.log(10)
    states = orders + math.log10(_states(Board(board.kind, 3, 3, board.abrupt)))
    gibibytes = states + math.log10(_BYTES_PER_STATE / 2**30)
    return (
        f"{name} has some 10^{states:.0f} information states, which would need some "
        f"10^{gibibytes:.0f} GiB; use a board of up to {_MOST_SOLVED_CELLS} cells"
    )


def _states(board: Board) -> int:
    return sum(sum(states_by_tries(board, player)) for player in range(2))
