"""Sets of squares: a word for each row from the first, and a bit for each column."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Int

_Carry = TypeVar("_Carry")
Squares: TypeAlias = Any
"""`Int[Array, "rows"]`, or the same in NumPy."""

NORTH, EAST, SOUTH, WEST = DIRECTIONS = range(4)
STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
"""Rows and columns, for each direction."""


def bounded_while(
    goes_on: Callable[[_Carry], Bool[Array, ""]],
    step: Callable[[_Carry], _Carry],
    start: _Carry,
    most: int,
) -> _Carry:
    """`lax.while_loop`, for one that ends within `most` steps. A GPU idles through the rest."""
    return jax.lax.platform_dependent(
        start,
        cpu=lambda start: jax.lax.while_loop(goes_on, step, start),
        default=lambda start: jax.lax.fori_loop(
            0, most, lambda _, x: optax.tree.where(goes_on(x), step(x), x), start
        ),
    )


class Landmarks(NamedTuple):
    board: Squares
    throne: Squares
    corners: Squares
    edges: tuple[Squares, ...]
    """The edge that lies in each direction."""

    @property
    def rim(self) -> Squares:
        return union(self.edges)


@functools.cache
def landmarks(size: int) -> Landmarks:
    row, column = np.indices((size, size))
    last, middle = size - 1, size // 2
    edges = tuple(map(packed, (row == last, column == last, row == 0, column == 0)))
    corners = packed((row % last == 0) & (column % last == 0))
    return Landmarks(packed(row >= 0), packed((row == middle) & (column == middle)), corners, edges)


def packed(grid: Bool[np.ndarray, "rows columns"]) -> Squares:
    return (grid << np.arange(len(grid))).sum(-1, dtype=np.int32)


def unpacked(squares: Squares) -> Bool[Array, "... rows columns"]:
    return (squares[..., None] >> np.arange(squares.shape[-1])) & 1 == 1


def single(row: Array, column: Array, size: int) -> Squares:
    return jnp.where(jnp.arange(size) == row, 1 << column, 0)


def shifted(squares: Squares, direction: int) -> Squares:
    """Each square's neighbour in that direction, where there is one."""
    if direction in (EAST, WEST):
        return (squares << 1) & (2 ** len(squares) - 1) if direction == EAST else squares >> 1
    return jax.lax.pad(squares, np.int32(0), [(1, -1, 0) if direction == NORTH else (-1, 1, 0)])


def opposite(direction: int) -> int:
    return (direction + 2) % 4


def union(sets: Iterable[Squares]) -> Squares:
    return functools.reduce(operator.or_, sets)


def neighbours(squares: Squares) -> Squares:
    return union(shifted(squares, direction) for direction in DIRECTIONS)


def count(squares: Squares) -> Int[Array, "..."]:
    return jax.lax.population_count(squares).sum(-1)


def meet(first: Squares, second: Squares) -> Bool[Array, ""]:
    return jnp.any(first & second)


def flood(start: Squares, through: Squares, until: Squares) -> Squares:
    """All that orthogonal steps can reach. It stops early on touching `until`."""

    def growing(reached: tuple[Squares, Squares]) -> Array:
        return jnp.any(reached[0] != reached[1]) & ~meet(reached[1], until)

    def grow(reached: tuple[Squares, Squares]) -> tuple[Squares, Squares]:
        return reached[1], reached[1] | (neighbours(reached[1]) & through)

    return bounded_while(growing, grow, (jnp.zeros_like(start), start), len(start) ** 2)[1]
