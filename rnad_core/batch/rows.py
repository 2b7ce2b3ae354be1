"""The views that a batch's networks run on, which of them each step reads, and how they are run."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero, custom_vjp_primal_tree_values
from jaxtyping import Array, Bool, Int

from rnad_core.chunks import Chunks
from rnad_core.networks.base import Output
from rnad_core.types import View, Weights, take

Apply: TypeAlias = Callable[[Weights, View], Output]

_Result = TypeVar("_Result")


@dataclasses.dataclass(frozen=True)
class Runner:
    """Runs a function whose rows are independent. Unused rows may get any finite result."""

    size: int | None = None
    """Of a chunk. Only one chunk's activations are held, so a gradient takes a second forward
    pass. Without a size, every row is run in one call."""
    skips_unused: bool = True

    def map(self, function: Callable[[View], _Result], rows: "Rows") -> _Result:
        """The result cannot be differentiated. Use `apply` for that."""
        if self.size is None:
            return function(rows.show(rows.records))
        return self._chunks(rows).map(lambda some: function(rows.show(some)), rows.records)

    def apply(
        self, apply: Callable[[Weights, View], _Result], weights: Weights, rows: "Rows"
    ) -> _Result:
        def forward(weights: Weights) -> _Result:
            return self.map(functools.partial(apply, weights), rows)

        def keeping_weights(weights: Weights) -> tuple[_Result, Weights]:
            weights = custom_vjp_primal_tree_values(weights)
            return forward(weights), weights

        def backward(weights: Weights, cotangents: _Result) -> tuple[Weights]:
            read = [not isinstance(x, SymbolicZero) for x in jax.tree.leaves(cotangents)]

            def heads(result: _Result) -> list[Array]:
                """Keeps only the arrays that the loss reads, so that the others cost nothing."""
                return list(itertools.compress(jax.tree.leaves(result), read))

            def on_chunk(weights: Weights, records: Any) -> list[Array]:
                return heads(apply(weights, rows.show(records)))

            chunks = self._chunks(rows)
            return (chunks.pull_back(on_chunk, weights, rows.records, heads(cotangents)),)

        differentiable = jax.custom_vjp(forward)
        differentiable.defvjp(keeping_weights, backward, symbolic_zeros=True)
        return forward(weights) if self.size is None else differentiable(weights)

    def _chunks(self, rows: "Rows") -> Chunks:
        size = self.size or len(rows.legal)
        if self.skips_unused:
            return Chunks.of(rows.used, size)
        return Chunks.of_all(len(rows.legal), size)


@dataclasses.dataclass(frozen=True)
class Rows:
    records: Any
    """A pytree with `N` rows. `show` turns any of them into views."""
    show: Callable[[Any], View]
    legal: Bool[Array, "N A"]
    row: Int[Array, "T B"]
    shown: Bool[Array, "T B"]
    """The steps whose rows are needed."""
    runner: Runner = Runner()
    sparse_runner: Runner = Runner()
    """A minibatch takes this runner, since it uses only a part of the rows."""
    in_order: bool = False
    """Each step has a row of its own, in order."""
    shared: bool = False
    """Steps with the same view read the same row."""
    is_table: bool = False
    """The rows are all of the game's views, by slot."""

    @property
    def used(self) -> Bool[Array, " N"]:
        if self.in_order:
            return self.shown.ravel()
        count = len(self.legal)
        places = jnp.where(self.shown, self.row, count).ravel()
        return jnp.zeros(count, bool).at[places].set(True, mode="drop")

    def of_steps(self, steps: tuple[Any, Array]) -> tuple["Rows", Int[Array, " M"] | None]:
        """The rows of some times and games, and where they lay, unless all rows are kept."""
        row = self.row[steps]
        part = dataclasses.replace(
            self, row=row, shown=self.shown[steps], runner=self.sparse_runner, in_order=False
        )
        if self.shared or len(self.legal) <= row.size:
            return part, None
        kept, in_order = row.ravel(), jnp.arange(row.size).reshape(row.shape)
        records, legal = take((self.records, self.legal), kept)
        part = dataclasses.replace(part, records=records, legal=legal, row=in_order, in_order=True)
        fits = len(kept) <= (part.runner.size or 0)
        return dataclasses.replace(part, runner=Runner()) if fits else part, kept
