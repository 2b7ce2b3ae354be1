"""The moving average of a run's weights."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, Int

from rnad_core.types import Weights


def averaged(average: Weights, online: Weights, rate: float, update: Int[Array, ""]) -> Weights:
    """An exponential moving average with Adam's bias correction: the first weights have no share.

    `update` counts from zero.
    """
    share = rate / -jnp.expm1((update + 1) * jnp.log1p(-rate))
    return optax.incremental_update(online, average, share)


def usual_average_rate(updates: int) -> float:
    """The average then spans about the last quarter of a run."""
    return min(1.0, 7.5 / updates)
