"""Finds the board in an observation, for the convolutional networks."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

from rnad_core.errors import RnadError, warn
from rnad_core.networks.layers.convolution import Board
from rnad_core.types import GameInfo


def planes_for(game: GameInfo, kind: str, given: tuple[int, ...]) -> tuple[int, ...]:
    """Planes, rows and columns at the start of a flat observation. Empty for a plain board."""
    shape, planes = game.signature.observation_shape, given or game.planes
    if len(shape) == 3:
        if given:
            warn(f"planes is ignored, since {game.name} shows a board", "remove this key")
        return ()
    if game.signature.action_features:
        raise RnadError(f"a {kind} cannot read the actions of {game.name}; use mlp or lstm")
    if len(planes) not in (3, 4) or math.prod(planes) > shape[0]:
        raise RnadError(
            f"a {kind} needs a board, and {game.name} shows {shape[0]:,} numbers in a row; "
            "use mlp, or give planes: [planes, rows, columns]"
        )
    return planes


def as_board(observation: Float[Array, "N ..."], planes: tuple[int, ...]) -> Board:
    """Each number that follows the board in a flat observation fills a plane."""
    if not planes:
        return observation
    board, rest = jnp.split(observation, [math.prod(planes)], -1)
    board = jnp.moveaxis(board.reshape(-1, *planes), 1, 3)
    board = board.reshape(*board.shape[:3], math.prod(board.shape[3:]))
    filled = jnp.broadcast_to(rest[:, None, None], (*board.shape[:-1], rest.shape[-1]))
    return jnp.concatenate([board, filled], -1)
