"""What pieces are worth, from the table of fights and the numbers that are left on the board.

Shape letters: `K` kinds of piece, and `N` views.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.families.armies.facts import FLAG, ArmyFacts, Outcome

_UNSEEN_RISKS = 1.5
"""They count like so many enemies, and keep the worth of a piece that none can beat finite."""
_LEAST_STRENGTH = 0.1


def removes(facts: ArmyFacts) -> Float[np.ndarray, "K K"]:
    """Whether an attacker removes a defender."""
    return np.float32(facts.is_mobile[:, None] & (facts.fights != Outcome.LOST))


def dies(facts: ArmyFacts) -> Float[np.ndarray, "K K"]:
    """Whether an attacker dies on a defender."""
    return np.float32(facts.fights != Outcome.WON)


def worth(facts: ArmyFacts, enemies: Float[Array, "K N"]) -> Float[Array, "K N"]:
    """A piece lasts longer, the fewer enemies can remove it. The flag is worth one."""
    lasts = 1 / (_UNSEEN_RISKS + removes(facts).T @ enemies)
    shares = np.float32(np.where(facts.is_mobile, 1, 0.5))[:, None]
    return jnp.where(np.arange(len(lasts))[:, None] == FLAG, 1.0, shares * lasts)


def lead(facts: ArmyFacts, own: Float[Array, "K N"], enemy: Float[Array, "K N"]) -> Array:
    """The log ratio of what the two sides' moving pieces are worth. A trade widens it."""
    fighters = np.float32(facts.is_mobile & (np.arange(len(own)) != FLAG))
    sides = [fighters @ (a * worth(facts, b)) for a, b in ((own, enemy), (enemy, own))]
    return jnp.log((sides[0] + _LEAST_STRENGTH) / (sides[1] + _LEAST_STRENGTH))
