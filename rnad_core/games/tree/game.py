"""The `Game` of a tabulated tree, and its exact sampler. Shape letters are those of `arrays.py`."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.games.base import Model
from rnad_core.games.hashing import scramble
from rnad_core.games.tree.arrays import CHANCE, END, Tree
from rnad_core.types import GameInfo, View, pytree_dataclass, static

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


class ExactTree:
    """The tree in double precision, on the host. `jit` sees only its identity."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.form: Any = None
        """Its sequence form, once a solver has built that."""


@pytree_dataclass
class TreeGame:
    """A `Game` whose state is a node's number. `tabulated_game` builds one."""

    movers: Int[Array, " H"]
    first_child: Int[Array, " H"]
    children: Int[Array, " H"]
    keep: Float[Array, " H"]
    alias: Int[Array, " H"]
    total: Float[Array, "H P"]
    information_state: Int[Array, " H"]
    waiting_slot: Int[Array, " H"]
    slot: Int[Array, " S"]
    rank: Int[Array, "N A"]
    decisions: Int[Array, " M"]
    """The nodes at which a player moves."""
    decision: Int[Array, " H"]
    """Each such node's place in that list."""
    views: View
    waiting_observation: Float[Array, "W O"]
    info: GameInfo = static()
    exact: ExactTree = static()

    def start(self, key: PRNGKeyArray) -> Int[Array, ""]:
        return self._resolve_chance(jnp.int32(0), key)

    def step(
        self, state: Int[Array, ""], action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[Int[Array, ""], Float[Array, " P"]]:
        child = self.first_child[state] + self.rank[self.view(state).slot, action]
        after = jnp.where(self.ended(state), state, self._resolve_chance(child, key))
        return after, self.total[after] - self.total[state]

    def view(self, state: Int[Array, ""]) -> View:
        information_state = self.information_state[state]
        slot = self.slot[information_state]
        return View(self.views.observation[slot], self.views.legal[slot], slot, information_state)

    def observe(self, state: Int[Array, ""], player: Int[Array, ""]) -> Float[Array, " O"]:
        waiting = self.waiting_observation[self.waiting_slot[state]]
        return jnp.where(player == self.mover(state), self.view(state).observation, waiting)

    def mover(self, state: Int[Array, ""]) -> Int[Array, ""]:
        return jnp.maximum(self.movers[state], 0)

    def ended(self, state: Int[Array, ""]) -> Bool[Array, ""]:
        return self.movers[state] == END

    def _resolve_chance(self, node: Int[Array, ""], key: PRNGKeyArray) -> Int[Array, ""]:
        """Draws a chance node's outcome. Any other node is returned as it is."""
        high, low = jax.random.key_data(key)
        first = scramble(high ^ scramble(low + jnp.uint32(0x9E3779B9)))
        second = scramble(first + high + jnp.uint32(0x7F4A7C15))
        width = jnp.maximum(self.children[node], 1).astype(jnp.uint32)
        child = self.first_child[node] + (first % width).astype(jnp.int32)
        outcome = jnp.where((second >> 8) / 2**24 < self.keep[child], child, self.alias[child])
        return jnp.where(self.movers[node] == CHANCE, outcome, node)


def tabulated_game(tree: Tree, info: GameInfo) -> TreeGame:
    """Moves a tree to the device. `info` gains what only the whole tree could tell."""
    slots = len(tree.legal)
    info = dataclasses.replace(
        info, signature=dataclasses.replace(info.signature, slots=slots), longest=int(tree.longest)
    )
    keep, alias = _alias_tables(tree)
    return TreeGame(
        movers=jnp.asarray(tree.mover, jnp.int32),
        first_child=jnp.asarray(tree.first_child),
        children=jnp.asarray(tree.children),
        keep=jnp.asarray(keep, jnp.float32),
        alias=jnp.asarray(alias, jnp.int32),
        total=jnp.asarray(tree.total, jnp.float32),
        information_state=jnp.asarray(tree.information_state),
        waiting_slot=jnp.asarray(tree.waiting_slot),
        slot=jnp.asarray(tree.slot),
        rank=jnp.asarray(np.cumsum(tree.legal, axis=1) - 1, jnp.int32),
        decisions=jnp.asarray(np.flatnonzero(tree.mover >= 0), jnp.int32),
        decision=jnp.asarray(np.maximum(np.cumsum(tree.mover >= 0) - 1, 0), jnp.int32),
        views=View(jnp.asarray(tree.observation), jnp.asarray(tree.legal), jnp.arange(slots)),
        waiting_observation=jnp.asarray(tree.waiting_observation),
        info=info,
        exact=ExactTree(tree),
    )


def _alias_tables(tree: Tree) -> tuple[Float[np.ndarray, " H"], Int[np.ndarray, " H"]]:
    """Walker's alias method: pick a sibling uniformly, then `keep` it or take its `alias`."""
    keep, alias = np.ones(len(tree.mover)), np.arange(len(tree.mover))
    for node in np.flatnonzero(tree.mover == CHANCE):
        siblings = tree.first_child[node] + np.arange(tree.children[node])
        keep[siblings] = tree.probability[siblings] * len(siblings)
        short, spare = (list(siblings[side]) for side in (keep[siblings] < 1, keep[siblings] > 1))
        while short and spare:
            filled = short.pop()
            alias[filled] = donor = spare[-1]
            keep[donor] -= 1 - keep[filled]
            if keep[donor] < 1:
                short.append(spare.pop())
    return keep, alias
