"""The losses: NeuRD (Hennes et al., 2020, arXiv 1906.00190), and the value's regression."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.batch import Batch
from rnad_core.networks.prediction import Prediction
from rnad_core.sums import total


def weights(batch: Batch) -> Float[Array, "T B"]:
    """Both losses are a mean over each player's decisions, summed over the two players."""
    first, second = (jnp.maximum(batch.sum(batch.mover == player), 1) for player in range(2))
    return batch.valid / jnp.where(batch.mover == 0, first, second)


def advantages(q: Float[Array, "... A"], policy: Array, clip: float) -> Float[Array, "... A"]:
    """NeuRD's force, `A(a) = Q(a) − Σ π(b)Q(b)` (5), which is held constant."""
    advantage = q - total(policy * q)[..., None]
    return jax.lax.stop_gradient(jnp.clip(advantage, -clip, clip))


def centred_logits(online: Prediction) -> Float[Array, "... A"]:
    """`l(a)` in (6): less the mean of the legal logits, and zero on illegal actions."""
    mean = total(jnp.where(online.legal, online.logits, 0.0)) / online.legal.sum(-1).clip(1)
    return jnp.where(online.legal, online.logits - mean[..., None], 0.0)


def neurd_loss(centred: Array, force: Float[Array, "... A"], beta: float) -> Float[Array, "..."]:
    """The NeuRD update (6): each logit moves by its force, unless that takes it further past ±β."""
    is_free = jnp.where(force > 0, centred < beta, centred > -beta)
    return -total(centred * jnp.where(is_free, force, 0.0))
