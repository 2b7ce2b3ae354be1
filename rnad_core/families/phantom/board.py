"""The rules of a phantom game. A set of cells is an integer with a bit for each, row by row."""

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
