"""Deployment with credit of its own: the critic's value of the position that it leads to.

A batch of long games holds few deployments, and their results are hundreds of moves away. So each
update deploys many more armies than it has new games for, and credits them all.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.games.base import Game, State
from rnad_core.networks.base import Output
from rnad_core.networks.prediction import Prediction
from rnad_core.networks.squares import SquareNet
from rnad_core.types import View, Weights


class Layouts(NamedTuple):
    """For each of the `H` placements, in `B` games, by each player."""

    placed: Float[Array, "H P B H K"]
    legal: Bool[Array, "H P B H"]
    action: Int[Array, "H P B"]

    def predict(self, network: SquareNet, weights: Weights) -> Prediction:
        logits = network.deploy(weights, self.placed.reshape(-1, *self.placed.shape[-2:]))
        output = Output(logits.reshape(self.legal.shape), jnp.zeros(self.action.shape))
        return Prediction.of(output, self.legal)


def draw(network: SquareNet, weights: Weights, games: int, key: PRNGKeyArray) -> Layouts:
    deployment: Any = network.squares.deployment
    kinds, squares = deployment.allowed.shape

    def place(placed: Array, piece: tuple[Array, PRNGKeyArray]) -> tuple[Array, Layouts]:
        kind, key = piece
        legal = jnp.asarray(deployment.allowed)[kind] & ~placed.any(-1)
        action = jax.random.categorical(
            key, jnp.where(legal, network.deploy(weights, placed), -1e30)
        )
        added = jax.nn.one_hot(action, squares)[..., None] * jax.nn.one_hot(kind, kinds)
        return placed + added, Layouts(placed, legal, action)

    pieces = deployment.order, jax.random.split(key, squares)
    drawn = jax.lax.scan(place, jnp.zeros((2 * games, squares, kinds)), pieces)[1]
    return jax.tree.map(lambda x: x.reshape(squares, 2, games, *x.shape[2:]), drawn)


def deployed(game: Game, layouts: Layouts, key: PRNGKeyArray) -> State:
    """Each game before the first player's first move."""

    def place(state: State, action: Array) -> tuple[State, None]:
        return game.step(state, action, key)[0], None

    return jax.vmap(lambda x: jax.lax.scan(place, game.start(key), x.ravel())[0], 2)(layouts.action)


def first_view(game: Game, state: State) -> View:
    """What a privileged critic sees there."""
    both = [game.observe(state, player) for player in jnp.arange(2)]
    return View(jnp.concatenate(both, -1), game.view(state).legal)


def loss(
    online: Prediction, layouts: Layouts, value: Float[Array, " B"], penalties: Array
) -> Float[Array, ""]:
    """The penalised game's policy gradient, in which each placement earns the start's value."""
    gain = (value - value.mean()) * jnp.array([[1.0], [-1.0]])
    taken = jnp.take_along_axis(online.log_policy, layouts.action[..., None], -1)[..., 0]
    penalty = jnp.sum(online.policy * jax.lax.stop_gradient(penalties), -1)
    return jnp.mean(jnp.sum(penalty - gain * taken, 0))
