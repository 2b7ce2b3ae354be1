"""Generalised advantage estimation (Schulman et al., 2016, arXiv 1506.02438), seat by seat."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.batch import Batch
from rnad_core.learners.parts.transitions import next_decisions


def advantages(
    batch: Batch,
    value: Float[Array, "T B"],
    ratio: Float[Array, "T B"],
    *,
    discount: float,
    gae_lambda: float,
) -> Float[Array, "T B"]:
    """`A = δ + γλ·c'·A'`, where a prime marks the same player's next decision.

    `c` is `min(1, π/μ)`: what followed a move that the policy would seldom make counts for little.
    """
    then, seats = next_decisions(batch), jnp.arange(batch.reward.shape[-1])
    at_end = batch.bootstrap(value)[jnp.arange(value.shape[1]), batch.mover]
    onward = jnp.where(then.ended, 0.0, jnp.where(then.known, then.of(value), at_end))
    td_errors = jnp.where(batch.valid, then.reward + discount * onward - value, 0.0)

    def back(ahead: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        td_error, trace, mover, valid, last = (x[:, None] for x in step)
        ahead, own = ahead * ~last, valid & (mover == seats)
        advantage = td_error + discount * gae_lambda * ahead
        return jnp.where(own, trace * advantage, ahead), jnp.sum(advantage * own, -1)

    steps = td_errors, jnp.minimum(1, ratio), batch.mover, batch.valid, batch.last
    return jax.lax.scan(back, jnp.zeros_like(batch.reward[0]), steps, reverse=True)[1]


def importance_ratio(batch: Batch, log_prob: Float[Array, "T B"]) -> Float[Array, "T B"]:
    """`π/μ` at the learner's own decisions, and one elsewhere. It has no gradient."""
    ratio = jnp.exp(jax.lax.stop_gradient(log_prob)) / jnp.maximum(batch.behaviour, 1e-30)
    return jnp.where(batch.own, ratio, 1.0)
