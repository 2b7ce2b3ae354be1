"""Two-player V-trace: value targets and action values of the regularised game."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.batch import Batch
from rnad_core.learners.rnad.regularisation import Regularised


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
