"""A scripted Stratego player, which reads nothing but its own observation.

Each piece walks towards the best fight in its sight, and steps away from pieces that may beat it.
The flag stands in the back row with some bombs beside it, and the rest of the army is shuffled.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.agents.base import Reactive
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.observation import Planes, split
from rnad_core.families.armies.sight import Maps, sight
from rnad_core.networks.base import policy
from rnad_core.types import View, static_dataclass

_WEIGHTS = Maps(
    way_to_prey=6.0,
    prey=8.0,
    gain=20.0,
    threat=-6.0,
    danger=0.0,
    way_to_stranger=2.0,
    way_to_flag=4.0,
    way_to_intruder=1.0,
)
_STEPS = 20
_BOLDNESS = 4.0
"""What any fight is worth beyond its material: it shows a rank, and puts off the draw."""


@static_dataclass
class StrategoHeuristic(Reactive):
    facts: ArmyFacts

    def policy(self, view: View) -> Float[Array, "B A"]:
        seen = jax.vmap(lambda x: split(self.facts, x))(view.observation)
        scores = jax.vmap(self._placements)(seen), self._moves(seen)
        return policy(jnp.concatenate(scores, -1), view.legal)

    def _placements(self, seen: Planes[Array]) -> Float[Array, " H"]:
        facts, home = self.facts, self.facts.home_squares
        placed = jnp.minimum(seen.own.sum().astype(int), len(facts.order) - 1)
        kind, rows = jnp.asarray(facts.order)[placed], home // facts.columns
        guards = 4.0 * seen.own[:, FLAG] @ np.float32(facts.edges[:, home])
        return jnp.select([kind == FLAG, kind == facts.kinds.index("B")], [-9.0 * rows, guards])

    def _moves(self, seen: Planes[Array]) -> Float[Array, "B M"]:
        _, pieces, maps = sight(self.facts, seen, _STEPS)
        by_kind = sum(weight * x for weight, x in zip(_WEIGHTS, maps, strict=True))
        scores = jnp.einsum("kns,knt->nst", pieces, by_kind + _BOLDNESS * seen.enemy[..., 0])
        origin, target = self.facts.moves.T
        return scores[:, origin, target] - scores[:, origin, origin]
