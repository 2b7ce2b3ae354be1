"""The recipe's returns, and the weights that it gives to decisions."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rnad_core.batch import Batch
from rnad_core.learners.rnad.vtrace import Steps

_REACH_RATE = 0.01


def one_pass(
    steps: Steps,
    bootstrap: Float[Array, "B P"],
    trace_lambda: float | Float[Array, "T B"],
    taken: Float[Array, "T B"],
    discount: float = 1.0,
) -> tuple[Float[Array, "T B"], Float[Array, "T B"]]:
    """In place of V-trace: one return for both players, since each is the other's negative.

    With `g` the reward plus the next step's return, both from the mover's side, the TD error is
    `δ = g − taken` and the return is `v − k + λ·w·δ`. `taken` is `v`, or a critic's `q(a_t)`. The
    value is a baseline at every step, where V-trace lets the opponent's ratios multiply the return.
    """

    def back(ahead: Array, inputs: tuple[Steps, Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        step, baseline, trace = inputs
        side = jnp.where(step.mover == 0, 1.0, -1.0)
        onward = jnp.where(step.last, 0.0, discount * ahead)
        td_error = jnp.where(step.valid, side * (step.reward[:, 0] + onward) - baseline, 0.0)
        settled = jnp.where(step.valid, step.value - step.penalty, 0.0)
        # λ shortens only what earlier steps see: at zero, a step still learns from the next.
        traced = side * (settled + trace * step.ratio * td_error)
        return jnp.where(step.valid, traced, ahead), (settled + step.ratio * td_error, td_error)

    traces = jnp.broadcast_to(trace_lambda, taken.shape)
    return jax.lax.scan(back, bootstrap[:, 0], (steps, taken, traces), reverse=True)[1]


def draw_error(
    batch: Batch, chance: Float[Array, "T B"], trace_lambda: float
) -> Float[Array, "T B"]:
    """The TD error of the chance of a draw, which is the same for both players."""
    drawn, zero = batch.last & ~batch.reward.any(-1), jnp.zeros_like(chance)
    steps = Steps(batch.valid, batch.last, zero, drawn[..., None], zero, zero + 1, chance)
    end = (batch.truncated * chance[-1])[:, None]
    return one_pass(steps, end, batch.traces(trace_lambda), chance)[1]


def opponent_ratio(steps: Steps) -> Float[Array, "T B"]:
    """The product of the opponent's earlier ratios.

    Weighted by it, the histories behind an information state mix as they would under `π`.
    """

    def forward(products: Array, step: Steps) -> tuple[Array, Array]:
        moved = step.valid & (jnp.arange(2)[:, None] == step.mover)
        after = jnp.where(step.last, 1.0, jnp.where(moved, products * step.ratio, products))
        return after, jnp.where(step.mover == 0, products[1], products[0])

    return jax.lax.scan(forward, jnp.ones((2, steps.valid.shape[1])), steps)[1]


def balanced(
    batch: Batch,
    weight: Float[Array, "T B"],
    reach: Float[Array, " S"],
    update: Int[Array, ""],
    power: float,
) -> tuple[Float[Array, "T B"], Float[Array, " S"]]:
    """Divides each view's weight by a power of its running mean, and returns that mean too."""
    rate = jnp.maximum(_REACH_RATE, 1 / (update + 1))
    reach = (1 - rate) * reach + rate * batch.pool(weight)
    lift = (reach + 1e-9) ** -power
    return weight * batch.spread(lift) * reach.sum() / jnp.sum(reach * lift), reach
