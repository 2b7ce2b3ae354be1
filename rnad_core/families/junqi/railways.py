"""Junqi's moves. A set of railway squares is one word, and the boards are alike in both frames."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt32

from rnad_core.families.armies.moves import holds, is_among
from rnad_core.families.armies.rules import NOBODY, Pieces
from rnad_core.families.junqi.boards import ENGINEER, FLAG, MINE, Board


def movable(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " S"]:
    """The player's pieces that have a move. Every longer move begins with a legal single step."""
    exits = _enterable(board, pieces, player).astype(jnp.float32) @ np.float32(board.edges)
    fixed = is_among(board, pieces.kind, FLAG + MINE) | board.is_headquarters
    return (pieces.owner == player) & ~fixed & (exits > 0)


def destinations(board: Board, pieces: Pieces, square: Int[Array, ""]) -> Bool[Array, " S"]:
    reach = straight_reach(board, pieces.owner != NOBODY, square)
    reach |= _round_corners(board, pieces)[square] & board.rail_bit != 0
    return reach & _enterable(board, pieces, pieces.owner[square])


def legal_moves(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " M"]:
    """Which of `board.moves` the player can make. It gathers nothing, since that is slow."""
    origin, target = board.moves.T
    blocked = board.between[origin, target] & _rail_set(board, pieces.owner != NOBODY)
    reach = board.in_reach[origin, target] & (blocked == 0)
    free = (pieces.owner == player) & ~is_among(board, pieces.kind, FLAG + MINE)
    corners = _round_corners(board, pieces) * free
    for _ in range(board.counts @ board.is_kind(ENGINEER)):
        square = jnp.argmax(corners)
        reach |= (origin == square) & (corners[square] & board.rail_bit[target] != 0)
        corners *= np.arange(board.squares) != square
    return reach & holds(free, origin) & holds(_enterable(board, pieces, player), target)


def straight_reach(
    board: Board, occupied: Bool[Array, " S"], square: Int[Array, ""]
) -> Bool[Array, " S"]:
    """One step, or a straight run on a railway up to and including the first piece."""
    blocked = jnp.asarray(board.between)[square] & _rail_set(board, occupied)
    return jnp.asarray(board.in_reach)[square] & (blocked == 0)


def could_move(
    board: Board, occupied: Bool[Array, " S"], origin: Int[Array, ""], target: Int[Array, ""]
) -> Bool[Array, " K"]:
    """The kinds that could make a move, given that some piece did."""
    straight = straight_reach(board, occupied, origin)[target]
    return jnp.where(straight, ~board.is_kind(FLAG + MINE), board.is_kind(ENGINEER))


def _round_corners(board: Board, pieces: Pieces) -> UInt32[Array, " S"]:
    """For each engineer, the railway squares that it reaches through empty ones."""
    if ENGINEER not in board.kinds:
        return jnp.zeros(board.squares, jnp.uint32)
    stops = np.flatnonzero(board.rail_bit)
    empty = _rail_set(board, pieces.owner == NOBODY) & board.rail_bit[stops]
    reach = jnp.asarray(board.rail_neighbours[stops])
    # Each round doubles the length of the paths that are covered.
    for _ in range((len(stops) - 1).bit_length()):
        onward = jnp.where(reach & empty[:, None] != 0, reach[:, None], 0)
        reach |= jnp.bitwise_or.reduce(onward, axis=0)
    is_engineer = is_among(board, pieces.kind, ENGINEER) & (board.rail_bit > 0)
    return jnp.where(is_engineer, reach[np.cumsum(board.rail_bit > 0) - 1], 0)


def _enterable(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " S"]:
    return (pieces.owner == NOBODY) | ((pieces.owner != player) & ~board.is_camp)


def _rail_set(board: Board, chosen: Bool[Array, " S"]) -> UInt32[Array, ""]:
    return jnp.sum(chosen * board.rail_bit, dtype=jnp.uint32)
