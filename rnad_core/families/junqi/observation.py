"""What one player knows, as planes in that player's own frame."""

import itertools
from typing import Any, Generic, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rnad_core.families.junqi.boards import FLAG, MARSHAL, Outcome
from rnad_core.families.junqi.rules import (
    NOWHERE,
    Rules,
    State,
    in_frame,
    is_deploying,
    kind_set,
    square_in_frame,
)

_Group = TypeVar("_Group")


class Planes(NamedTuple, Generic[_Group]):
    """The groups of planes, in their order. A pair is this player's, then the enemy's."""

    terrain: _Group
    """Camps, headquarters, railway."""
    own: _Group
    layout: _Group
    enemy: _Group
    suspects: _Group
    moved: _Group
    fought: _Group
    shown_flag: _Group
    history: _Group
    """A plane for each move, newest first: −1 where it began, and `Outcome / 4` where it ended."""
    clocks: _Group
    """The shares used of `max_moves` and of `quiet_limit`."""
    phase: _Group
    """Playing Blue; deploying; holding a piece."""
    placed: _Group
    picked: _Group


def widths(rules: Rules) -> Planes[int]:
    kinds = len(rules.board.kinds)
    return Planes(3, kinds, kinds, 1, kinds, 2, 2, 2, rules.history_length, 2, 3, 1, 1)


def split(rules: Rules, observation: Float[Array, "rows columns planes"]) -> Planes[Array]:
    """Each group as `[S, planes]`. Cut before it is reshaped, a group never read is never built."""
    ends = itertools.pairwise([0, *itertools.accumulate(widths(rules))])
    return Planes(*(observation[..., a:b].reshape(rules.board.squares, -1) for a, b in ends))


def join(rules: Rules, planes: Planes[Any]) -> Float[Array, "rows columns planes"]:
    """The reverse of `split`. A group may leave out the axis of squares, if all are alike."""
    board = rules.board
    groups = [
        jnp.broadcast_to(jnp.asarray(group, jnp.float32), (board.squares, width))
        for group, width in zip(planes, widths(rules), strict=True)
    ]
    return jnp.concatenate([x.reshape(board.rows, board.columns, -1) for x in groups], -1)


def beliefs(rules: Rules, seen: Planes[Array]) -> Float[Array, "S K"]:
    """Each enemy piece's chance of each kind, by the army's numbers of the kinds it may be."""
    weights = seen.suspects * np.bincount(rules.board.order)
    return weights / jnp.maximum(weights.sum(-1, keepdims=True), 1)


def observe(
    rules: Rules, state: State, player: Int[Array, ""]
) -> Float[Array, "rows columns planes"]:
    board, deploying = rules.board, is_deploying(rules, state)
    owner, kind, moved, fought, suspects = (in_frame(board, x, player) for x in state.pieces)
    own, enemy = owner == player, (owner == 1 - player) & ~deploying
    sides = jnp.stack([own, enemy], -1)
    is_flag = kind == board.kinds.index(FLAG)
    shown = jnp.stack([state.flag_shown[player], state.flag_shown[1 - player]])
    # A shown flag also tells that its marshal is dead.
    left = jnp.where(
        is_flag, kind_set(board.is_kind(FLAG)), ~kind_set(board.is_kind(FLAG + MARSHAL))
    )
    suspects = jnp.where(enemy, jnp.where(shown[1], suspects & left, suspects), 0)

    squares, kinds = np.arange(board.squares)[:, None], np.arange(len(board.kinds), dtype=np.uint16)
    origin, target = square_in_frame(board, state.history[:, :2].astype(jnp.int32), player).T
    outcome = state.history[:, 2]
    holding = (state.mover == player) & (state.picked != NOWHERE)
    planes = Planes(
        terrain=np.stack([board.is_camp, board.is_headquarters, board.rail_bit > 0], -1),
        own=own[:, None] & (kind[:, None] == kinds),
        layout=in_frame(board, state.layouts[player], player)[:, None] == kinds,
        enemy=enemy[:, None],
        suspects=(suspects[:, None] >> kinds) & 1,
        moved=sides & moved[:, None],
        fought=sides & fought[:, None],
        shown_flag=sides & is_flag[:, None] & shown,
        history=(squares == target) * outcome / len(Outcome) - (squares == origin) * (outcome > 0),
        clocks=jnp.stack([state.moves / rules.max_moves, state.quiet_moves / rules.quiet_limit]),
        phase=jnp.stack([player == 1, deploying, holding]),
        placed=state.placed / rules.placements,
        picked=holding & (squares == square_in_frame(board, state.picked, player)),
    )
    return join(rules, planes)
