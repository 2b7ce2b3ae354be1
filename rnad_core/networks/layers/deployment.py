"""Where to place the next piece, given those that are placed already."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_HIDDEN = 32
_GAIN = 5.0
"""A table's entry is a whole logit, so at the other weights' rate it would learn too slowly."""


class Deployer(nn.Module):
    """The sum of three scores: for the kind on that square, for the kind beside each kind that
    is next to it, and from a small MLP on the whole layout."""

    deployment: Any

    @nn.compact
    def __call__(self, placed: Float[Array, "N H K"]) -> Float[Array, "N H"]:
        (_, squares, kinds), zeros = placed.shape, nn.initializers.zeros
        done = placed.sum((1, 2)).astype(int).clip(max=squares - 1)
        kind = jnp.asarray(np.eye(kinds)[self.deployment.order], placed.dtype)[done]
        on_square = kind @ self.param("square", zeros, (kinds, squares))
        liking = jnp.sum(placed * (kind @ self.param("beside", zeros, (kinds, kinds)))[:, None], -1)
        beside = liking @ self.deployment.neighbours.astype(placed.dtype)
        tables = self.deployment.from_first(placed, on_square) + beside
        layout = jnp.concatenate([placed.reshape(len(placed), -1), kind], -1)
        hidden = nn.relu(nn.Dense(_HIDDEN, name="hidden")(layout))
        return _GAIN * tables + nn.Dense(squares, kernel_init=zeros, name="head")(hidden)
