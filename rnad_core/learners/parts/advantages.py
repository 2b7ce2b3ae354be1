"""Generalised advantage estimation (Schulman et al., 2016, arXiv 1506.02438), seat by seat."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.learners.parts.experience import last_steps, sequels
from rnad_core.types import Trajectory


def advantages(
    trajectory: Trajectory,
    values: Float[Array, " N"],
    ratio: Float[Array, "T B"],
    *,
    discount: float,
    gae_lambda: float,
) -> Float[Array, "T B"]:
    """`A = δ + γλ·c'·A'`, where a prime marks the same player's next decision.

    The opponent is part of the world, so its views never enter. `c` is `min(1, π/μ)`: what followed
    a move that the policy would seldom make counts for little.
    """
    sequel, players = sequels(trajectory), jnp.arange(trajectory.reward.shape[-1])
    onward = jnp.where(sequel.ended, 0.0, discount * values[sequel.next_row])
    errors = jnp.where(sequel.known, sequel.reward + onward - values[trajectory.row], 0.0)

    def back(ahead: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        error, trace, mover, valid, last = (x[:, None] for x in step)
        ahead, own = ahead * ~last, valid & (mover == players)
        advantage = error + discount * gae_lambda * ahead
        return jnp.where(own, trace * advantage, ahead), jnp.sum(advantage * own, -1)

    steps = (
        errors,
        jnp.minimum(1, ratio),
        trajectory.mover,
        trajectory.valid,
        last_steps(trajectory),
    )
    return jax.lax.scan(back, jnp.zeros_like(trajectory.reward[0]), steps, reverse=True)[1]
