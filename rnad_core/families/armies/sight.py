"""What each kind of piece would find on each square: prey, threats, and the way to either.

A few layers cannot find a path round lakes and other pieces, and self-play teaches little about
positions that it seldom reaches. These maps hold in any position, and the network learns only how
much each of them matters. Boards are `[planes, N, S]`, as in the network.
"""

import functools
import math
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rnad_core.families.armies import material
from rnad_core.families.armies.facts import FLAG, ArmyFacts
from rnad_core.families.armies.observation import Planes, beliefs
from rnad_core.games.base import Sight
from rnad_core.networks.layers.mixing import as_board

_TOP, _PER_NAT = 100, 8
"""A path's level is `_TOP + _PER_NAT · log(what lies at its end)`, less the cost of its steps."""
_STEP, _PAST_A_FRIEND, _BLOCKED = 2, 8, 127
_NEGLIGIBLE = 1e-3

_Map = TypeVar("_Map")


class Maps(NamedTuple, Generic[_Map]):
    """Their differences are about 1. A way rises by a half with each step towards its end."""

    way_to_prey: _Map
    prey: _Map
    """The best gain in sight, which fades with its distance."""
    gain: _Map
    """The material that an attack on the square is expected to win."""
    threat: _Map
    danger: _Map
    """What is at stake from the enemies on and beside the square, and from those further off."""
    way_to_stranger: _Map
    """To an enemy that has moved, and whose kind is in doubt."""
    way_to_flag: _Map
    way_to_intruder: _Map
    """To an enemy that has come near the player's flag."""


def sight(facts: ArmyFacts, seen: Planes[Array], steps: int) -> Sight:
    """From a batch of observations' planes."""
    chances = jax.vmap(functools.partial(beliefs, facts))(seen)
    own, enemy = as_board([seen.own]), as_board([chances])
    counts = own.sum(-1), enemy.sum(-1)
    own_worth, enemy_worth = (material.worth(facts, *x)[..., None] for x in (counts, counts[::-1]))
    is_enemy, has_moved = seen.enemy[..., 0], seen.moved[..., 1]
    intrusion = has_moved * (own[FLAG] @ np.float32(0.7**facts.distance))

    removes, dies = material.removes(facts), material.dies(facts)
    mobile = facts.is_mobile.astype(np.float32)
    guards = (1 - mobile)[:, None, None] * (enemy[FLAG] @ np.float32(facts.edges))
    gain = _by_kind(removes, enemy * (enemy_worth + (intrusion + guards) / 4))
    fatal = _by_kind(dies, enemy)
    gain -= own_worth * fatal
    threat = _by_kind(removes.T, enemy) * (0.5 + has_moved / 2)
    doubt = is_enemy - functools.reduce(jnp.maximum, enemy)
    goals = jnp.stack([doubt * has_moved, enemy[FLAG], intrusion])

    walks = _by_kind(mobile[None], own)[0]
    cost = jnp.where(sum(own) - walks + is_enemy > 0, _BLOCKED, _STEP + walks * _PAST_A_FRIEND)
    ways = _levels(facts, jnp.concatenate([gain, goals]), cost, steps)
    prey, goals = ways[: len(own)], ways[len(own) :]
    beside = jnp.minimum(threat @ np.float32(facts.edges) + fatal, 1)
    near = threat @ np.float32(0.4**facts.distance * (facts.distance > 1))
    stake = 1 + 8 * own_worth
    towards = prey / _STEP / 2 - fatal, 20 * _value(prey) * (1 - fatal)
    by_kind = *towards, 10 * gain, stake * beside, 2 * stake * near
    maps = Maps(*by_kind, *(goals[:, None] / _STEP / 2))

    last_own, lead = seen.history[..., 1], material.lead(facts, *counts)
    pieces = 4 * jnp.minimum(sum(own * own_worth + enemy * enemy_worth), 0.5)
    planes: list[Any] = [sum(own * x) for x in (maps.prey, maps.threat, maps.danger)]
    planes += [*(2 * _value(goals)), pieces, last_own * 2, jnp.tanh(lead)[:, None]]
    return Sight(jnp.stack(jnp.broadcast_arrays(*planes)), own, maps)


def _by_kind(table: Float[np.ndarray, "J K"], board: Array) -> Float[Array, "J N S"]:
    return (table @ board.reshape(len(board), -1)).reshape(len(table), *board.shape[1:])


def _value(level: Array) -> Array:
    return jnp.exp((level - _TOP) / _PER_NAT)


def _levels(
    facts: ArmyFacts, ends: Float[Array, "C N S"], cost: Float[Array, "N S"], steps: int
) -> Float[Array, "C N S"]:
    """The best level of a path from each square, whatever stands on that square itself.

    Squares come first, so that a step reads whole rows. A product puts them there, since a CPU
    would work out each entry again while it transposes. On a CPU, levels are also bytes.
    """
    own, same = np.arange(facts.squares)[:, None], np.eye(facts.squares, dtype=np.float32)
    nearest = np.argsort(~facts.edges, -1, stable=True)[:, : facts.edges.sum(-1).max()]
    neighbours = np.where(facts.edges[own, nearest], nearest, own).T

    def spread(dtype: type, *rows: Float[Array, "S C N"]) -> Float[Array, "S C N"]:
        first, costs = (x.astype(dtype) for x in rows)

        def stepped(levels: Array, costs: Array | int) -> Array:
            around = functools.reduce(jnp.maximum, (levels[x] for x in neighbours))
            return jnp.maximum(first, around - costs)

        levels = jax.lax.fori_loop(1, steps, lambda _, x: stepped(x, costs), first)
        return stepped(levels, _STEP).astype(jnp.float32)

    logs = jnp.floor(_TOP + _PER_NAT * jnp.log(ends.clip(_NEGLIGIBLE, 2))) * (ends > _NEGLIGIBLE)
    rows = (jnp.einsum("ts,cns->tcn", same, x) for x in (logs, cost[None]))
    in_bytes, in_floats = (functools.partial(spread, x) for x in (jnp.int8, jnp.float32))
    found = jax.lax.platform_dependent(*rows, cpu=in_bytes, default=in_floats)
    # Where no path ends in sight, the level is that of the weakest one that could.
    least = _TOP + _PER_NAT * math.log(_NEGLIGIBLE) - _STEP * steps
    return jnp.maximum(jnp.einsum("scn,st->cnt", found, same), least)
