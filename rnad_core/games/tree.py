"""A small game's whole tree, as NumPy arrays.

Shape letters: `H` nodes, `S` information states, `N` distinct views of a mover, `W` distinct
observations of the player who waits.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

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
    """The rewards paid from the first decision up to this node."""
    information_state: Int[np.ndarray, " H"]
    waiting_slot: Int[np.ndarray, " H"]
    slot: Int[np.ndarray, " S"]
    observation: Float[np.ndarray, "N O"]
    legal: Bool[np.ndarray, "N A"]
    waiting_observation: Float[np.ndarray, "W O"]
    longest: Int[np.ndarray, ""]
