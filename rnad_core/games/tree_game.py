"""The `Game` that plays on a compiled tree. Shape letters are those of `tree.py`."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from rnad_core.games.sequence_form import SequenceForm, sequence_form
from rnad_core.games.tree import CHANCE, END, Tree
from rnad_core.types import GameInfo, View, static


class ExactTree:
    """The tree in double precision, on the host. `jit` sees only its identity."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @functools.cached_property
    def sequence_form(self) -> SequenceForm:
        return sequence_form(self.tree)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class TreeGame:
    """A `Game` whose state is a node's number. `compiled_game` builds one."""

    movers: Int[Array, " H"]
    first_child: Int[Array, " H"]
    children: Int[Array, " H"]
    cumulative: Float[Array, " H"]
    total: Float[Array, "H P"]
    information_state: Int[Array, " H"]
    waiting_slot: Int[Array, " H"]
    slot: Int[Array, " S"]
    rank: Int[Array, "N A"]
    views: View
    waiting_observation: Float[Array, "W O"]
    info: GameInfo = static()
    widest_chance: int = static()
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
        """Draws a chance node's outcome by bisection. Any other node is returned as it is."""
        draw = jax.random.uniform(key)
        low = self.first_child[node]
        high = low + self.children[node] - 1
        for _ in range((self.widest_chance - 1).bit_length()):
            middle = (low + high) // 2
            beyond = (draw >= self.cumulative[middle]) & (low < high)
            low, high = jnp.where(beyond, middle + 1, low), jnp.where(beyond, high, middle)
        return jnp.where(self.movers[node] == CHANCE, low, node)


def compiled_game(tree: Tree, info: GameInfo) -> TreeGame:
    """Moves a tree to the device. `info` gains what only the whole tree could tell."""
    slots = len(tree.legal)
    info = dataclasses.replace(
        info, signature=dataclasses.replace(info.signature, slots=slots), longest=int(tree.longest)
    )
    return TreeGame(
        movers=jnp.asarray(tree.mover, jnp.int32),
        first_child=jnp.asarray(tree.first_child),
        children=jnp.asarray(tree.children),
        cumulative=jnp.asarray(_cumulative_chance(tree), jnp.float32),
        total=jnp.asarray(tree.total, jnp.float32),
        information_state=jnp.asarray(tree.information_state),
        waiting_slot=jnp.asarray(tree.waiting_slot),
        slot=jnp.asarray(tree.slot),
        rank=jnp.asarray(np.cumsum(tree.legal, axis=1) - 1, jnp.int32),
        views=View(jnp.asarray(tree.observation), jnp.asarray(tree.legal), jnp.arange(slots)),
        waiting_observation=jnp.asarray(tree.waiting_observation),
        info=info,
        widest_chance=int(tree.children[tree.mover == CHANCE].max(initial=1)),
        exact=ExactTree(tree),
    )


def _cumulative_chance(tree: Tree) -> Float[np.ndarray, " H"]:
    """Each node's probability plus those of its elder siblings."""
    eldest = np.zeros(len(tree.mover), np.int64)
    firsts = tree.first_child[tree.children > 0]
    eldest[firsts] = firsts
    running = np.cumsum(tree.probability)
    return running - (running - tree.probability)[np.maximum.accumulate(eldest)]
