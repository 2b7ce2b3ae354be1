"""The value of a position, from where both armies really stand. For training alone."""

import dataclasses
from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.catalog.games import squares_of
from rnad_core.networks.base import Output, blank_view
from rnad_core.networks.layers.mixing import along
from rnad_core.types import GameInfo, Signature, View, Weights

_WIDTH = 16


@dataclasses.dataclass(frozen=True)
class ArmyCritic:
    """It reads the two players' observations, joined on their last axis."""

    game: str
    hidden: tuple[int, ...]
    kind: ClassVar[str] = "armies"
    needs_slots: ClassVar[bool] = False

    def fitted_to(self, game: GameInfo) -> Self:
        return self

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature).observation)["params"]

    def apply(self, weights: Weights, view: View) -> Output:
        """In place of logits, there is one column: the chance of a draw."""
        heads: Any = _Module(self).apply({"params": weights}, view.observation)
        return Output(nn.sigmoid(heads[:, 1:] - 2), jnp.tanh(heads[:, 0]))


class _Module(nn.Module):
    """Each piece sees its square and its neighbours, and the pieces of each kind are summed."""

    settings: ArmyCritic

    @nn.compact
    def __call__(self, both: Array) -> Float[Array, "N 2"]:
        squares, zeros = squares_of(self.settings.game), nn.initializers.zeros
        assert squares and squares.armies
        half = both.shape[-1] // 2
        pieces, marks, numbers = jax.vmap(squares.armies)(both[..., :half], both[..., half:])
        place = self.param("place", nn.initializers.normal(0.3), (pieces.shape[1], _WIDTH))
        around = jnp.concatenate([pieces, along(squares.links[0], pieces), marks], -1)
        board = nn.relu(3 * nn.Dense(_WIDTH, name="stem")(around) + place)
        by_kind = jnp.einsum("nsk,nsd->nkd", pieces, board).reshape(len(board), -1)
        counts = pieces.sum(1)
        features = jnp.concatenate([by_kind / 4, counts / 2, numbers], -1)
        for depth, width in enumerate(self.settings.hidden):
            features = nn.relu(nn.Dense(width, name=f"hidden_{depth}")(features))
        joined = jnp.concatenate([features, counts], -1)
        return nn.Dense(2, kernel_init=zeros, name="head")(joined)
