"""What one player knows, as planes in that player's own frame."""

import itertools
from typing import Any, Generic, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rnad_core.families.armies import rules
from rnad_core.families.armies.facts import FLAG, ArmyFacts, Outcome
from rnad_core.families.armies.moves import kind_set
from rnad_core.sums import total

_Group = TypeVar("_Group")
_FITTING_ROUNDS = 4


class Planes(NamedTuple, Generic[_Group]):
    """The groups of planes, in their order. A pair is this player's, then the enemy's."""

    terrain: _Group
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
    """The shares used of `max_moves` and of `quiet_clock`. The second is negative if it is the
    enemy who would lose by that limit."""
    phase: _Group
    """Playing Blue; deploying."""
    known: _Group
    """The pieces whose kind the other side knows. This and the next two need shown ranks."""
    lost: _Group
    """The share of each kind that the enemy has lost."""
    shown: _Group
    """`State.shown`, as `(kind + 1) / K`."""
    extra: _Group
    """The game's own, which are all the rest."""


def widths(facts: ArmyFacts, extra: int) -> Planes[int]:
    kinds, terrain = len(facts.kinds), facts.terrain.shape[-1]
    known, lost, shown = (2, kinds, 4) if facts.shows_ranks else (0, 0, 0)
    return Planes(
        terrain, kinds, kinds, 1, kinds, 2, 2, 2, facts.history, 2, 2, known, lost, shown, extra
    )


def split(facts: ArmyFacts, observation: Float[Array, "rows columns planes"]) -> Planes[Array]:
    """Each group as `[S, planes]`. Cut before it is reshaped, a group never read is never built."""
    sizes = widths(facts, observation.shape[-1] - sum(widths(facts, 0)))
    ends = itertools.pairwise([0, *itertools.accumulate(sizes)])
    # ONNX's Reshape reads a size of 0 as "unchanged", so an empty group is a constant.
    groups: Any = (observation[..., a:b] if b > a else np.zeros(0, np.float32) for a, b in ends)
    return Planes(*(x.reshape(facts.squares, x.shape[-1]) for x in groups))


def join(facts: ArmyFacts, planes: Planes[Any]) -> Float[Array, "rows columns planes"]:
    """The reverse of `split`. A group may leave out the axis of squares, if all are alike."""
    groups = [
        jnp.broadcast_to(jnp.asarray(group, jnp.float32), (facts.squares, width))
        for group, width in zip(planes, widths(facts, planes.extra.shape[-1]), strict=True)
        if width
    ]
    return jnp.concatenate([x.reshape(facts.rows, facts.columns, -1) for x in groups], -1)


def shown_kinds(facts: ArmyFacts, seen: Planes[Any]) -> Int[Any, "2 2"]:
    """`State.shown`, read back."""
    if not facts.shows_ranks:
        return np.full((2, 2), rules.NOBODY, np.int8)
    return (seen.shown[0] * len(facts.kinds) - 1).round().astype(np.int8).reshape(2, 2)


def beliefs(facts: ArmyFacts, seen: Planes[Array]) -> Float[Array, "S K"]:
    """Each enemy piece's chance of each kind, by the army's numbers of the kinds that it may be.

    Where ranks are shown, the numbers still hidden are known. Iterative proportional fitting then
    brings each kind's chances close to adding up to its number.
    """
    if not facts.shows_ranks:
        weights = seen.suspects * facts.counts
        return weights / jnp.maximum(weights.sum(-1, keepdims=True), 1)
    suspects = seen.suspects.T
    known = suspects * seen.known[:, 1]
    hidden = (facts.counts * (1 - seen.lost[0])).round() - known.sum(-1)
    unknown, by_square = suspects - known, jnp.ones(facts.squares)
    for _ in range(_FITTING_ROUNDS):
        by_kind = hidden / jnp.maximum(unknown @ by_square, 1e-6)
        by_square = 1 / jnp.maximum(total(by_kind * unknown.T), 1e-6)
    return (known + by_kind[:, None] * unknown * by_square).T


def observe(
    facts: ArmyFacts, state: rules.State, player: Int[Array, ""], extra: Float[Array, "S planes"]
) -> Float[Array, "rows columns planes"]:
    deploying = rules.is_deploying(facts, state)
    owner, kind, moved, fought, suspects = rules.pieces_in_frame(facts, state, player)
    own, enemy = owner == player, (owner == 1 - player) & ~deploying
    sides = jnp.stack([own, enemy], -1)
    shown = jnp.stack([state.flag_shown[player], state.flag_shown[1 - player]])
    # A shown flag also tells that the piece which hid it is dead.
    flag = facts.kinds[FLAG]
    is_flag, is_other = facts.is_kind(flag), ~facts.is_kind(flag + facts.shows_flag)
    left = jnp.where(kind == FLAG, kind_set(is_flag), kind_set(is_other))
    suspects = jnp.where(jnp.where(own, shown[0], shown[1]), suspects & left, suspects)

    squares, kinds = np.arange(facts.squares)[:, None], np.arange(len(facts.kinds), dtype=np.uint16)
    origin, target = rules.square_in_frame(facts, state.history[:, :2].astype(jnp.int32), player).T
    outcome, is_kind = state.history[:, 2], kind[:, None] == kinds
    quiet = jnp.minimum(state.quiet_moves / facts.quiet_clock, 1)
    if facts.stalling_loses:
        last_to_move = state.mover ^ (facts.quiet_limit - 1 - state.quiet_moves) % 2
        quiet = jnp.where(last_to_move == player, quiet, -quiet)
    planes = Planes(
        terrain=facts.terrain,
        own=own[:, None] & is_kind,
        layout=rules.in_frame(facts, state.layouts[player], player)[:, None] == kinds,
        enemy=enemy[:, None],
        suspects=(jnp.where(enemy, suspects, 0)[:, None] >> kinds) & 1,
        moved=sides & moved[:, None],
        fought=sides & fought[:, None],
        shown_flag=sides & (kind == FLAG)[:, None] & shown,
        history=(squares == target) * outcome / len(Outcome) - (squares == origin) * (outcome > 0),
        clocks=jnp.stack([state.moves / facts.max_moves, quiet]),
        phase=jnp.stack([player == 1, deploying]),
        known=sides & (jnp.bitwise_count(suspects) == 1)[:, None],
        lost=~deploying * (facts.counts - (enemy[:, None] & is_kind).sum(0)) / facts.counts,
        shown=None if state.shown is None else (state.shown.ravel() + 1) / len(kinds),
        extra=extra,
    )
    return join(facts, planes)
