"""Several agents as one opponent: each game draws a member, who plays all of that game."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.agents.base import Agent, OnHost, Reactive, shown_to
from rnad_core.errors import RnadError
from rnad_core.types import Memory, View, pytree_dataclass, static_dataclass

PAST = "past"
"""The name, in a pool, of the run's own checkpoints."""


@pytree_dataclass
class Mixture:
    """Its memory is each game's member, drawn at the first turn, and the members' own memories."""

    members: tuple[Agent, ...]
    shares: Float[Array, " K"]
    chunk: ClassVar[int] = 256

    def initial_memory(self, games: int) -> Memory:
        return jnp.full(games, -1), tuple(x.initial_memory(games) for x in self.members)

    def act(self, view: View, memory: Memory, key: PRNGKeyArray) -> tuple[Array, Memory]:
        (chosen, memories), (draw_key, key) = memory, jax.random.split(key)
        drawn = jax.random.choice(draw_key, len(self.members), chosen.shape, p=self.shares)
        chosen = jnp.where(chosen < 0, drawn, chosen)
        answers = [
            member.act(shown_to(member, view, chosen == number), own, key)
            for number, (member, own) in enumerate(zip(self.members, memories, strict=True))
        ]
        policies, memories = zip(*answers, strict=True)
        return jnp.stack(policies)[chosen, jnp.arange(len(chosen))], (chosen, memories)


@static_dataclass
class Past(Reactive):
    """Holds a place, which the training loop gives to one of the run's checkpoints."""


def make_pool(shares: Mapping[str, float], build: Callable[[str], Agent]) -> Agent | None:
    """`build` makes the agent of each name."""
    members = {name: build(name) for name in shares}
    if len(members) < 2:
        return next(iter(members.values()), None)
    for name in (name for name, agent in members.items() if isinstance(agent, OnHost)):
        raise RnadError(f"opponent: {name} is asked outside JAX, so it cannot mix; name it alone")
    weights = np.array([*shares.values()])
    return Mixture(tuple(members.values()), jnp.float32(weights / weights.sum()))


def wants_past(pool: Agent | None) -> bool:
    return any(map(_is_past, jax.tree.leaves(pool, _is_past)))


def with_past(pool: Agent | None, checkpoint: Agent) -> Agent:
    return jax.tree.map(lambda x: checkpoint if _is_past(x) else x, pool, is_leaf=_is_past)


def _is_past(node: Any) -> bool:
    return isinstance(node, Past)
