"""A guess at the kinds of the enemy's pieces, from one player's observation."""

import dataclasses
from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.catalog.games import squares_of
from rnad_core.networks.base import Output, blank_view
from rnad_core.networks.layers.mixing import Linked
from rnad_core.types import GameInfo, Signature, View, Weights

_WIDTH = 24


@dataclasses.dataclass(frozen=True)
class Belief:
    game: str
    kind: ClassVar[str] = "belief"
    needs_slots: ClassVar[bool] = False

    def fitted_to(self, game: GameInfo) -> Self:
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self.game).init(key, blank_view(signature).observation)["params"]

    def guess(self, weights: Weights, observation: Array) -> Float[Array, "N S K"]:
        logits: Any = _Module(self.game).apply({"params": weights}, observation)
        return nn.softmax(logits)

    def apply(self, weights: Weights, view: View) -> Output:
        """On both players' observations: the value is the guess's cross-entropy for each piece."""
        squares: Any = squares_of(self.game)
        own, other = jnp.split(view.observation, 2, -1)
        guessed = self.guess(weights, own)
        truth = jax.vmap(squares.armies)(own, other).pieces[..., guessed.shape[-1] :]
        truth *= jax.vmap(squares.hidden)(own).any(-1, keepdims=True)
        loss = -jnp.sum(truth * jnp.log(guessed + 1e-9), (1, 2)) / truth.sum((1, 2)).clip(1)
        return Output(jnp.zeros((len(loss), 1)), loss)


class _Module(nn.Module):
    """It corrects the chances that the rules alone give."""

    game: str

    @nn.compact
    def __call__(self, observation: Array) -> Float[Array, "N S K"]:
        squares: Any = squares_of(self.game)
        features, prior = (jax.vmap(x)(observation) for x in (squares.features, squares.hidden))
        place = self.param("place", nn.initializers.normal(0.3), (features.shape[1], _WIDTH))
        board = Linked(squares.links, name="layer")(nn.Dense(_WIDTH, name="stem")(features) + place)
        head = nn.Dense(prior.shape[-1], kernel_init=nn.initializers.zeros, name="head")
        return jnp.log(prior + 1e-30) + head(nn.relu(board))
