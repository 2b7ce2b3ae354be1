"""The ways to run a network on a batch's rows. Both give the same results on the used ones."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import TypeVar

import jax
from jax.custom_derivatives import SymbolicZero, custom_vjp_primal_tree_values
from jaxtyping import Array

from rnad_core.batch.rows import Rows
from rnad_core.chunks import Chunks
from rnad_core.types import View, Weights

_Result = TypeVar("_Result")


class AtOnce:
    """Every row, in one call."""

    def map(self, function: Callable[[View], _Result], rows: Rows) -> _Result:
        return function(rows.show(rows.records))

    def apply(
        self, apply: Callable[[Weights, View], _Result], weights: Weights, rows: Rows
    ) -> _Result:
        return self.map(functools.partial(apply, weights), rows)


@dataclasses.dataclass(frozen=True)
class InChunks:
    """Holds one chunk's activations at a time, so a gradient takes a second forward pass."""

    size: int
    skips_unused: bool = True

    def map(self, function: Callable[[View], _Result], rows: Rows) -> _Result:
        return self._chunks(rows).map(lambda some: function(rows.show(some)), rows.records)

    def apply(
        self, apply: Callable[[Weights, View], _Result], weights: Weights, rows: Rows
    ) -> _Result:
        def forward(weights: Weights) -> _Result:
            return self.map(functools.partial(apply, weights), rows)

        def keeping_weights(weights: Weights) -> tuple[_Result, Weights]:
            weights = custom_vjp_primal_tree_values(weights)
            return forward(weights), weights

        def backward(weights: Weights, cotangents: _Result) -> tuple[Weights]:
            read = [not isinstance(x, SymbolicZero) for x in jax.tree.leaves(cotangents)]

            def heads(result: _Result) -> list[Array]:
                """Only those that the loss reads, so that the others cost nothing."""
                return list(itertools.compress(jax.tree.leaves(result), read))

            gradient = self._chunks(rows).pull_back(
                lambda w, some: heads(apply(w, rows.show(some))),
                weights,
                rows.records,
                heads(cotangents),
            )
            return (gradient,)

        differentiable = jax.custom_vjp(forward)
        differentiable.defvjp(keeping_weights, backward, symbolic_zeros=True)
        return differentiable(weights)

    def _chunks(self, rows: Rows) -> Chunks:
        if self.skips_unused:
            return Chunks.of(rows.used, self.size)
        return Chunks.of_all(len(rows.legal), self.size)
