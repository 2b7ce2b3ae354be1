"""What a rollout is."""

import functools
from typing import NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Agent
from rnad_core.rollout.trajectory import Trajectory
from rnad_core.types import Deals

Lineup: TypeAlias = tuple[Agent, ...]
"""One agent for each seat, or a single agent that takes them all."""


class RolloutOptions(NamedTuple):
    """How a learner wants its games played."""

    privileged: bool = False
    """Trajectories also hold what the waiting player sees, for a critic."""
    greedy_from: int | None = None
    """After this many decisions of a game, the likeliest action is taken and none is drawn."""
    random_moves: int = 0
    """Each game begins with up to this many random moves, which are not recorded."""


class Rollout(Protocol):
    """Plays one game for each deal, up to a horizon. `key` drives the agents' choices."""

    def play(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Trajectory: ...

    def returns(self, agents: Lineup, deals: Deals, key: PRNGKeyArray) -> Float[Array, "B P"]:
        """The returns, under the game's own discount, of a match's games.

        They are those that `play` would give, but for the random opening that some games ask for.
        """


@functools.partial(jax.jit, static_argnums=1)
def draw_deals(key: PRNGKeyArray, count: int) -> Deals:
    return jax.random.bits(key, (count, 2), jnp.uint32)
