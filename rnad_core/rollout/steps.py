"""One step across a batch of games on the device: its randomness, and its record."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from rnad_core.games.base import State
from rnad_core.types import Deals, View


class Step(NamedTuple):
    view: View
    policy: Float[Array, "B A"]
    mover: Int[Array, " B"]
    action: Int[Array, " B"]
    behaviour: Float[Array, " B"]
    reward: Float[Array, "B P"]
    valid: Bool[Array, " B"]
    last: Bool[Array, " B"]
    state: State

    def including(self, later: "Step") -> Self:
        """With the reward and the ending of a step that gets no record of its own."""
        return self._replace(reward=self.reward + later.reward, last=self.last | later.last)


class Chance(NamedTuple):
    game: PRNGKeyArray
    next_deal: PRNGKeyArray
    draws: Float[Array, " B"]
    thinking: PRNGKeyArray

    @classmethod
    def of(cls, deals: Deals, key: PRNGKeyArray, steps: int, moves: int) -> Self:
        """Draws the randomness of several steps. Only the first `moves` of them change a game."""
        counter = jnp.arange(1, steps + 1)[:, None]
        return cls(
            game=counted(deals, counter),
            next_deal=counted(deals, counter + moves),
            draws=jax.random.uniform(key, (steps, len(deals))),
            thinking=counted(jax.random.key_data(key)[None], counter + 1)[:, 0],
        )


def counted(seeds: UInt32[Array, "B 2"], count: Int[Array, "..."]) -> PRNGKeyArray:
    """Distinct keys give independent draws, so random seeds need no further hash."""
    step = jnp.stack([jnp.zeros_like(count), count], -1)
    return jax.random.wrap_key_data(seeds + step.astype(jnp.uint32))
