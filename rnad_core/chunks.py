"""Runs a function on just the wanted rows of a batch, a fixed number of them at a time.

One program serves any number of wanted rows, and the others cost nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rnad_core.types import Weights, take

_Result = TypeVar("_Result")


class Chunks(NamedTuple):
    order: Int[Array, "chunks size"]
    """Spare places point past the last row, where reads are clipped and writes are dropped."""
    needed: Int[Array, ""] | int

    @classmethod
    def of_all(cls, rows: int, size: int) -> "Chunks":
        """Every row, in a loop whose length is known when it is compiled."""
        count = -(-rows // size)
        return cls(jnp.arange(count * size).reshape(count, size), count)

    @classmethod
    def of(cls, wanted: Bool[Array, " N"], size: int) -> "Chunks":
        rows, size = len(wanted), min(size, len(wanted))
        places = -(-rows // size) * size
        place = jnp.where(wanted, jnp.cumsum(wanted) - 1, places)
        order = jnp.full(places, rows).at[place].set(jnp.arange(rows), mode="drop")
        return cls(order.reshape(-1, size), -(-wanted.sum() // size))

    def map(self, function: Callable[[Any], _Result], batch: Any) -> _Result:
        """`function` treats each row alone. The results are zero on the rows that are skipped."""
        # Under `jit`, one trace serves for the results' shapes and for the loop.
        rows, function = len(jax.tree.leaves(batch)[0]), jax.jit(function)

        def add(number: Array, results: _Result) -> _Result:
            new, places = function(self._rows(batch, number)), self.order[number]
            return jax.tree.map(lambda all_, x: all_.at[places].set(x, mode="drop"), results, new)

        shapes = jax.eval_shape(lambda: function(self._rows(batch, 0)))
        blank = jax.tree.map(lambda x: jnp.zeros((rows, *x.shape[1:]), x.dtype), shapes)
        return jax.lax.fori_loop(0, self.needed, add, blank)

    def pull_back(
        self, function: Callable[[Weights, Any], Any], weights: Weights, batch: Any, cotangents: Any
    ) -> Weights:
        """A loss's gradient in the weights, from its gradient in each row of `function`'s."""

        def add(number: Array, total: Weights) -> Weights:
            places = self.order[number]
            own = jax.tree.map(lambda x: x.at[places].get(mode="fill", fill_value=0), cotangents)
            _, back = jax.vjp(lambda w: function(w, self._rows(batch, number)), weights)
            return jax.tree.map(jnp.add, total, *back(own))

        return jax.lax.fori_loop(0, self.needed, add, jax.tree.map(jnp.zeros_like, weights))

    def _rows(self, batch: Any, number: Array | int) -> Any:
        last = len(jax.tree.leaves(batch)[0]) - 1
        return take(jax.tree.map(jnp.asarray, batch), jnp.minimum(self.order[number], last))


def in_blocks(function: Callable[[Any, np.ndarray], Any], batch: Any, size: int) -> Any:
    """On the host: calls `function` on each `size` rows, and joins its results in NumPy.

    The last block is filled with copies of the last row, so it is also told which rows are real.
    """
    count = len(jax.tree.leaves(batch)[0])
    blocks = (np.arange(first, first + size) for first in range(0, count, size))
    results = [function(take(batch, np.minimum(rows, count - 1)), rows < count) for rows in blocks]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def representatives(
    number: Int[Array, " N"], wanted: Bool[Array, " N"], numbers: int
) -> Int[Array, " N"]:
    """For each wanted row, the first wanted one with the same number. Others keep themselves."""
    rows = jnp.arange(len(number))
    first = jnp.full(numbers, len(number)).at[jnp.where(wanted, number, numbers)]
    return jnp.where(wanted, first.min(rows, mode="drop")[number], rows)


def first_equal(batch: Any, wanted: Bool[Array, " N"]) -> Int[Array, " N"]:
    """`representatives`, by the rows' contents. A few rows that have an equal keep themselves.

    Rows are grouped by a hash, and each is then compared with the first of its group.
    """
    rows, buckets = jnp.arange(len(wanted)), 16 * len(wanted)
    table = jnp.concatenate(
        [jnp.float32(x).reshape(len(rows), -1) for x in jax.tree.leaves(batch)], -1
    )
    mixed = table @ np.random.default_rng(0).random(table.shape[-1], np.float32)
    first = representatives(mixed.view(jnp.uint32) % (buckets + 1), wanted, buckets + 1)
    return jnp.where((table == table[first]).all(-1), first, rows)
