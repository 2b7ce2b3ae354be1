"""The two ways to number decisions, both in the mover's own frame.

split  an action is a square, and a move takes two: its origin, then its target
whole  an action is one of `board.home` to deploy on, or after those one of `board.moves`
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rnad_core.families.junqi import rules as engine
from rnad_core.families.junqi.boards import Board
from rnad_core.families.junqi.rules import Pieces, Rules, State


def count(rules: Rules) -> int:
    return len(ends(rules.board)) if rules.moves == "whole" else rules.board.squares


def ends(board: Board) -> Int[np.ndarray, "A 2"]:
    """Each whole action's origin and target. For a placement, both are its square."""
    return np.concatenate([np.stack([board.home] * 2, -1), board.moves])


def step(rules: Rules, state: State, action: Int[Array, ""]) -> State:
    board = rules.board
    if rules.moves == "split":
        return engine.step(rules, state, engine.square_in_frame(board, action, state.mover))
    origin, target = engine.square_in_frame(board, jnp.asarray(ends(board))[action], state.mover)
    return engine.play(rules, state, origin, target)


def legal(rules: Rules, state: State) -> Bool[Array, " A"]:
    board = rules.board
    squares = engine.in_frame(board, state.legal, state.mover)
    if rules.moves == "split":
        return squares
    pieces = Pieces(*(engine.in_frame(board, x, state.mover) for x in state.pieces))
    moves, deploying = (
        engine.legal_moves(board, pieces, state.mover),
        engine.is_deploying(rules, state),
    )
    return jnp.concatenate([squares[board.home] & deploying, moves & ~deploying & ~state.ended])
