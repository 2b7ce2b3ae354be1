"""The step that training would have made at one decision, from far more samples.

This is the update equivalence of Sokota et al. (2023, arXiv 2304.13138), with the step and the
magnet of Ataraxos (arXiv 2511.07312). Shape letters: `K` candidate moves, `M` sampled states.
"""

import dataclasses
import math
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import GameInfo

_LARGEST_STEP, _MAGNET = 50.0, 0.002
_MOST_CANDIDATES, _MOST_PLIES = 16, 40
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
        candidates = min(root, game.signature.actions, _MOST_CANDIDATES)
        is_cut = has_critic and game.longest > _MOST_PLIES
        plies = min(max(2, root // 2), _MOST_PLIES) if is_cut else game.longest
        return cls(candidates, max(2, simulations // candidates), plies)

    def likeliest(self, prior: Float[Array, "B A"], legal: Bool[Array, "B A"]) -> Int[Array, "B K"]:
        """With too few legal moves, the likeliest of them is repeated."""
        ranks, moves = jax.lax.top_k(jnp.where(legal, prior, -1.0), self.candidates)
        return jnp.where(ranks >= 0, moves, moves[:, :1])


@jax.jit
@jax.vmap
def improved(
    prior: Float[Array, " A"], moves: Int[Array, " K"], returns: Float[Array, "K M"]
) -> Float[Array, " A"]:
    """`π' ∝ (π·exp(η·q))^(1 / (1 + η·τ))`, where `q` is a move's gain over the policy.

    `1/η` grows by the standard error of those gains, so a gain within the noise changes little.
    """
    is_new = (moves != moves[0]).at[0].set(True)
    prior = prior.at[moves].max(_LEAST_PRIOR)
    gains = returns - jnp.average(returns, 0, is_new * prior[moves])
    error = jnp.sqrt(jnp.mean(gains.var(-1, ddof=1), where=is_new) / gains.shape[-1])
    step = 1 / (1 / _LARGEST_STEP + error)
    logits = jnp.log(prior).at[moves].add(is_new * step * gains.mean(-1))
    return jax.nn.softmax(logits / (1 + step * _MAGNET))
