"""A guess at the kinds of the enemy's pieces. Search draws from it, and the policy never does."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rnad_core.batch import Batch
from rnad_core.errors import RnadError
from rnad_core.families.armies.defaults import RATE_DECAY, takes_auxiliaries
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.learners.auxiliary import Auxiliary
from rnad_core.learners.parts.optimizers import Trained
from rnad_core.networks.base import blank_view
from rnad_core.networks.cost import flops_of
from rnad_core.networks.layers.mixing import Dense, Linked, as_board
from rnad_core.settings import Amount
from rnad_core.types import GameInfo, Metrics, View, Weights

_WIDTH = 24
_SHARE = 1 / 32
"""Of a batch's steps, since those of one game show nearly the same pieces."""


def guess(squares: ArmySquares, weights: Weights, observations: Array) -> Float[Array, "N S K"]:
    """Each enemy piece's chance of each kind."""
    logits: Any = _Module(squares).apply({"params": weights}, observations)
    return nn.softmax(logits)


class Belief(Auxiliary):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Settings:
        belief_rate: Amount = 0.0

    @classmethod
    def defaults(cls, run: Mapping[str, Any], game: GameInfo) -> dict[str, Any]:
        return {"belief_rate": 1e-2} if takes_auxiliaries(run, game) else {}

    @classmethod
    def check(cls, settings: Any, game: GameInfo) -> None:
        if settings.offline_updates or not settings.games:
            raise RnadError("belief_rate: it needs a run that plays all of its games; set it to 0")

    def init(self, weights: Weights, key: PRNGKeyArray) -> Trained:
        observations = blank_view(self.game.info.signature).observation
        return Trained.of(_Module(self._squares).init(key, observations)["params"])

    def update(self, state: Trained, batch: Batch, update: Int[Array, ""]) -> tuple[Any, Metrics]:
        order = jax.random.uniform(batch.key, batch.valid.shape) + batch.valid
        some, _ = batch.privileged.largest(order, _SHARE, None)

        def loss(found: tuple[Array]) -> tuple[Array, Metrics]:
            mean = some.mean(found[0], some.valid)
            return mean, {"belief_loss": mean}

        gradient, metrics = some.map_gradient(self._cross_entropy, state.weights, loss)
        rate = self.learner.decayed(self.learner.settings.belief_rate, RATE_DECAY, update)
        return state.descend(gradient, rate), metrics

    def saved_for_search(self, state: Trained) -> Weights:
        return state.weights

    def flops(self, state: Trained, decisions: float) -> float:
        observations = blank_view(self.game.info.signature).observation
        once = flops_of(functools.partial(guess, self._squares), state.weights, observations)
        return 3 * _SHARE * decisions * once

    def _cross_entropy(self, weights: Weights, both: View) -> tuple[Float[Array, " N"]]:
        """The mean over the enemy's pieces."""
        squares, (own, other) = self._squares, jnp.split(both.observation, 2, -1)
        guessed = guess(squares, weights, own)
        truth = jax.vmap(squares.armies)(own, other).enemy
        truth *= jax.vmap(squares.hidden)(own).any(-1, keepdims=True)
        return (-jnp.sum(truth * jnp.log(guessed + 1e-9), (1, 2)) / truth.sum((1, 2)).clip(1),)

    @property
    def _squares(self) -> ArmySquares:
        return self.game.info.family.squares


class _Module(nn.Module):
    """It corrects the chances that the rules alone give."""

    squares: ArmySquares

    @nn.compact
    def __call__(self, observation: Array) -> Float[Array, "N S K"]:
        squares = self.squares
        features, prior = (
            jax.vmap(squares.features)(observation),
            jax.vmap(squares.hidden)(observation),
        )
        board = Dense(_WIDTH, name="stem")(as_board(features))
        place = self.param("place", nn.initializers.normal(0.3), (board.shape[-1], _WIDTH))
        board = Linked(squares.links, name="layer")(board + place.T[:, None])
        head = Dense(prior.shape[-1], nn.initializers.zeros, name="head")
        return jnp.log(prior + 1e-30) + jnp.moveaxis(head(nn.relu(board)), 0, -1)
