"""Sums over the last axis, which is often as short as a poker game's three actions.

On a CPU, XLA hands such a sum to a library that spends about 30 ns on each row. Additions that are
written out fuse with their neighbours instead.
"""

import functools
import itertools

import jax.numpy as jnp
from jaxtyping import Array, Float

_SHORT = 16


def total(values: Float[Array, "... A"]) -> Float[Array, "..."]:
    if values.shape[-1] > _SHORT:
        # With an axis of one beside it, as in a batch of one step, that library is 30 times slower.
        return values.reshape(-1, values.shape[-1]).sum(-1).reshape(values.shape[:-1])
    return functools.reduce(jnp.add, jnp.unstack(values, axis=-1))


def running_total(values: Float[Array, "... A"]) -> Float[Array, "... A"]:
    if values.shape[-1] > _SHORT:
        return jnp.cumsum(values, -1)
    return jnp.stack(list(itertools.accumulate(jnp.unstack(values, axis=-1))), -1)
