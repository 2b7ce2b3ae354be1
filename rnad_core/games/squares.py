"""How a board game describes itself to a network that shares its weights between squares.

Shape letters: `S` squares, `K` kinds of piece, `H` the squares that a player deploys on. The
functions take single observations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rnad_core.types import select


class Deployment(NamedTuple):
    """The players begin by placing a hidden piece in turn, until each has filled its `H` squares.

    The game's first `H` actions are the placements.
    """

    order: Int[np.ndarray, " H"]
    """The kind of each piece."""
    allowed: Bool[np.ndarray, "K H"]
    neighbours: Bool[np.ndarray, "H H"]
    mirror: Int[np.ndarray, " H"]
    """Each square's twin. On a board with no symmetry, that is the square itself."""
    placed: Callable[[Array], Float[Array, "H K"]]
    """The player's own pieces, as deployed so far."""

    def from_first(self, placed: Float[Array, "N H K"], by_square: Array) -> Array:
        """`by_square`, led by `[N, H]`, mirrored where the first piece is on the later twin.

        A layout is built round its first piece, so what is learned on one side holds on the other.
        """
        is_later = (self.mirror < np.arange(len(self.mirror))).astype(placed.dtype)
        return select(
            placed[..., self.order[0]] @ is_later > 0, by_square[:, self.mirror], by_square
        )


class Armies(NamedTuple):
    """Where everything really stands, with the mover's kinds first."""

    pieces: Float[Array, "S 2K"]
    by_square: Float[Array, "S F"]
    overall: Float[Array, " G"]


class Squares(NamedTuple):
    """A game's optional attribute `squares`."""

    links: Bool[np.ndarray, "L S S"]
    """Each way in which two squares can be joined. The first is to be neighbours."""
    moves: Int[np.ndarray, "M 2"]
    """The origin and the target of each action that is no placement."""
    features: Callable[[Array], Float[Array, "S F"]]
    fights: Callable[[Array], tuple[Float[Array, "S K"], Float[Array, "S outcomes K"]]] | None = (
        None
    )
    """The mover's pieces, and the chance of each outcome if a kind of piece attacks a square."""
    armies: Callable[[Array, Array], Armies] | None = None
    """For a critic, from both players' observations."""
    deployment: Deployment | None = None
    hidden: Callable[[Array], Float[Array, "S K"]] | None = None
    """Each enemy piece's chance of each kind, by the rules alone. A belief also needs `armies`."""
