"""How a board game describes itself to a network that shares its weights between squares.

Shape letters: `S` squares, `K` kinds of piece, `H` the squares that a player deploys on. The
functions take single observations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Deployment(NamedTuple):
    """The players begin by placing a hidden piece in turn, until each has filled its `H` squares.

    The game's first `H` actions are the placements.
    """

    order: Int[np.ndarray, " H"]
    """The kind of each piece."""
    allowed: Bool[np.ndarray, "K H"]
    neighbours: Bool[np.ndarray, "H H"]
    placed: Callable[[Array], Float[Array, "H K"]]
    """The player's own pieces so far."""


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
    armies: Callable[[Array, Array], tuple[Float[Array, "S 2K"], Float[Array, " G"]]] | None = None
    """For a critic, from both players' observations: all of the pieces, and a few more numbers."""
    deployment: Deployment | None = None
