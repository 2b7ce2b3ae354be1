"""A ring of the latest records, on the device."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from rnad_core import devices
from rnad_core.types import take


class Replay(NamedTuple):
    records: Any
    cursor: Int[Array, ""]
    filled: Int[Array, ""]

    @classmethod
    def empty(cls, example: Any, capacity: int) -> "Replay":
        records = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape), x.dtype), example)
        return cls(records, jnp.int32(0), jnp.int32(0))

    def add(self, records: Any, wanted: Bool[Array, " D"]) -> "Replay":
        """Adds the wanted ones of a batch, in the place of the oldest. Each device gets all."""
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
        places = jax.random.randint(key, (count,), 0, jnp.maximum(self.filled, 1))
        return take(self.records, devices.own_share(places))
