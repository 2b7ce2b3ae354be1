"""Which of OpenSpiel's game strings are phantom games that we have rules for."""

import dataclasses

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.game import MOST_CELLS, PhantomGame
from rnad_core.families.phantom.size import solver_for
from rnad_core.games.openspiel.loading import Rules, load
from rnad_core.types import GameInfo


def board_of(rules: Rules) -> Board | None:
    """None for any other game, and for the forms that reveal the number of turns."""
    name, given = rules.game.get_type().short_name, rules.game.get_parameters()
    if given.get("obstype") != "reveal-nothing":
        return None
    if name == "phantom_ttt":
        return Board("ttt", 3, 3, given["gameversion"] == "abrupt")
    # In OpenSpiel's hex, nobody can join two sides that are the same row or column.
    if name == "dark_hex" and min(given["num_rows"], given["num_cols"]) > 1:
        return Board("hex", given["num_rows"], given["num_cols"], given["gameversion"] == "adh")
    return None


def describe(rules: Rules, info: GameInfo, backend: str) -> GameInfo:
    """Adds what our rules offer to the `info` of the game as OpenSpiel plays it."""
    if (board := board_of(rules)) is None:
        return info
    info = dataclasses.replace(info, own_solver=solver_for(info.name, board))
    if board.cells > MOST_CELLS:
        return info
    return dataclasses.replace(info, ported=True, backend="host" if backend == "host" else "device")


def port(info: GameInfo) -> PhantomGame:
    """For a game that is `ported`."""
    board = board_of(load(info.name))
    assert board is not None
    return PhantomGame(board, info)
