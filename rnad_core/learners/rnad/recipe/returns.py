"""The recipe's returns, and the weights that it gives to decisions."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.batch import Batch
from rnad_core.learners.rnad.vtrace import Steps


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
