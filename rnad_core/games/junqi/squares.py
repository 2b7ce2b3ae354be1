"""Junqi with whole moves, for a network of squares. All of it is read from observations."""

import functools

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.games.junqi.boards import FLAG, Outcome
from rnad_core.games.junqi.observation import beliefs, split
from rnad_core.games.junqi.rules import Rules, square_in_frame
from rnad_core.games.squares import Armies, Deployment, Squares


def describe_squares(rules: Rules) -> Squares:
    board, home = rules.board, rules.board.home
    return Squares(
        links=np.stack([board.edges, board.on_one_line][: 1 + bool(board.railways)]),
        moves=board.moves,
        features=functools.partial(_features, rules),
        fights=functools.partial(_fights, rules),
        armies=functools.partial(_armies, rules),
        hidden=lambda observation: beliefs(rules, split(rules, observation)),
        deployment=Deployment(
            order=board.order,
            allowed=board.may_hold[:, home],
            neighbours=board.edges[np.ix_(home, home)],
            mirror=np.searchsorted(home, board.mirror[home]),
            placed=lambda observation: split(rules, observation).layout[home],
        ),
    )


def _features(rules: Rules, observation: Array) -> Float[Array, "S F"]:
    """Terrain is left to each square's own weights, and history to the last move."""
    seen = split(rules, observation)
    marks = seen.enemy, seen.moved, seen.fought, seen.shown_flag, seen.history[:, :1], seen.clocks
    flags = _near_flags(rules, seen.own, seen.suspects)
    return jnp.concatenate([seen.own, 2 * beliefs(rules, seen), *marks, flags], -1)


def _near_flags(rules: Rules, *armies: Float[Array, "S K"]) -> Float[Array, "S 2"]:
    """How near each square is to each army's flag, on average over the places where it may be."""
    flags = jnp.stack([army[:, rules.board.kinds.index(FLAG)] for army in armies])
    chances = flags / jnp.maximum(flags.sum(-1, keepdims=True), 1)
    return (chances @ np.float32(2 * 0.7**rules.board.distance)).T


def _fights(rules: Rules, observation: Array) -> tuple[Array, Array]:
    seen, outcomes = split(rules, observation), rules.board.fights(rules.mine_dies)
    tables = np.stack([np.float32(outcomes == x).T for x in (Outcome.WON, Outcome.LOST)], 1)
    return seen.own, jnp.tensordot(beliefs(rules, seen), tables, 1)


def _armies(rules: Rules, observation: Array, other: Array) -> Armies:
    seen, board = split(rules, observation), rules.board
    theirs = split(rules, other).own[square_in_frame(board, np.arange(board.squares), 1)]
    pieces = jnp.concatenate([seen.own, theirs], -1)
    return Armies(pieces, _near_flags(rules, seen.own, theirs), seen.clocks[0])
