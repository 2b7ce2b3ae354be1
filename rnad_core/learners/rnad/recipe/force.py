"""A softer force on the logits than NeuRD's, and a spring in place of its threshold."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rnad_core.learners.rnad.neurd import centred_logits, neurd_loss
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.prediction import Prediction
from rnad_core.sums import total


def policy_loss(
    online: Prediction, advantage: Float[Array, "... A"], settings: RnadSettings
) -> Float[Array, "..."]:
    """Its descent moves each centred logit by `(π + floor)·(advantage + spring)`."""

    def softness(online: Prediction) -> Float[Array, "... A"]:
        if settings.force == "neurd":
            return jnp.ones_like(online.logits)
        return jax.lax.stop_gradient(online.policy) + settings.force_floor

    def sprung(online: Prediction) -> tuple[Array, Array]:
        softened = centred_logits(online) * softness(online)
        pull = spring_force(online.logits, online.legal, settings.gap, settings.spring)
        return softened, jnp.sum(softened * jax.lax.stop_gradient(pull), -1)

    if settings.logit_bound == "centred":
        force = online.per_view(softness) * advantage
        return neurd_loss(online.per_view(centred_logits), force, settings.beta)
    softened, of_spring = online.per_view(sprung)
    return -total(softened * advantage) - of_spring


def spring_force(
    logits: Float[Array, "... A"], legal: Bool[Array, "... A"], gap: float, spring: float
) -> Float[Array, "... A"]:
    """Draws back a logit that is more than `gap` below the largest.

    It does not look at the advantage. A bound that drops one sign of a noisy force keeps the lucky
    samples alone, and so overrates rare actions.
    """
    largest = jnp.max(jnp.where(legal, logits, -jnp.inf), -1, keepdims=True)
    return jnp.where(legal, spring * jnp.maximum(largest - logits - gap, 0.0), 0.0)
