"""What a layout is worth, by ridge regression on the results of games.

A critic that learns from TD errors is no use here: it sees almost none of a layout's effect, which
is hundreds of moves away.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core import devices
from rnad_core.batch import Batch
from rnad_core.families.armies.deployer import Home
from rnad_core.families.armies.squares import ArmySquares
from rnad_core.types import View

_RIDGE = 400.0
"""A result's variance, about 1, over that of one feature's effect, about 0.05²."""


class LayoutCritic(NamedTuple):
    """The normal equations of `result = (features(own) − features(other)) · effects`."""

    gram: Float[Array, "F F"]
    moment: Float[Array, " F"]

    @classmethod
    def blank(cls, home: Home) -> Self:
        size = features(home, jnp.zeros((1, *home.allowed.T.shape))).size
        return cls(jnp.zeros((size, size)), jnp.zeros(size))

    def learn(self, squares: ArmySquares, batch: Batch, forgetting: float) -> Self:
        """From the games that end in the batch, up to one for each column."""
        ends, _ = batch.privileged.largest(1.0 * batch.last, 1 / len(batch.last), ())

        def lead(view: View) -> Float[Array, "N F"]:
            own, other = map(jax.vmap(squares.placed), jnp.split(view.observation, 2, -1))
            return features(squares.home, own) - features(squares.home, other)

        leads = jnp.where(ends.last[..., None], ends.map_views(lead), 0.0)[0]
        results = jnp.take_along_axis(ends.reward, ends.mover[..., None], -1).ravel()
        gram, moment = devices.total((leads.T @ leads, results @ leads))
        kept = 1 - forgetting
        return type(self)(kept * self.gram + gram, kept * self.moment + moment)

    def worth(self, home: Home, layouts: Float[Array, "N H K"]) -> Float[Array, " N"]:
        gram = self.gram + _RIDGE * jnp.eye(len(self.gram))
        effects = jax.scipy.linalg.solve(gram, self.moment, assume_a="pos")
        return features(home, layouts) @ effects


def features(home: Home, layouts: Float[Array, "N H K"]) -> Float[Array, "N F"]:
    """Where the flag is, each kind's squares as seen from it, and the kinds side by side."""
    beside = jnp.einsum("nsk,st,ntl->nkl", layouts, np.float32(home.neighbours), layouts)
    counts = [
        layouts[..., home.order[0]],
        home.from_flag(layouts, layouts),
        beside[:, *np.triu_indices(layouts.shape[-1])],
    ]
    return jnp.concatenate([x.reshape(len(layouts), -1) for x in counts], -1)
