"""A trajectory from each mover's own side: what a decision led to, and what followed in all."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import Trajectory


class Sequel(NamedTuple):
    """From a decision to the same player's next one. The opponent's views never enter it."""

    reward: Float[Array, "T B"]
    next_row: Int[Array, "T B"]
    ended: Bool[Array, "T B"]
    """The game finished first. A game that was only cut has a next row."""
    known: Bool[Array, "T B"]
    """False on padding, and where the game was cut on the opponent's turn."""


def sequels(trajectory: Trajectory) -> Sequel:
    players = jnp.arange(trajectory.reward.shape[-1])

    def back(ahead: Sequel, step: tuple[Array, ...]) -> tuple[Sequel, Sequel]:
        row, mover, reward, valid, last = (x.reshape(len(x), -1) for x in step)
        ahead = _where(last, (0.0, 0, True, True), ahead)
        ahead = ahead._replace(reward=ahead.reward + reward)
        own = Sequel(*(jnp.take_along_axis(x, mover, -1)[:, 0] for x in ahead))
        return _where(valid & (mover == players), (0.0, row, False, True), ahead), own

    cut, nothing = trajectory.cut[:, None], jnp.zeros_like(trajectory.reward[0])
    known = ~cut | (trajectory.cut_mover[:, None] == players)
    end = Sequel(*jnp.broadcast_arrays(nothing, trajectory.cut_row[:, None], ~cut, known))
    steps = (
        trajectory.row,
        trajectory.mover,
        trajectory.reward,
        trajectory.valid,
        last_steps(trajectory),
    )
    found = jax.lax.scan(back, end, steps, reverse=True)[1]
    return found._replace(known=found.known & trajectory.valid)


def returns_to_go(
    trajectory: Trajectory, at_cut: Float[Array, " B"], discount: float
) -> Float[Array, "T B"]:
    """The mover's discounted rewards from each step on. A cut game goes on at its value."""

    def back(ahead: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, valid, last = step
        total = jnp.where(valid[:, None], reward + discount * ahead * ~last[:, None], ahead)
        return total, total

    steps = trajectory.reward, trajectory.valid, last_steps(trajectory)
    totals = jax.lax.scan(back, values_beyond(trajectory, at_cut), steps, reverse=True)[1]
    return jnp.take_along_axis(totals, trajectory.mover[..., None], -1)[..., 0]


def values_beyond(trajectory: Trajectory, at_cut: Float[Array, " B"]) -> Float[Array, "B P"]:
    """Each player's value after the last step: zero, unless the game was cut."""
    at_cut = jnp.where(trajectory.cut, at_cut, 0.0)[:, None]
    players = jnp.arange(trajectory.reward.shape[-1])
    return jnp.where(trajectory.cut_mover[:, None] == players, at_cut, -at_cut)


def last_steps(trajectory: Trajectory) -> Bool[Array, "T B"]:
    return jnp.zeros_like(trajectory.valid) if trajectory.last is None else trajectory.last


def _where(chosen: Array, fresh: tuple[Array | float, ...], kept: Sequel) -> Sequel:
    return Sequel(*(jnp.where(chosen, a, b) for a, b in zip(fresh, kept, strict=True)))
