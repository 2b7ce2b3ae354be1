"""An agent that ends a chase, in a game whose own rules would let it go on for ever."""

import jax
from jaxtyping import Array, Float

from rnad_core.agents.network import NetworkAgent
from rnad_core.families.armies.facts import ArmyFacts
from rnad_core.families.armies.observation import split
from rnad_core.types import View, pytree_dataclass, static

_NEVER = 1e3


@pytree_dataclass
class Restless(NetworkAgent):
    """Once its patience has run out, it moves no piece twice in a row but to attack."""

    facts: ArmyFacts = static(default=None)

    def distribution(self, logits: Float[Array, "B A"], view: View) -> Float[Array, "B A"]:
        seen = jax.vmap(lambda x: split(self.facts, x))(view.observation)
        just_moved = (seen.history[..., 1] > 0) & (seen.clocks[..., 1] >= 1)
        origins, targets = self.facts.ends.T
        goes_on = just_moved[:, origins] & (seen.enemy[:, targets, 0] == 0)
        return super().distribution(logits - _NEVER * goes_on, view)
