"""A batch from each mover's own side: what happens from a decision to that player's next.

The advantages over those transitions are GAE's (Schulman et al., 2016, arXiv 1506.02438).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.batch import Batch


class NextDecision(NamedTuple):
    """The opponent is part of the world, so its views never enter."""

    reward: Float[Array, "T B"]
    time: Int[Array, "T B"]
    ended: Bool[Array, "T B"]
    """The game finished first. One that was only truncated has a next `time`."""
    known: Bool[Array, "T B"]
    """False on padding, and where the game was truncated on the opponent's turn."""

    def of(self, steps: Array) -> Array:
        """An array led by `[T, B]`, at each step's next decision."""
        return steps[self.time, jnp.arange(self.time.shape[1])]


def next_decisions(batch: Batch) -> NextDecision:
    length, _, players = batch.reward.shape
    seats = jnp.arange(players)

    def back(ahead: NextDecision, step: tuple[Array, ...]) -> tuple[NextDecision, NextDecision]:
        time, *columns = step
        mover, reward, valid, last = (x.reshape(len(x), -1) for x in columns)
        ahead = _where(last, (0.0, 0, True, True), ahead)
        ahead = ahead._replace(reward=ahead.reward + reward)
        own = NextDecision(*(jnp.take_along_axis(x, mover, -1)[:, 0] for x in ahead))
        return _where(valid & (mover == seats), (0.0, time, False, True), ahead), own

    ended = ~batch.truncated[:, None]
    known = ended | (batch.mover[-1][:, None] == seats)
    end = jnp.broadcast_arrays(jnp.zeros_like(batch.reward[0]), length - 1, ended, known)
    steps = jnp.arange(length), batch.mover, batch.reward, batch.valid, batch.last
    found = jax.lax.scan(back, NextDecision(*end), steps, reverse=True)[1]
    return found._replace(known=found.known & batch.valid)


def _where(chosen: Array, fresh: tuple[Array | float, ...], kept: NextDecision) -> NextDecision:
    return NextDecision(*(jnp.where(chosen, a, b) for a, b in zip(fresh, kept, strict=True)))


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
