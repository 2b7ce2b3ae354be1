"""A small game's whole tree, as NumPy arrays.

Shape letters: `H` nodes, `S` information states, `N` distinct views of a mover, `W` distinct
observations of the player who waits.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from rnad_core.errors import RnadError

_LARGEST_TABLE = 2**30

CHANCE, END = -1, -2
"""In `Tree.mover`, the nodes at which no player moves."""


class Tree(NamedTuple):
    """Node 0 is the root. A node's children are consecutive, in the order of its legal actions.

    A run of chance events is merged into one node, so chance never follows chance. Information
    states are split by the mover's own past, so that they have perfect recall in every game.
    """

    mover: Int[np.ndarray, " H"]
    first_child: Int[np.ndarray, " H"]
    children: Int[np.ndarray, " H"]
    probability: Float[np.ndarray, " H"]
    """Of this outcome among its siblings. One, below a player's node."""
    total: Float[np.ndarray, "H P"]
    """The rewards paid from the first decision up to this node, made zero-sum."""
    information_state: Int[np.ndarray, " H"]
    waiting_slot: Int[np.ndarray, " H"]
    slot: Int[np.ndarray, " S"]
    observation: Float[np.ndarray, "N O"]
    legal: Bool[np.ndarray, "N A"]
    waiting_observation: Float[np.ndarray, "W O"]
    longest: Int[np.ndarray, ""]

    def edges_by_depth(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields the nodes of each depth below the root, after their parents."""
        nodes = np.array([0])
        while len(parents := np.repeat(nodes, self.children[nodes])):
            yield parents, (nodes := ranges(self.first_child[nodes], self.children[nodes]))

    def reach(self, policy: Float[np.ndarray, "S A"]) -> Float[np.ndarray, " H"]:
        """The probability that play comes to each node, if both players follow the policy."""
        legal, turns = self.legal[self.slot], np.flatnonzero(self.mover >= 0)
        first, widths = np.cumsum(legal.sum(1)) - legal.sum(1), self.children[turns]
        choices = policy[legal][ranges(first[self.information_state[turns]], widths)]
        reach = self.probability.copy()
        reach[ranges(self.first_child[turns], widths)] = choices
        for parents, nodes in self.edges_by_depth():
            reach[nodes] *= reach[parents]
        return reach


def require_within_limits(game: str, nodes: int, table_bytes: int, max_histories: int) -> None:
    """Stops a walk. The tree's size was only estimated, so it may run to twice the limit."""
    if nodes > 2 * max_histories or table_bytes > _LARGEST_TABLE:
        raise RnadError(
            f"{game} is too big to tabulate: the limits are {max_histories:,} histories and 1 GiB "
            "of observations; lower max_histories, so that it is played without its tree"
        )


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
