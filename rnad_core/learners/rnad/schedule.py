"""When the anchors change, and how far the penalty has moved from the old one to the new."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_NEVER = 2**31 - 1


class Phase(NamedTuple):
    alpha: Float[Array, ""]
    """The anchor's weight. The old anchor has the rest."""
    swap: Bool[Array, ""]
    """Whether this is the iteration's last update."""


def phase(update: Int[Array, ""], sizes: Sequence[int], repeats: Sequence[int]) -> Phase:
    """Iterations of `sizes[i]` updates come `repeats[i]` times each, and the last size for ever.

    Updates count from zero. Empty `repeats` means once each.
    """
    start, size = jnp.int32(0), jnp.int32(sizes[0])
    boundary = 0
    for earlier, count, later in zip(sizes, repeats or [1] * len(sizes), sizes[1:], strict=False):
        boundary = min(boundary + earlier * count, _NEVER)
        start = jnp.where(update >= boundary, boundary, start)
        size = jnp.where(update >= boundary, later, size)
    done = (update - start) % size
    return Phase(alpha=jnp.minimum(1.0, 2.0 * done / size), swap=done == size - 1)
