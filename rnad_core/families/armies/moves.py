"""Which routes are open. A set of squares is a few words of bits, since gathering is slow."""

import collections
import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt16

from rnad_core.families.armies.facts import ArmyFacts


class _Gait(NamedTuple):
    """Routes that the same kinds may take, with at most one for each move."""

    letters: str
    origin: Bool[np.ndarray, "M S"]
    """Empty for a move that has none of these routes."""
    between: Bool[np.ndarray, "M S"]


def open_moves(
    facts: ArmyFacts, own: Bool[Array, " S"], occupied: Bool[Array, " S"], kind: Int[Array, " S"]
) -> Bool[Array, " M"]:
    """Those that have a piece to make them, a clear route, and no friend on the target."""
    by_gait = (
        _meets(own & is_among(facts, kind, x.letters), x.origin) & ~_meets(occupied, x.between)
        for x in _gaits(facts)
    )
    return functools.reduce(jnp.logical_or, by_gait) & ~holds(own, facts.moves[:, 1])


def able_kinds(
    facts: ArmyFacts, occupied: Bool[Array, " S"], origin: Int[Array, ""], target: Int[Array, ""]
) -> Bool[Array, " K"]:
    """Those with a clear route from the origin to the target."""
    numbers = np.zeros((facts.squares, facts.squares), np.int32)
    numbers[*facts.moves.T] = range(len(facts.moves))
    move, able = jnp.asarray(numbers)[origin, target], jnp.zeros(len(facts.kinds), bool)
    for letters, origins, between in _gaits(facts):
        is_blocked = (jnp.asarray(between)[move] & occupied).any()
        able |= jnp.asarray(origins.any(-1))[move] & ~is_blocked & facts.is_kind(letters)
    return able


def kind_set(chosen: Bool[Array | np.ndarray, "... K"]) -> UInt16[Array, "..."]:
    bits = np.uint16(1) << np.arange(chosen.shape[-1], dtype=np.uint16)
    return jnp.sum(chosen * bits, -1, dtype=jnp.uint16)


def is_among(facts: ArmyFacts, kind: Int[Array, "..."], letters: str) -> Bool[Array, "..."]:
    return (kind_set(facts.is_kind(letters)) >> kind.astype(jnp.uint16)) & 1 == 1


def holds(chosen: Bool[Array, " S"], squares: Int[np.ndarray, " M"]) -> Bool[Array, " M"]:
    """`chosen[squares]`."""
    return _meets(chosen, squares[:, None] == np.arange(len(chosen)))


def _meets(chosen: Bool[Array, " S"], sets: Bool[np.ndarray, "M S"]) -> Bool[Array, " M"]:
    """Whether each set has a chosen square."""
    word, place = np.divmod(np.arange(len(chosen), dtype=np.uint32), 32)
    masks = [(word == number) * (1 << place) for number in np.unique(word[sets.any(0)])]
    found = (jnp.sum(chosen * mask, dtype=jnp.uint32) & (sets @ mask) for mask in masks)
    return functools.reduce(jnp.bitwise_or, found, jnp.uint32(0)) != 0


@functools.cache
def _gaits(facts: ArmyFacts) -> list[_Gait]:
    numbers = {tuple(ends): number for number, ends in enumerate(facts.moves.tolist())}
    gaits: dict[tuple[str, int], _Gait] = {}
    earlier = collections.Counter[tuple[str, int]]()
    for (origin, *between, target), letters in facts.routes.items():
        move = numbers[origin, target]
        if (key := (letters, earlier[letters, move])) not in gaits:
            gaits[key] = _Gait(letters, *np.zeros((2, len(numbers), facts.squares), bool))
        gaits[key].origin[move, origin] = gaits[key].between[move, between] = True
        earlier[letters, move] += 1
    return list(gaits.values())
