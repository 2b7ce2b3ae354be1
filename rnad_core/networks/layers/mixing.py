"""Residual layers in which squares hear from each other.

A board is `[D, N, S]`: planes, views and squares. A dense layer and a sum over linked squares are
then each one matrix product, with no transposing in between. On a CPU, gathering each square's
few neighbours is no faster than that product, and its gradient is slower.
"""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


def along(link: Bool[np.ndarray, "S S"], board: Float[Array, "D N S"]) -> Float[Array, "D N S"]:
    """Each square's sum over those that are linked to it, scaled by the root of their number."""
    scaled = link / np.sqrt(link.sum(-1, keepdims=True).clip(1))
    return (board.reshape(-1, len(link)) @ scaled.T.astype(board.dtype)).reshape(board.shape)


def as_board(groups: Sequence[Float[Array, "N S planes"]]) -> Float[Array, "D N S"]:
    return jnp.concatenate([jnp.moveaxis(x, -1, 0) for x in groups])


def twinned(
    module: nn.Module, name: str, spread: float, twins: Int[np.ndarray, " N"], *row: int
) -> Float[Array, "N ..."]:
    """A table whose twin rows start alike and get the same gradient, so that they stay alike.

    What is learned on one side of the board then holds on the other. Any table is read as it is.
    """

    def first(key: Array) -> Array:
        drawn = spread * jax.random.normal(key, (len(twins), *row))
        return drawn[np.minimum(twins, np.arange(len(twins)))]

    table = module.param(name, first)
    shared = (table + table[twins]) / 2
    return jax.lax.stop_gradient(table) + (shared - jax.lax.stop_gradient(shared))


class Dense(nn.Module):
    """`nn.Dense` on the first axis, with the same weights."""

    width: int
    kernel_init: Any = nn.linear.default_kernel_init

    @nn.compact
    def __call__(self, board: Float[Array, "D N S"]) -> Float[Array, "E N S"]:
        kernel = self.param("kernel", self.kernel_init, (len(board), self.width))
        bias = self.param("bias", nn.initializers.zeros, (self.width,))
        # As one matrix, since XLA would transpose a board for the kernel's gradient.
        planes = kernel.T @ board.reshape(len(board), -1) + bias[:, None]
        return planes.reshape(self.width, *board.shape[1:])


class Linked(nn.Module):
    """A square hears itself, each of its links, and the board's mean."""

    links: Any

    @nn.compact
    def __call__(self, board: Float[Array, "D N S"]) -> Float[Array, "D N S"]:
        active, width = nn.relu(board), len(board)
        heard = jnp.concatenate([active, *(along(link, active) for link in self.links)])
        mean = Dense(width, name="mean")(active.mean(-1, keepdims=True))
        hidden = nn.relu(Dense(width, name="near")(heard) + mean / 2)
        return board + Dense(width, name="out")(hidden) / 2


class Attending(nn.Module):
    """A pre-norm transformer block. Each head learns a bias for each kind of link."""

    links: Any
    heads: int

    @nn.compact
    def __call__(self, board: Float[Array, "D N S"]) -> Float[Array, "D N S"]:
        board = jnp.moveaxis(board, 0, -1)
        width, normal = board.shape[-1], nn.LayerNorm(name="attention_norm")(board)
        parts = nn.Dense(3 * width, name="attention")(normal)
        query, key, value = jnp.unstack(parts.reshape(*board.shape[:2], 3, self.heads, -1), axis=2)
        bias = self.param("link", nn.initializers.normal(2.0), (self.heads, len(self.links)))
        linked = jnp.tensordot(bias, self.links.astype(board.dtype), 1)
        heard = nn.dot_product_attention(query, key, value, linked[None]).reshape(board.shape)
        board += nn.Dense(width, name="heard")(heard)
        hidden = nn.Dense(4 * width, name="hidden")(nn.LayerNorm(name="hidden_norm")(board))
        return jnp.moveaxis(board + nn.Dense(width, name="out")(nn.gelu(hidden)), -1, 0)
