"""The penalised game's action values with no sampling, by two passes over a tabulated game."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rnad_core.games.tree.arrays import CHANCE, Tree, ranges
from rnad_core.types import pytree_dataclass


class Level(NamedTuple):
    """The nodes at one depth, each described by the move that leads to it."""

    parent: Int[Array, " H"]
    """Its place in the level above."""
    slot: Int[Array, " H"]
    action: Int[Array, " H"]
    side: Float[Array, " H"]
    """1 if the first player moved, −1 if the second did, and 0 for chance."""
    chance: Float[Array, " H"]
    reward: Float[Array, " H"]
    """The first player's."""


class Expectation(NamedTuple):
    action_values: Float[Array, "N A"]
    """With the penalties of later decisions, and without this one's."""
    weight: Float[Array, " N"]
    """How often each view comes up, if its player explores and the opponent does not."""


@pytree_dataclass
class Levels:
    levels: tuple[Level, ...]

    @classmethod
    def of(cls, tree: Tree, unit: float) -> "Levels":
        """Rewards are divided by `unit`."""
        levels, above = [], np.array([0])
        while (counts := tree.children[above]).any():
            parent = np.repeat(np.arange(len(above)), counts)
            nodes, origin = ranges(tree.first_child[above], counts), above[parent]
            slot = tree.slot[tree.information_state[origin]]
            rank = nodes - tree.first_child[origin]
            side = np.where(tree.mover[origin] == CHANCE, 0, 1 - 2 * tree.mover[origin])
            action = np.argmax(np.cumsum(tree.legal[slot], -1) > rank[:, None], -1)
            reward = (tree.total[nodes, 0] - tree.total[origin, 0]) / unit
            moves = parent, slot, action, np.float32(side), tree.probability[nodes], reward
            levels.append(Level(*map(jnp.asarray, moves)))
            above = nodes
        return cls(tuple(levels))

    def expectation(
        self, policy: Float[Array, "N A"], behaviour: Float[Array, "N A"], penalty: Array
    ) -> Expectation:
        """`penalty` is what the mover pays at each view."""
        weights, reach = [], jnp.ones((1, 2))
        for level in self.levels:
            before, moved = reach[level.parent], level.side[:, None] == jnp.array([1, -1])
            weights.append(jnp.sum(before * moved, -1))
            own, other = (_chance(level, table)[:, None] for table in (behaviour, policy))
            reach = before * jnp.where(moved, own, other)

        totals = seen = jnp.zeros_like(policy)
        value = jnp.zeros(len(reach))
        sizes = [1, *(len(level.parent) for level in self.levels[:-1])]
        for level, weight, size in reversed(list(zip(self.levels, weights, sizes, strict=True))):
            earned = level.reward + value
            totals = totals.at[level.slot, level.action].add(weight * level.side * earned)
            seen = seen.at[level.slot, level.action].add(weight)
            share = _chance(level, policy) * (earned - level.side * penalty[level.slot])
            value = jax.ops.segment_sum(share, level.parent, size, indices_are_sorted=True)
        return Expectation(totals / jnp.maximum(seen, 1e-30), seen.max(-1))


def _chance(level: Level, policy: Float[Array, "N A"]) -> Float[Array, " H"]:
    return jnp.where(level.side == 0, level.chance, policy[level.slot, level.action])
