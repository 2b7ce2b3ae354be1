"""The value of a position and its chance of a draw, from where both armies really stand."""

import dataclasses
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.families.armies.squares import ArmySquares
from rnad_core.networks.base import blank_view
from rnad_core.networks.critic import Values
from rnad_core.networks.layers.mixing import Dense, along, as_board, twinned
from rnad_core.types import Signature, View, Weights

_WIDTH = 16


@dataclasses.dataclass(frozen=True)
class ArmyCritic:
    squares: ArmySquares
    hidden: tuple[int, ...]
    predicts_draws: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature).observation)["params"]

    def apply(self, weights: Weights, both: View) -> Values:
        heads: Any = _Module(self).apply({"params": weights}, both.observation)
        return Values(jnp.tanh(heads[:, :1]), nn.sigmoid(heads[:, 1] - 2))


class _Module(nn.Module):
    """Each piece sees its square and its neighbours, and the pieces of each kind are summed."""

    settings: ArmyCritic

    @nn.compact
    def __call__(self, both: Array) -> Float[Array, "N 2"]:
        squares, half = self.settings.squares, both.shape[-1] // 2
        own, enemy, marks, numbers = jax.vmap(squares.armies)(both[..., :half], both[..., half:])
        pieces = as_board([own, enemy])
        place = twinned(self, "place", 0.3, squares.mirror, _WIDTH)
        around = jnp.concatenate([pieces, along(squares.links[0], pieces), as_board(marks)])
        board = nn.relu(3 * Dense(_WIDTH, name="stem")(around) + place.T[:, None])
        by_kind = jnp.einsum("kns,dns->nkd", pieces, board).reshape(len(both), -1)
        counts = pieces.sum(-1).T
        features = jnp.concatenate([by_kind / 4, counts / 2, numbers], -1)
        for depth, width in enumerate(self.settings.hidden):
            features = nn.relu(nn.Dense(width, name=f"hidden_{depth}")(features))
        joined = jnp.concatenate([features, counts], -1)
        return nn.Dense(2, kernel_init=nn.initializers.zeros, name="head")(joined)
