"""Where to place the next piece, given those that are placed already."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import select

_HIDDEN = 32
_GAIN = 5.0
"""A table's entry is a whole logit, so at the other weights' rate it would learn too slowly."""


class Home(NamedTuple):
    """The `H` squares on which a player places its `D` pieces, one at a time."""

    order: Int[np.ndarray, " D"]
    """The kind of each piece. The first is the flag."""
    allowed: Bool[np.ndarray, "K H"]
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
        liking = jnp.sum(placed * (kind @ self.param("beside", zeros, (kinds, kinds)))[:, None], -1)
        beside = liking @ self.home.neighbours.astype(placed.dtype)
        tables = self.home.from_flag(placed, on_square) + beside
        layout = jnp.concatenate([placed.reshape(len(placed), -1), kind], -1)
        hidden = nn.relu(nn.Dense(_HIDDEN, name="hidden")(layout))
        return _GAIN * tables + nn.Dense(squares, kernel_init=zeros, name="head")(hidden)
