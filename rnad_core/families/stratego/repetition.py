"""The rules on two squares and on chasing, from one player's notes. Squares are in its frame."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from rnad_core.families.armies.facts import ArmyFacts
from rnad_core.families.armies.rules import SeenMove

_MOST_CROSSINGS = 3


class Notes(NamedTuple):
    borders: Int[Array, "3 2"]
    """Those that the player's latest moves crossed, for as long as one piece made them all."""
    trail: Int[Array, "3 T"]
    """Both players' latest moves, newest first: the origin, the target, and where that piece is."""
    threats: Int[Array, ""]
    """The number that the player has made in a chase that is still going on."""
    is_threat: Bool[Array, " S"]
    """The squares beside an enemy piece."""


def blank(facts: ArmyFacts) -> Notes:
    """A chase has no fight, so the quiet limit is the longest that it can be."""
    borders, trail = (jnp.zeros(x, jnp.int8) for x in ((_MOST_CROSSINGS, 2), (3, _trail(facts))))
    return Notes(borders, trail, jnp.int32(0), jnp.zeros(facts.squares, bool))


def updated(facts: ArmyFacts, notes: Notes, move: SeenMove) -> Notes:
    origins, targets, places = notes.trail
    crossed = jnp.stack(_borders(facts, move.origin, move.target))
    earlier = notes.borders[:-1] * (move.origin == targets[1])
    places = jnp.where(places == move.origin, move.target, places)
    newest = jnp.stack([move.origin, move.target, move.target])[:, None]
    is_threat = np.float32(facts.edges) @ move.enemy > 0
    flees = jnp.asarray(facts.edges)[move.origin, targets[0]]
    goes_on = ~move.is_fight & jnp.where(move.is_own, is_threat[move.target], flees)
    return Notes(
        jnp.where(move.is_own, jnp.concatenate([crossed[None], earlier]), notes.borders),
        jnp.concatenate([newest, jnp.stack([origins, targets, places])[:, :-1]], -1),
        goes_on * (notes.threats + move.is_own),
        is_threat,
    )


def shuttles(facts: ArmyFacts, notes: Notes) -> Bool[Array, " M"]:
    """The moves by which a piece would cross one border on a fourth turn in a row."""
    first, last = _borders(facts, *facts.moves.T)
    shared = notes.borders[:, 0].max(), notes.borders[:, 1].min()
    is_shared = jnp.maximum(first, shared[0]) < jnp.minimum(last, shared[1])
    return is_shared & (facts.moves[:, 0] == notes.trail[1, 1])


def chases(facts: ArmyFacts, notes: Notes) -> Bool[Array, " M"]:
    """The threats that would repeat the position which an earlier one of this chase made.

    The moves are taken back one by one. Each piece that is then out of its present place adds
    `S² + S·here + there` to a sum, so a sum below `2·S²` names the one move that leads there.
    """
    size, (origins, targets, places) = facts.squares, notes.trail.astype(jnp.int32)

    def displaced(there: Array) -> Array:
        return (there != places) * (size * (size + places) + there)

    pairs = jnp.cumsum(displaced(origins) - displaced(targets))[::2] - size**2
    here, there = jnp.divmod(pairs.clip(0, size**2 - 1), size)
    repeats = (np.arange(len(pairs)) < notes.threats) & (pairs > 0) & (pairs < size**2)
    undoes = (here == targets[1]) & (there == origins[1])
    numbers = np.full((size, size), len(facts.moves))
    numbers[*facts.moves.T] = range(len(facts.moves))
    is_banned = repeats & notes.is_threat[there] & ~undoes
    banned = jnp.where(is_banned, jnp.asarray(numbers)[here, there], len(facts.moves))
    return jnp.zeros(len(facts.moves), bool).at[banned].set(True, mode="drop")


def _trail(facts: ArmyFacts) -> int:
    return max(2, facts.quiet_limit)


def _borders(facts: ArmyFacts, origin: Any, target: Any) -> tuple[Array, Array]:
    """A move's borders as a range of numbers. Those within a column count down from zero."""
    rows, columns = jnp.divmod(jnp.stack([origin, target]), facts.columns)
    along_column = -1 - columns * facts.rows - rows
    ends = jnp.where(rows[0] == rows[1], rows * facts.columns + columns, along_column)
    return ends.min(0), ends.max(0)
