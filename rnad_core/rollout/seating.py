"""One turn across a batch of games: each mover's agent thinks, and an action is drawn."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.rollout.base import Lineup
from rnad_core.types import Memory, View

_Tree = TypeVar("_Tree")


class Move(NamedTuple):
    action: Int[Array, " B"]
    policy: Float[Array, "B A"]
    memories: tuple[Memory, ...]


def initial_memories(agents: Lineup, players: int, games: int) -> tuple[Memory, ...]:
    """One memory for each seat, even when a single agent takes them all."""
    return tuple(agents[seat % len(agents)].initial_memory(games) for seat in range(players))


def move(
    agents: Lineup,
    memories: tuple[Memory, ...],
    view: View,
    mover: Int[Array, " B"],
    draws: Float[Array, " B"],
    key: PRNGKeyArray,
) -> Move:
    """Picks actions with the uniform `draws`. Only the mover's memory advances."""
    if len(agents) == 1:
        own = select(mover == 0, memories[0], memories[-1])
        results = [agents[0].act(view, own, key)] * len(memories)
    else:
        results = [a.act(view, memory, key) for a, memory in zip(agents, memories, strict=True)]
    policy = select(mover == 0, results[0][0], results[-1][0])
    advanced = tuple(
        select(mover == seat, results[seat][1], memory) for seat, memory in enumerate(memories)
    )
    return Move(sample(policy, view.legal, draws), policy, advanced)


def sample(
    policy: Float[Array, "B A"], legal: Bool[Array, "B A"], draws: Float[Array, " B"]
) -> Int[Array, " B"]:
    """Inverts the cumulative distribution. The action is legal even if the policy is NaN."""
    before = jnp.cumsum(policy, -1) - policy
    possible = legal & ~(policy <= 0)
    reached = possible & ~(before > draws[:, None] * policy.sum(-1, keepdims=True))
    return jnp.max(jnp.where(reached, jnp.arange(policy.shape[-1]), 0), -1)


def select(chosen: Bool[Array, " B"], first: _Tree, second: _Tree) -> _Tree:
    """For each game, `first` where `chosen` and otherwise `second`."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(chosen.reshape(-1, *[1] * (a.ndim - 1)), a, b)

    return first if first is second else jax.tree.map(pick, first, second)
