"""The ways to run a network on a batch's rows. All give the same results on the used ones."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero, custom_vjp_primal_tree_values
from jaxtyping import Array, Int

from rnad_core.batch.rows import Apply, Rows
from rnad_core.chunks import Chunks
from rnad_core.networks.base import Output
from rnad_core.types import View, Weights, take

_VISITED_SHARE = 0.55

_Result = TypeVar("_Result")
_PullBack: TypeAlias = Callable[[Callable[[Weights, View], Any], Weights, Any], Weights]
"""From a function of weights and views, the weights and cotangents, to a gradient."""


class AtOnce:
    """Every row, in one call."""

    def map(self, function: Callable[[View], _Result], rows: Rows) -> _Result:
        return function(rows.show(rows.records))

    def apply(self, apply: Apply, weights: Weights, rows: Rows) -> Output:
        return self.map(functools.partial(apply, weights), rows)


@dataclasses.dataclass(frozen=True)
class InChunks:
    """Memory holds one chunk's observations and activations, for a second forward pass."""

    size: int
    skips_unused: bool = True

    def map(self, function: Callable[[View], _Result], rows: Rows) -> _Result:
        return self._chunks(rows).map(lambda some: function(rows.show(some)), rows.records)

    def apply(self, apply: Apply, weights: Weights, rows: Rows) -> Output:
        def pull_back(heads: Any, weights: Weights, cotangents: Any) -> Weights:
            return self._chunks(rows).pull_back(
                lambda w, some: heads(w, rows.show(some)), weights, rows.records, cotangents
            )

        def forward(weights: Weights) -> Output:
            return self.map(functools.partial(apply, weights), rows)

        return _with_pull_back(forward, apply, pull_back)(weights)

    def _chunks(self, rows: Rows) -> Chunks:
        if self.skips_unused:
            return Chunks.of(rows.used, self.size)
        return Chunks.of_all(len(rows.legal), self.size)


class VisitedPart:
    """For a wide network on a table of views, of which a batch often visits about half.

    Play has run the online weights on the whole table, and XLA shares that pass with learning. So
    only the backward pass, and the other networks, are kept to the visited rows.
    """

    def map(self, function: Callable[[View], _Result], rows: Rows) -> _Result:
        views = rows.show(rows.records)

        def on_visited(order: Array) -> _Result:
            return take(function(take(views, order)), jnp.clip(jnp.cumsum(rows.used) - 1, 0))

        return self._either(rows, on_visited, lambda: function(views))

    def apply(self, apply: Apply, weights: Weights, rows: Rows) -> Output:
        views = rows.show(rows.records)

        def pull_back(heads: Any, weights: Weights, cotangents: Any) -> Weights:
            _, whole = jax.vjp(lambda w: heads(w, views), weights)

            def on_visited(order: Array) -> Weights:
                _, part = jax.vjp(lambda w: heads(w, take(views, order)), weights)
                own = jax.tree.map(lambda x: x.at[order].get(mode="fill", fill_value=0), cotangents)
                return _with_activations_of(whole, part, order)(own)[0]

            return self._either(rows, on_visited, lambda: whole(cotangents)[0])

        return _with_pull_back(lambda w: apply(w, views), apply, pull_back)(weights)

    @staticmethod
    def _either(
        rows: Rows, on_visited: Callable[[Array], _Result], on_all: Callable[[], _Result]
    ) -> _Result:
        """`on_visited` gets the used rows' numbers, and then numbers past the end."""
        used, few = rows.used, math.ceil(len(rows.legal) * _VISITED_SHARE)
        return jax.lax.cond(
            used.sum() <= few,
            lambda: on_visited(jnp.nonzero(used, size=few, fill_value=len(used))[0]),
            on_all,
        )


def _with_pull_back(
    forward: Callable[[Weights], Output], apply: Apply, pull_back: _PullBack
) -> Callable[[Weights], Output]:
    """`forward`, differentiated by `pull_back` through just those heads that the loss reads."""

    def remembering(weights: Weights) -> tuple[Output, Weights]:
        weights = custom_vjp_primal_tree_values(weights)
        return forward(weights), weights

    def backward(weights: Weights, cotangents: Output) -> tuple[Weights]:
        read = [head for head, x in enumerate(cotangents) if not isinstance(x, SymbolicZero)]

        def heads(weights: Weights, views: View) -> list[Array]:
            output = apply(weights, views)
            return [output[head] for head in read]

        return (pull_back(heads, weights, [cotangents[head] for head in read]),)

    differentiable = jax.custom_vjp(forward)
    differentiable.defvjp(remembering, backward, symbolic_zeros=True)
    return differentiable


def _with_activations_of(whole: Any, part: _Result, order: Int[Array, " D"]) -> _Result:
    """The pull-back of a pass on some rows, with its activations read from a pass on all rows.

    Whatever is replaced need not be computed. An array that is not laid out by row stays.
    """

    def pick(full: Array, own: Array) -> Array:
        if full.shape == own.shape:
            return full
        return full[order] if (full.shape[1:], len(own)) == (own.shape[1:], len(order)) else own

    leaves, structure = jax.tree.flatten(part)
    return jax.tree.unflatten(structure, list(map(pick, jax.tree.leaves(whole), leaves)))
