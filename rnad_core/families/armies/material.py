"""What pieces are worth, from the table of fights and the numbers that are left on the board.

Shape letters: `K` kinds of piece, and `N` views.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.families.armies.facts import FLAG, ArmyFacts, Outcome

_UNSEEN_RISKS = 1.5
"""They count like so many enemies, and keep the worth of a piece that none can beat finite."""
_LEAST_STRENGTH, _STANDING = 0.1, 0.2


def removes(facts: ArmyFacts) -> Float[np.ndarray, "K K"]:
    """Whether an attacker removes a defender."""
    return (facts.is_mobile[:, None] & (facts.fights != Outcome.LOST)).astype(np.float32)


def dies(facts: ArmyFacts) -> Float[np.ndarray, "K K"]:
    """Whether an attacker dies on a defender."""
    return (facts.fights != Outcome.WON).astype(np.float32)


def lead(facts: ArmyFacts, own: Float[Array, "K N"], enemy: Float[Array, "K N"]) -> Array:
    """The log ratio of the two sides' strengths. A trade widens it."""
    sides = [sum(a * _shares(facts) * _life(facts, b)) for a, b in ((own, enemy), (enemy, own))]
    return jnp.log((sides[0] + _LEAST_STRENGTH) / (sides[1] + _LEAST_STRENGTH))


def worth(facts: ArmyFacts, own: Float[Array, "K N"], enemy: Float[Array, "K N"]) -> Array:
    """By kind, the mean of the strength that a piece gives its side and that it takes from the
    other. So a spy counts while the enemy's marshal lives. The flag is worth one."""
    gives = _shares(facts) * _life(facts, enemy)
    takes = removes(facts) @ (enemy * _shares(facts) * _life(facts, own) ** 2)
    return jnp.where(np.arange(len(own))[:, None] == FLAG, 1.0, (gives + takes) / 2)


def _life(facts: ArmyFacts, enemy: Float[Array, "K N"]) -> Float[Array, "K N"]:
    """A piece lasts longer, the fewer enemies can remove it."""
    return 1 / (_UNSEEN_RISKS + removes(facts).T @ enemy)


def _shares(facts: ArmyFacts) -> Float[np.ndarray, "K 1"]:
    """A side's strength is the sum of its pieces' lives, of which these shares count."""
    shares = np.where(facts.is_mobile, 1, _STANDING) * (np.arange(len(facts.kinds)) != FLAG)
    return shares[:, None].astype(np.float32)
