"""The exact posterior over the histories of an information state, under a policy."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.games.base import Model
from rnad_core.games.tree.arrays import Tree
from rnad_core.types import View, pytree_dataclass

_TREMBLE = 1e-9
"""Gives a posterior also where the policy never goes."""


@pytree_dataclass
class TreeSampler:
    nodes: Int[Array, " M"]
    """Those at which a player moves, in the order of their information states."""
    starts: Int[Array, " S+1"]
    below: Float[Array, " M"]
    """The posterior's share in the earlier nodes of the same information state."""

    @classmethod
    def of(cls, tree: Tree, policy: Float[np.ndarray, "S A"]) -> Self:
        turns = np.flatnonzero(tree.mover >= 0)
        nodes = turns[np.argsort(tree.information_state[turns], kind="stable")]
        states = tree.information_state[nodes]
        reach = tree.reach(policy + _TREMBLE)[nodes] + np.finfo(float).tiny
        starts = np.searchsorted(states, np.arange(len(tree.slot) + 1))
        posterior = reach / np.bincount(states, reach)[states]
        before = np.cumsum(posterior) - posterior
        return cls(*map(jnp.asarray, (nodes, starts, before - before[starts[states]])))

    def draw(
        self, view: View, record: None, model: Model, key: PRNGKeyArray, count: int
    ) -> tuple[Int[Array, " count"], Bool[Array, ""]]:
        """The draws are evenly spaced, which takes most of the noise out of a small sample."""
        levels = (jnp.arange(count) + jax.random.uniform(key)) / count
        low, high = (
            jnp.full(count, x[view.information_state]) for x in (self.starts, self.starts[1:])
        )
        for _ in range(len(self.nodes).bit_length()):
            middle = (low + high) // 2
            is_past = self.below[middle] > levels
            low, high = jnp.where(is_past, low, middle), jnp.where(is_past, middle, high)
        return self.nodes[low], jnp.bool_(True)
