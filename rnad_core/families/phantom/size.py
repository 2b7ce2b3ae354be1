"""What solving a board would take, and whether this machine has it."""

import math
from typing import Any

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.information import states_by_tries
from rnad_core.family import OwnSolver
from rnad_core.memory import shortfall
from rnad_core.types import GameInfo

MOST_SOLVED_CELLS = 9

_BYTES_PER_STATE, _BYTES_BESIDES, _BYTES_PER_STATE_AND_AGENT = 160, 2**29, 9


def solver_for(name: str, board: Board) -> OwnSolver:
    if board.cells > MOST_SOLVED_CELLS:
        return OwnSolver("phantom", _solver, refusal=_too_big(name, board))
    states = _states(board)
    memory = _BYTES_BESIDES + _BYTES_PER_STATE * states
    if short := shortfall(memory):
        refusal = f"the {states:,} information states of {name} need {short}; give it more memory"
        return OwnSolver("phantom", _solver, refusal=refusal)
    return OwnSolver("phantom", _solver, states, memory, _BYTES_PER_STATE_AND_AGENT * states)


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
        f"10^{gibibytes:.0f} GiB; use a board of up to {MOST_SOLVED_CELLS} cells"
    )


def _states(board: Board) -> int:
    return sum(sum(states_by_tries(board, player)) for player in range(2))
