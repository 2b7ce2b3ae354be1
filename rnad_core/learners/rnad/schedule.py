"""When the anchors change, and how far the penalty has moved from the old one to the new."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def phase(
    update: Int[Array, ""], sizes: Sequence[int], repeats: Sequence[int]
) -> tuple[Float[Array, ""], Bool[Array, ""]]:
    """The interpolation `α = min(1, 2n/Δ)` (8), and whether this is an iteration's last update.

    Iterations of `sizes[i]` updates come `repeats[i]` times, or once, and the last size for ever.
    """
    start, size, boundary = jnp.int32(0), jnp.int32(sizes[0]), 0
    for earlier, count, later in zip(sizes, repeats or [1] * len(sizes), sizes[1:], strict=False):
        boundary = min(boundary + earlier * count, jnp.iinfo(jnp.int32).max)
        start = jnp.where(update >= boundary, boundary, start)
        size = jnp.where(update >= boundary, later, size)
    done = (update - start) % size
    return jnp.minimum(1.0, 2.0 * done / size), done == size - 1
