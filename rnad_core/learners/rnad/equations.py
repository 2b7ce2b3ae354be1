"""The equations of R-NaD as published, with the numbers that they have in docs/learners/rnad.md.

The mover pays the other player for straying from the anchor. V-trace values that regularised game,
and NeuRD (Hennes et al., 2020, arXiv 1906.00190) moves the logits.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.batch import Batch
from rnad_core.networks.prediction import Prediction
from rnad_core.sums import total


class Regularised(NamedTuple):
    policy: Float[Array, "... A"]
    penalties: Float[Array, "... A"]
    """`η·L(a)`, which is zero on illegal actions."""
    penalty: Float[Array, "..."]
    """Their mean under the policy."""


def log_ratio(
    online: Prediction, anchor: Prediction, old_anchor: Prediction, alpha: Array
) -> Float[Array, "... A"]:
    """The transformation's `L = log π − α·log π_anchor − (1 − α)·log π_old_anchor` (1)."""
    return online.log_policy - alpha * anchor.log_policy - (1 - alpha) * old_anchor.log_policy


def regularised(policy: Float[Array, "... A"], penalties: Float[Array, "... A"]) -> Regularised:
    """The transformed reward's `k = η·Σ π(a)L(a)` (2)."""
    return Regularised(policy, penalties, jnp.sum(policy * penalties, -1))


class Steps(NamedTuple):
    valid: Bool[Array, "T B"]
    last: Bool[Array, "T B"]
    mover: Int[Array, "T B"]
    reward: Float[Array, "T B P"]
    penalty: Float[Array, "T B"]
    ratio: Float[Array, "T B"]
    value: Float[Array, "T B"]

    @classmethod
    def of(cls, batch: Batch, game: Regularised, value: Float[Array, "T B"]) -> Self:
        """With the importance ratio `w = π(a_t)/μ(a_t)`, and the mover's value `v`."""
        ratio = jnp.where(batch.valid, batch.taken(game.policy) / batch.behaviour, 1.0)
        return cls(batch.valid, batch.last, batch.mover, batch.reward, game.penalty, ratio, value)


def vtrace(
    steps: Steps, bootstrap: Float[Array, "B P"], trace_lambda: float, c_bar: float, rho_bar: float
) -> tuple[Float[Array, "T B"], Float[Array, "T B"]]:
    """The v-trace recursion (3), undiscounted: each mover's value target `z` and TD error `δ`."""
    zero, one = jnp.zeros_like(bootstrap), jnp.ones_like(bootstrap)

    def back(carried: Array, step: Steps) -> tuple[Array, tuple[Array, Array]]:
        valid, last, mover, r, penalty, w, v = (x.reshape(len(x), -1) for x in step)
        R, U, V, Z, W = jnp.where(last, jnp.stack([zero] * 4 + [one]), carried)  # noqa: N806
        own = mover == jnp.arange(2)
        k = jnp.where(own, -penalty, penalty)
        z = v + jnp.minimum(rho_bar, w * W) * (r + k + U + V - v)
        z += trace_lambda * jnp.minimum(c_bar, w * W) * (Z - V)
        td_error = r + R + W * Z - v
        moving = jnp.stack([zero, zero, v * one, z, one])
        waiting = jnp.stack([k + w * (r + R), r + k + U, V, Z, w * W])
        found = jnp.sum(z, -1, where=valid & own), jnp.sum(td_error, -1, where=valid & own)
        return jnp.where(valid, jnp.where(own, moving, waiting), carried), found

    end = jnp.stack([zero, zero, bootstrap, bootstrap, one])
    return jax.lax.scan(back, end, steps, reverse=True)[1]


def action_values(
    batch: Batch, baseline: Array, penalties: Array, td_error: Float[Array, "T B"]
) -> Float[Array, "T B A"]:
    """The estimate `Q(a) = v − η·L(a) + [a = a_t]/μ(a_t)·δ` (4), where `baseline` is `v`."""
    taken = jax.nn.one_hot(batch.action, penalties.shape[-1])
    return baseline - penalties + taken * (td_error / batch.behaviour)[..., None]


def loss_weights(batch: Batch) -> Float[Array, "T B"]:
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


def phase(
    update: Int[Array, ""], sizes: Sequence[int], repeats: Sequence[int]
) -> tuple[Float[Array, ""], Bool[Array, ""]]:
    """The interpolation `α = min(1, 2n/Δ)` (8), and whether this is an iteration's last update.

    Iterations of `sizes[i]` updates come `repeats[i]` times, or once, and the last size for ever.
    """
    start, size, boundary = jnp.int32(0), jnp.int32(sizes[0]), 0
    for earlier, count, later in zip(sizes, repeats or [1] * len(sizes), sizes[1:], strict=False):
        boundary = min(boundary + earlier * count, jnp.iinfo(jnp.int32).max)
        start = jnp.where(update >= boundary, boundary, start)
        size = jnp.where(update >= boundary, later, size)
    done = (update - start) % size
    return jnp.minimum(1.0, 2.0 * done / size), done == size - 1
