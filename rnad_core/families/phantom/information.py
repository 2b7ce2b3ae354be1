"""Which information states a phantom game has, and how many.

An information state is a player's tries in order, each with its outcome. Whether a try can lead to
another decision depends only on two sets: the player's `own` stones, and the opponent's stones that
are `known` to them.
"""

import functools

import numpy as np
from jaxtyping import Bool

from rnad_core.families.phantom.board import Board


@functools.cache
def decides(board: Board, player: int) -> Bool[np.ndarray, "own known"]:
    """Whether the player can be the one to move with those two sets.

    That takes a set of opposing stones that includes the known ones, has a size that the turns so
    far allow, and has not ended the game.
    """
    sets = np.arange(board.full + 1)
    own, other, size = sets[:, None], sets, np.bitwise_count(sets).astype(int)
    ended = board.wins[player][own] | board.wins[1 - player][other] | (own | other == board.full)
    # A bit for each size that such a set can have.
    sizes = np.where(ended | (own & other > 0), 0, 1 << size)
    for cell in range(board.cells):
        sizes |= sizes[:, sets | 1 << cell]
    if not board.abrupt:
        return sizes >> size[own] + player & 1 > 0
    # The opponent has had a turn for each try, and lost at most one to each of the player's stones.
    allowed = (2 << size[own]) - 1 << size + player
    # The game's first try cannot fail.
    return (sizes & allowed > 0) & ((own > 0) | (other == 0) | (player == 1))


@functools.cache
def states_by_tries(board: Board, player: int) -> tuple[int, ...]:
    """How many information states the player has after no try, after one, and so on."""
    possible, counts = decides(board, player), []
    own, known = np.nonzero(possible)
    orders = np.zeros(possible.shape, np.int64)
    orders[0, 0] = 1
    for tries in range(board.cells):
        level = np.bitwise_count(own | known) == tries
        a, b = own[level], known[level]
        for bit in 1 << np.arange(board.cells):
            orders[a, b] += (a & bit > 0) * orders[a ^ bit, b] + (b & bit > 0) * orders[a, b ^ bit]
        counts.append(int(orders[a, b].sum()))
    return tuple(count for count in counts if count)
