"""Removes the small probabilities that a softmax leaves on blunders.

This is the "fine-tuning" of Perolat et al. (2022), arXiv 2206.15378.
"""

import dataclasses
from typing import Annotated

import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.settings import Range, Share


@dataclasses.dataclass(frozen=True)
class Rounding:
    """Zero turns either step off."""

    threshold: Share = 0.03
    levels: Annotated[int, Range(0, 65_536)] = 32

    def __call__(self, policy: Float[Array, "... A"]) -> Float[Array, "... A"]:
        kept = drop_unlikely(policy, self.threshold)
        return discretise(kept, self.levels) if self.levels else kept


def drop_unlikely(policy: Float[Array, "... A"], threshold: float) -> Float[Array, "... A"]:
    """Drops the actions below `threshold` and renormalises, unless that would drop them all."""
    likely = policy >= threshold
    kept = jnp.where(likely | ~likely.any(-1, keepdims=True), policy, 0.0)
    return kept / jnp.maximum(kept.sum(-1, keepdims=True), 1e-30)


def discretise(policy: Float[Array, "... A"], levels: int) -> Float[Array, "... A"]:
    """Hands out `levels` equal shares, likeliest action first, rounding each claim up."""
    order = jnp.argsort(-policy, axis=-1)
    claims = jnp.ceil(jnp.take_along_axis(policy, order, -1) * levels)
    granted = jnp.clip(levels - (jnp.cumsum(claims, -1) - claims), 0, claims)
    return jnp.take_along_axis(granted, jnp.argsort(order, axis=-1), -1) / levels
