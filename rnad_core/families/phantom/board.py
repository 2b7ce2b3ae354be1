"""The rules of a phantom game, and the information states that follow from them.

A set of cells is an integer with a bit for each, row by row.

An information state is a player's tries in order, each with its outcome. Whether a try can lead to
another decision depends only on two sets: the player's `own` stones, and the opponent's stones that
are `known` to them.
"""

import dataclasses
import functools
from typing import Literal

import numpy as np
from jaxtyping import Bool, Int


@dataclasses.dataclass(frozen=True)
class Board:
    kind: Literal["ttt", "hex"]
    rows: int
    columns: int
    abrupt: bool
    """Trying a cell that holds the opponent's stone loses the turn. Otherwise one tries again."""

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def full(self) -> int:
        return (1 << self.cells) - 1

    @functools.cached_property
    def wins(self) -> Bool[np.ndarray, "P sets"]:
        """For each player, whether each set of their stones wins."""
        sets = np.arange(self.full + 1)
        grid = 1 << np.arange(self.cells).reshape(self.rows, self.columns)
        if self.kind == "hex":
            return np.stack([_joins(sets, grid), _joins(sets, grid.T)])
        diagonals = [np.trace(grid), np.trace(grid[::-1])] if self.rows == self.columns else []
        lines = [*grid.sum(0), *grid.sum(1), *diagonals]
        return np.stack([np.any([sets & line == line for line in lines], 0)] * 2)


def _joins(
    sets: Int[np.ndarray, " sets"], grid: Int[np.ndarray, "rows columns"]
) -> Bool[np.ndarray, " sets"]:
    """Whether each set has a path from the grid's first row to its last, among hexagonal cells."""
    links = [(grid[:, :-1], grid[:, 1:]), (grid[:-1], grid[1:]), (grid[:-1, 1:], grid[1:, :-1])]
    pairs = np.concatenate([(a | b).ravel() for a, b in links])
    reached, before = sets & grid[0].sum(), np.zeros_like(sets)
    while not np.array_equal(reached, before):
        before = reached
        for pair in pairs:
            reached = reached | np.where(reached & pair, sets & pair, 0)
    return reached & grid[-1].sum() > 0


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
