"""The step that training would have made at one decision, from far more samples.

This is the update equivalence of Sokota et al. (2023, arXiv 2304.13138), for clear gains only.
Shape letters: `K` candidate moves, `M` sampled states.
"""

import dataclasses
import math
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import GameInfo

_LARGEST_STEP, _CAUTION = 200.0, 0.1
_STANDARD_ERRORS, _LEAST_MARGIN = 4.5, 2 / 3
_MOST_CANDIDATES, _MOST_PLIES = 16, 40
_FEWEST_VALUES, _FEWEST_RESULTS = 8, 16
"""Fewer samples would often agree by chance. Games' results do so more than a critic's values."""
_LEAST_PRIOR = 1e-4
"""Lets a search choose a move that a rounded or greedy policy never makes."""


@dataclasses.dataclass(frozen=True)
class Rollouts:
    """How a move's simulations are spent."""

    candidates: int
    samples: int
    plies: int

    @classmethod
    def of(cls, simulations: int, game: GameInfo, *, has_critic: bool) -> Self:
        """A short game is played to its end, since a result has no bias."""
        root = max(2, math.isqrt(simulations))
        is_cut = has_critic and game.longest > _MOST_PLIES
        plies = min(max(2, root // 2), _MOST_PLIES) if is_cut else game.longest
        fewest = _FEWEST_VALUES if is_cut else _FEWEST_RESULTS
        affordable = max(2, simulations // fewest)
        candidates = min(root, affordable, game.signature.actions, _MOST_CANDIDATES)
        return cls(candidates, max(fewest, simulations // candidates), plies)

    def likeliest(self, prior: Float[Array, "B A"], legal: Bool[Array, "B A"]) -> Int[Array, "B K"]:
        """With too few legal moves, the likeliest of them is repeated."""
        ranks, moves = jax.lax.top_k(jnp.where(legal, prior, -1.0), self.candidates)
        return jnp.where(ranks >= 0, moves, moves[:, :1])


@jax.jit
@jax.vmap
def improved(
    prior: Float[Array, " A"], moves: Int[Array, " K"], returns: Float[Array, "K M"]
) -> Float[Array, " A"]:
    """`π' ∝ π·exp(η·q)`, where `q` is a move's gain over the policy, moved a margin towards zero.

    The margin grows, and `η` shrinks, with the gain's spread over the samples, however many they
    are. A gain that depends on what is hidden is one that the opponent can turn into a loss: to
    follow it, even if it is exact, unbalances the policy's bluffs.
    """
    is_new = (moves != moves[0]).at[0].set(True)
    prior = prior.at[moves].max(_LEAST_PRIOR)
    gains = returns - jnp.average(returns, 0, is_new * prior[moves])
    mean, spread = gains.mean(-1), gains.std(-1, ddof=1)
    margin = spread * jnp.clip(_STANDARD_ERRORS / math.sqrt(gains.shape[-1]), _LEAST_MARGIN, 1.0)
    clear = mean - jnp.clip(mean, -margin, margin)
    step = 1 / (1 / _LARGEST_STEP + _CAUTION * spread**2)
    return jax.nn.softmax(jnp.log(prior).at[moves].add(is_new * step * clear))
