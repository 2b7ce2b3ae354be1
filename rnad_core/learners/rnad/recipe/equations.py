"""What the recipe has in place of V-trace's returns, and of NeuRD's force and threshold."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rnad_core.batch import Batch
from rnad_core.learners.rnad.equations import Steps, centred_logits, neurd_loss
from rnad_core.learners.rnad.settings import RnadSettings
from rnad_core.networks.prediction import Prediction
from rnad_core.sums import total


def td_errors(
    batch: Batch, steps: Steps, taken: Float[Array, "T B"], trace_lambda: float, discount: float
) -> Float[Array, "T B"]:
    """In place of V-trace: one return for both players, since each is the other's negative.

    With `g` the reward plus the next step's return, both from the mover's side, the TD error is
    `δ = g − taken` and the return is `v − k + λ·w·δ`. `taken` is `v`, or a critic's `q(a_t)`. The
    value is a baseline at every step, where V-trace lets the opponent's ratios multiply the return.
    """
    value, trace = steps.value - steps.valid * steps.penalty, trace_lambda * steps.ratio
    returns = batch.returns(value, discount=discount, trace=trace, action_value=taken)
    return jnp.where(steps.valid, returns - taken, 0.0)


def opponent_ratio(steps: Steps) -> Float[Array, "T B"]:
    """The product of the opponent's earlier ratios.

    Weighted by it, the histories behind an information state mix as they would under `π`.
    """

    def forward(products: Array, step: Steps) -> tuple[Array, Array]:
        moved = step.valid & (jnp.arange(2)[:, None] == step.mover)
        after = jnp.where(step.last, 1.0, jnp.where(moved, products * step.ratio, products))
        return after, jnp.where(step.mover == 0, products[1], products[0])

    return jax.lax.scan(forward, jnp.ones((2, steps.valid.shape[1])), steps)[1]


def force_loss(
    online: Prediction, advantage: Float[Array, "... A"], settings: RnadSettings
) -> Float[Array, "..."]:
    """Its descent moves each centred logit by `(π + floor)·(advantage + spring)`."""

    def softness(online: Prediction) -> Float[Array, "... A"]:
        if settings.force == "neurd":
            return jnp.ones_like(online.logits)
        return jax.lax.stop_gradient(online.policy) + settings.force_floor

    def softened(online: Prediction) -> Float[Array, "... A"]:
        return centred_logits(online) * softness(online)

    def of_spring(online: Prediction) -> Float[Array, "..."]:
        pull = spring_force(online.logits, online.legal, settings.gap, settings.spring)
        return jnp.sum(softened(online) * jax.lax.stop_gradient(pull), -1)

    if settings.logit_bound == "centred":
        force = online.per_view(softness) * advantage
        return neurd_loss(online.per_view(centred_logits), force, settings.beta)
    sprung = online.per_view(of_spring) if settings.spring else 0.0
    return -total(online.per_view(softened) * advantage) - sprung


def spring_force(
    logits: Float[Array, "... A"], legal: Bool[Array, "... A"], gap: float, spring: float
) -> Float[Array, "... A"]:
    """Draws back a logit that is more than `gap` below the largest.

    It does not look at the advantage. A bound that drops one sign of a noisy force keeps the lucky
    samples alone, and so overrates rare actions.
    """
    largest = jnp.max(jnp.where(legal, logits, -jnp.inf), -1, keepdims=True)
    return jnp.where(legal, spring * jnp.maximum(largest - logits - gap, 0.0), 0.0)
