"""A ring of the latest records, on the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from rnad_core import devices
from rnad_core.types import Metrics, Weights, take


class Replay(NamedTuple):
    records: Any
    cursor: Int[Array, ""]
    filled: Int[Array, ""]

    @classmethod
    def empty(cls, example: Any, capacity: int) -> "Replay":
        records = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape), x.dtype), example)
        return cls(records, jnp.int32(0), jnp.int32(0))

    def add(self, records: Any, wanted: Bool[Array, "..."]) -> "Replay":
        """Adds the wanted ones of a batch, in the place of the oldest. Each device gets all."""
        records, wanted = jax.tree.map(
            lambda x: x.reshape(wanted.size, *x.shape[wanted.ndim :]), (records, wanted)
        )
        records, wanted = devices.joined((records, wanted))
        capacity, count = len(jax.tree.leaves(self.records)[0]), wanted.sum()
        order = jnp.cumsum(wanted) - 1
        kept = wanted & (order >= count - capacity)
        places = jnp.where(kept, (self.cursor + order) % capacity, capacity)
        stored = jax.tree.map(
            lambda x, new: x.at[places].set(new, mode="drop"), self.records, records
        )
        return Replay(
            stored, (self.cursor + count) % capacity, jnp.minimum(self.filled + count, capacity)
        )

    def sample(self, key: PRNGKeyArray, count: int) -> Any:
        """This device's share of `count` records."""
        return take(self.records, draw(key, count, jnp.maximum(self.filled, 1)))


def draw(key: PRNGKeyArray, count: int, limit: Int[Array, ""] | int) -> Int[Array, " D"]:
    """This device's share of `count` numbers below `limit`."""
    return devices.own_share(jax.random.randint(key, (count,), 0, limit))


def sample_gradient(
    loss: Callable[[Weights], tuple[Array, Metrics]], weights: Weights
) -> tuple[Weights, Metrics]:
    """For a loss that is a mean over a sample, of which each device has its share."""
    gradient, metrics = jax.grad(loss, has_aux=True)(weights)
    gradient = devices.mean(gradient)
    return gradient, metrics | {"gradient_norm": optax.tree.norm(gradient)}
