"""Residual layers in which squares hear from each other."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float


def along(link: Bool[np.ndarray, "S S"], board: Float[Array, "N S D"]) -> Float[Array, "N S D"]:
    """Each square's sum over those that are linked to it, scaled by the root of their number."""
    scaled = link / np.sqrt(link.sum(-1, keepdims=True).clip(1))
    return jnp.einsum("st,ntd->nsd", scaled.astype(board.dtype), board)


class Linked(nn.Module):
    """A square hears itself, each of its links, and the board's mean."""

    links: Any

    @nn.compact
    def __call__(self, board: Float[Array, "N S D"]) -> Float[Array, "N S D"]:
        active, width = nn.relu(board), board.shape[-1]
        heard = jnp.concatenate([active, *(along(link, active) for link in self.links)], -1)
        mean = nn.Dense(width, name="mean")(active.mean(1, keepdims=True))
        hidden = nn.relu(nn.Dense(width, name="near")(heard) + mean / 2)
        return board + nn.Dense(width, name="out")(hidden) / 2


class Attending(nn.Module):
    """A pre-norm transformer block. Each head learns a bias for each kind of link."""

    links: Any
    heads: int

    @nn.compact
    def __call__(self, board: Float[Array, "N S D"]) -> Float[Array, "N S D"]:
        width, normal = board.shape[-1], nn.LayerNorm(name="attention_norm")(board)
        parts = nn.Dense(3 * width, name="attention")(normal)
        query, key, value = jnp.unstack(parts.reshape(*board.shape[:2], 3, self.heads, -1), axis=2)
        bias = self.param("link", nn.initializers.normal(2.0), (self.heads, len(self.links)))
        linked = jnp.tensordot(bias, self.links.astype(board.dtype), 1)
        heard = nn.dot_product_attention(query, key, value, linked[None]).reshape(board.shape)
        board += nn.Dense(width, name="heard")(heard)
        hidden = nn.Dense(4 * width, name="hidden")(nn.LayerNorm(name="hidden_norm")(board))
        return board + nn.Dense(width, name="out")(nn.gelu(hidden))
