"""A network that shares its weights between squares, and scores a move by its two ends.

The head follows Sokota et al. (2025, arXiv 2511.07312).
"""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rnad_core.errors import RnadError
from rnad_core.games.base import Sight, Squares
from rnad_core.networks.base import Output, Precision, blank_view, in_precision
from rnad_core.networks.layers.mixing import Attending, Dense, Linked, as_board, twinned
from rnad_core.networks.mlp import Width
from rnad_core.settings import Range
from rnad_core.types import GameInfo, Signature, View, Weights

_ZEROS = nn.initializers.zeros
_GAIN = 20.0
"""A map's worth to all pieces is one number, which at the others' rate would learn too slowly."""


@dataclasses.dataclass(frozen=True)
class SquareNet:
    kind: Literal["squares"] = "squares"
    width: Width = 24
    layers: Annotated[int, Range(0, 256)] = 1
    heads: Annotated[int, Range(0, 256)] = 0
    """Of attention between all squares. With none, a square hears those that it is linked to."""
    key_size: Width = 16
    sight: Annotated[int, Range(0, 20)] = 0
    """The steps that a piece sees along open paths, to what it can take and what can take it."""
    precision: Precision = "float32"
    board: Squares = dataclasses.field(default=Squares(), init=False)
    """No key: `fitted_to` takes it from the game."""
    needs_slots: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.heads and self.width % self.heads:
            raise RnadError("heads take equal shares of width; make width a multiple of heads")

    def fitted_to(self, game: GameInfo) -> Self:
        if not (board := game.family.squares):
            raise RnadError(f"{game.name} does not describe its squares; use another network")
        fitted = dataclasses.replace(self)
        object.__setattr__(fitted, "board", board)
        return fitted

    def init(self, key: PRNGKeyArray, signature: Signature) -> Weights:
        return _Module(self).init(key, blank_view(signature))["params"]

    def apply(self, weights: Weights, view: View) -> Output:
        return in_precision(self.precision, _Module(self).apply, {"params": weights}, view)


class _Module(nn.Module):
    settings: SquareNet

    @nn.compact
    def __call__(self, view: View) -> Output:
        s, squares = self.settings, self.settings.board
        features = as_board(jax.vmap(squares.features)(view.observation))
        sight = squares.sight(view.observation, s.sight) if s.sight else None
        features, sight = optax.tree.cast((features, sight), view.observation.dtype)
        if sight:
            features = jnp.concatenate([features, sight.planes])
        place = twinned(self, "place", 0.3, squares.mirror, s.width)
        board = 2 * Dense(s.width, name="stem")(features) + place.T[:, None]
        for depth in range(s.layers):
            name, links = f"layer_{depth}", squares.links
            mixer = Attending(links, s.heads, name=name) if s.heads else Linked(links, name=name)
            board = mixer(board)
        if s.heads:
            board = nn.LayerNorm(reduction_axes=0, feature_axes=0, name="norm")(board)
        logits = self._moves(squares, board, view, sight)
        if (others := squares.other_logits(view.observation)) is not None:
            logits = jnp.concatenate([others, logits], -1)
        value = nn.Dense(1, kernel_init=_ZEROS, name="value")(nn.relu(board).mean(-1).T)
        return Output(logits, value[:, 0])

    def _moves(
        self, squares: Squares, board: Float[Array, "D N S"], view: View, sight: Sight | None
    ) -> Array:
        """`query(origin) · key(target)`, plus each outcome's chance times its worth, plus what
        the move gains on each map in sight times its worth."""
        size = self.settings.key_size
        query = [Dense(size, _ZEROS, name="query")(board) * (4 / size**0.5)]
        key = [Dense(size, name="key")(board)]
        if fights := jax.vmap(squares.fights, out_axes=-2)(view.observation):
            outcomes, enemy = (x.astype(board.dtype) for x in fights)
            worth = 2 * Dense(len(outcomes), _ZEROS, name="fight")(board)
            query += [sum(x * y for x, y in zip(outcomes, worth, strict=True))]
            key += [enemy]
        if sight:
            shared = self.param("sight_shared", _ZEROS, (len(sight.maps), 1, 1))
            worth = 2 * Dense(len(sight.maps), _ZEROS, name="sight")(board) + _GAIN * shared
            by_map = [
                x * (sight.pieces if len(map_) > 1 else jnp.ones_like(map_))
                for x, map_ in zip(worth, sight.maps, strict=True)
            ]
            left: Any = sum(sum(x * y) for x, y in zip(by_map, sight.maps, strict=True))
            query += [*by_map, -left[None]]
            key += [*sight.maps, jnp.ones_like(left[None])]
        origins, targets = (jnp.concatenate([x.swapaxes(0, 1) for x in y], 1) for y in (query, key))
        pairs = jnp.einsum("nds,ndt->nst", origins, targets)
        ends = np.stack([squares.moves, squares.mirror[squares.moves]])
        listed, mirrored = ends @ np.array([board.shape[-1], 1])
        twins = np.argsort(listed)[np.searchsorted(np.sort(listed), mirrored)]
        return pairs.reshape(len(pairs), -1)[:, listed] + twinned(self, "move", 0.0, twins)
