"""The deployment network, and whole layouts drawn from it without playing any game.

Shape letters: `D` pieces, `N` armies, `H` squares to deploy on, `K` kinds of piece.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.agents.base import uniform_policy
from rnad_core.families.armies import rules
from rnad_core.networks.base import Output, policy
from rnad_core.networks.prediction import Prediction
from rnad_core.rollout.seating import sample
from rnad_core.sums import total
from rnad_core.types import Weights, select

_HIDDEN = 32
_GAIN = 5.0
"""A table's entry is a whole logit, so at the other weights' rate it would learn too slowly."""


class Home(NamedTuple):
    """The `H` squares on which a player places its `D` pieces, one at a time."""

    order: Int[np.ndarray, " D"]
    """The kind of each piece. The first is the flag."""
    allowed: Bool[np.ndarray, "K H"]
    rows: Int[np.ndarray, " H"]
    neighbours: Bool[np.ndarray, "H H"]
    mirror: Int[np.ndarray, " H"]
    """Each square's twin. On a board with no symmetry, that is the square itself."""

    def from_flag(self, placed: Float[Array, "N H K"], by_square: Array) -> Array:
        """`by_square`, led by `[N, H]`, mirrored where the flag is on the later twin.

        A layout is built round its flag, so what is learned on one side holds on the other.
        """
        is_later = (self.mirror < np.arange(len(self.mirror))).astype(placed.dtype)
        is_mirrored = placed[..., self.order[0]] @ is_later > 0
        return select(is_mirrored, by_square[:, self.mirror], by_square)


class Deployer(nn.Module):
    """The sum of three scores: for the kind on that square, for the kind beside each kind that
    is next to it, and from a small MLP on the whole layout."""

    home: Home

    @nn.compact
    def __call__(self, placed: Float[Array, "N H K"]) -> Float[Array, "N H"]:
        (_, squares, kinds), zeros = placed.shape, nn.initializers.zeros
        done = placed.sum((1, 2)).astype(int).clip(max=len(self.home.order) - 1)
        kind = jnp.asarray(np.eye(kinds)[self.home.order], placed.dtype)[done]
        on_square = kind @ self.param("square", zeros, (kinds, squares))
        liking = total(placed * (kind @ self.param("beside", zeros, (kinds, kinds)))[:, None])
        beside = liking @ self.home.neighbours.astype(placed.dtype)
        tables = self.home.from_flag(placed, on_square) + beside
        layout = jnp.concatenate([placed.reshape(len(placed), -1), kind], -1)
        hidden = nn.relu(nn.Dense(_HIDDEN, name="hidden")(layout))
        return _GAIN * tables + nn.Dense(squares, kernel_init=zeros, name="head")(hidden)


class Layouts(NamedTuple):
    """What each placement saw and chose. The armies of every game's first player come first."""

    placed: Float[Array, "D N H K"]
    legal: Bool[Array, "D N H"]
    action: Int[Array, "D N"]

    def whole(self, home: Home) -> Float[Array, "N H K"]:
        last = jax.nn.one_hot(self.action[-1], self.legal.shape[-1])
        return self.placed[-1].at[..., home.order[-1]].add(last)

    def predict(self, home: Home, weights: Weights) -> Prediction:
        logits = _logits(home, weights, self.placed.reshape(-1, *self.placed.shape[-2:]))
        output = Output(logits.reshape(self.legal.shape), jnp.zeros(self.action.shape))
        return Prediction.of(output, self.legal)

    def played(self, game: Any) -> rules.State:
        """Each game before the first player's first move."""
        facts = game.facts

        def place(state: rules.State, action: Array) -> tuple[rules.State, None]:
            square = rules.square_in_frame(
                facts, jnp.asarray(facts.home_squares)[action], state.mover
            )
            return rules.place(facts, state, square), None

        def deployed(actions: Array) -> rules.State:
            return game.settle(jax.lax.scan(place, game.start(None), actions)[0])

        return jax.vmap(deployed, 1)(self.action.reshape(2 * len(self.action), -1))


def draw(
    home: Home, weights: Weights, games: int, key: PRNGKeyArray, exploration: float = 0.0
) -> Layouts:
    """From the network's `weights`. A share `exploration` of the pieces is placed at random."""
    kinds, squares = home.allowed.shape

    def place(placed: Array, piece: tuple[Array, Array]) -> tuple[Array, Layouts]:
        kind, draws = piece
        legal = jnp.asarray(home.allowed)[kind] & ~placed.any(-1)
        own = policy(_logits(home, weights, placed), legal)
        action = sample((1 - exploration) * own + exploration * uniform_policy(legal), legal, draws)
        added = jax.nn.one_hot(action, squares)[..., None] * jax.nn.one_hot(kind, kinds)
        return placed + added, Layouts(placed, legal, action)

    pieces = jnp.asarray(home.order), jax.random.uniform(key, (len(home.order), 2 * games))
    return jax.lax.scan(place, jnp.zeros((2 * games, squares, kinds)), pieces)[1]


def _logits(home: Home, weights: Weights, placed: Float[Array, "N H K"]) -> Any:
    return Deployer(home).apply({"params": weights["deployment"]}, placed)
