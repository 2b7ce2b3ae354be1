"""Deployment with credit of its own: the results that such layouts have had.

A batch of long games ends few of them. So each update draws many more layouts, and credits them by
a regression on the games that have ended.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core import devices
from rnad_core.families.armies.deployer import Deployer
from rnad_core.games.base import Game, State
from rnad_core.networks.base import Output
from rnad_core.networks.prediction import Prediction
from rnad_core.networks.squares import SquareNet
from rnad_core.types import Weights

_FIRST_PIECE = 6.0
"""Play improves faster on the side where the flag usually is, so any lean feeds itself."""


class Layouts(NamedTuple):
    """For each of the `H` placements, by `N` armies: first each game's first player's."""

    placed: Float[Array, "H N H K"]
    legal: Bool[Array, "H N H"]
    action: Int[Array, "H N"]

    def whole(self, order: Int[np.ndarray, " H"]) -> Float[Array, "N H K"]:
        last = jax.nn.one_hot(self.action[-1], len(order))
        return self.placed[-1].at[..., order[-1]].add(last)

    def penalty_weights(self) -> Float[Array, "H N 1"]:
        """A placement pays for the share of its entropy that it gives up, not for the amount."""
        weights = 1 / jnp.log(self.legal.sum(-1, keepdims=True).clip(2))
        return weights.at[0].multiply(_FIRST_PIECE)

    def predict(self, network: SquareNet, weights: Weights) -> Prediction:
        logits = _deploy(network, weights, self.placed.reshape(-1, *self.placed.shape[-2:]))
        output = Output(logits.reshape(self.legal.shape), jnp.zeros(self.action.shape))
        return Prediction.of(output, self.legal)


def _deploy(network: Any, weights: Weights, placed: Array) -> Any:
    return Deployer(network.board.home).apply({"params": weights["deployment"]}, placed)


def draw(
    network: SquareNet, weights: Weights, games: int, key: PRNGKeyArray, exploration: float = 0.0
) -> Layouts:
    """A share `exploration` of the pieces is placed uniformly at random."""
    deployment: Any = network.board
    deployment = deployment.home
    kinds, squares = deployment.allowed.shape

    def place(placed: Array, piece: tuple[Array, PRNGKeyArray]) -> tuple[Array, Layouts]:
        kind, (key, coin) = piece[0], jax.random.split(piece[1])
        at_random = jax.random.bernoulli(coin, exploration, (len(placed), 1))
        legal = jnp.asarray(deployment.allowed)[kind] & ~placed.any(-1)
        logits = jnp.where(at_random, 0.0, _deploy(network, weights, placed))
        action = jax.random.categorical(key, jnp.where(legal, logits, -1e30))
        added = jax.nn.one_hot(action, squares)[..., None] * jax.nn.one_hot(kind, kinds)
        return placed + added, Layouts(placed, legal, action)

    pieces = deployment.order, jax.random.split(devices.own_key(key), squares)
    return jax.lax.scan(place, jnp.zeros((2 * games, squares, kinds)), pieces)[1]


def deployed(game: Game, layouts: Layouts, key: PRNGKeyArray) -> State:
    """Each game before the first player's first move."""

    def place(state: State, action: Array) -> tuple[State, None]:
        return game.step(state, action, key)[0], None

    in_turn = layouts.action.reshape(2 * len(layouts.action), -1)
    return jax.vmap(lambda actions: jax.lax.scan(place, game.start(key), actions)[0], 1)(in_turn)


def loss(
    online: Prediction, layouts: Layouts, worth: Float[Array, " N"], penalties: Array
) -> Float[Array, ""]:
    """The penalised game's policy gradient, in which each placement earns its layout's worth."""
    taken = jnp.take_along_axis(online.log_policy, layouts.action[..., None], -1)[..., 0]
    penalty = jnp.sum(online.policy * jax.lax.stop_gradient(penalties), -1)
    return jnp.mean(jnp.sum(penalty - (worth - worth.mean()) * taken, 0))
