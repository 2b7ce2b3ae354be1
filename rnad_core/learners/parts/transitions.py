"""A batch from each mover's own side: what happens from a decision to that player's next."""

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
