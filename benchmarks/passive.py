"""A Junqi player that attacks only when a quiet move would lose, and otherwise moves at random.

rnad --module benchmarks/passive.py match "junqi(moves=whole,rules=competition)" trained passive
"""

from typing import Any

import jax
import jax.numpy as jnp

from rnad_core.agents.base import uniform_policy
from rnad_core.families.armies.observation import split


class Passive:
    def __init__(self, game: Any) -> None:
        self._facts = game.facts

    def act(self, view: Any, memory: None, key: jax.Array) -> tuple[jax.Array, None]:
        facts = self._facts
        seen = jax.vmap(lambda x: split(facts, x))(view.observation)
        is_attack = seen.enemy[:, facts.ends[:, 1], 0] > 0
        must = jnp.round(seen.clocks[:, :1, 1] * facts.quiet_limit) == facts.quiet_limit - 1
        wanted = view.legal & (is_attack == must)
        return uniform_policy(jnp.where(wanted.any(-1, keepdims=True), wanted, view.legal)), None


AGENTS = {"passive": Passive}
