"""How a board game describes itself to a network that shares its weights between squares.

Shape letters: `S` squares, `K` kinds of piece, `M` moves.
"""

import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Squares:
    """A subclass is a frozen dataclass, since it is a part of the network's compiled programs."""

    @property
    def links(self) -> Bool[np.ndarray, "L S S"]:
        """Each way in which two squares can be joined. The first is to be neighbours."""
        raise NotImplementedError

    @property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        """The origin and the target of each of the game's last `M` actions."""
        raise NotImplementedError

    def features(self, observation: Array) -> Float[Array, "S F"]:
        raise NotImplementedError

    def fights(self, observation: Array) -> tuple[Array, Array] | None:
        """The mover's pieces `[S, K]`, and the chances `[S, outcomes, K]` of an attack by each."""

    def other_logits(self, observations: Array) -> Float[Array, "N others"] | None:
        """For a batch: those of the actions that are no moves. It may create Flax modules."""
