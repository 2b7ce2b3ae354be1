"""The rules, as pure functions on one state. Squares are numbered from Red's side throughout."""

import dataclasses
import functools
from typing import Any, Literal, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt16, UInt32

from rnad_core.families.junqi.boards import ENGINEER, FLAG, MARSHAL, MINE, Board, Outcome

NOBODY = NOWHERE = -1

_Record = TypeVar("_Record")


class Pieces(NamedTuple):
    """What stands on each square. On an empty one, only `owner` has a meaning."""

    owner: Int[Array, " S"]
    kind: Int[Array, " S"]
    moved: Bool[Array, " S"]
    fought: Bool[Array, " S"]
    suspects: UInt16[Array, " S"]
    """A bit for each kind that the piece could be, from what its enemy has seen of it."""


class State(NamedTuple):
    pieces: Pieces
    layouts: Int[Array, "P S"]
    """The kinds as each player deployed them, and `NOBODY` elsewhere."""
    history: Int[Array, "H 3"]
    """The latest moves, newest first: from, to and `Outcome`."""
    flag_shown: Bool[Array, " P"]
    placed: Int[Array, ""]
    moves: Int[Array, ""]
    quiet_moves: Int[Array, ""]
    mover: Int[Array, ""]
    picked: Int[Array, ""]
    legal: Bool[Array, " S"]
    ended: Bool[Array, ""]
    winner: Int[Array, ""]


@dataclasses.dataclass(frozen=True)
class Rules:
    board: Board
    max_moves: int
    quiet_limit: int
    mine_dies: bool
    moves: Literal["split", "whole"] = "split"

    @property
    def placements(self) -> int:
        return 2 * len(self.board.army)

    @property
    def history_length(self) -> int:
        return 32 if self.board.squares > 32 else 16


def start(rules: Rules) -> State:
    squares = rules.board.squares
    nobody, never = jnp.full(squares, NOBODY, jnp.int8), jnp.zeros(squares, bool)
    return State(
        pieces=Pieces(nobody, jnp.zeros_like(nobody), never, never, never.astype(jnp.uint16)),
        layouts=jnp.stack([nobody, nobody]),
        history=jnp.zeros((rules.history_length, 3), jnp.int8),
        flag_shown=jnp.zeros(2, bool),
        placed=jnp.int32(0),
        moves=jnp.int32(0),
        quiet_moves=jnp.int32(0),
        mover=jnp.int32(0),
        picked=jnp.int32(NOWHERE),
        legal=jnp.asarray(rules.board.may_hold[0]),
        ended=jnp.bool_(False),
        winner=jnp.int32(NOBODY),
    )


def step(rules: Rules, state: State, square: Int[Array, ""]) -> State:
    """Places a piece on the square, picks up the piece there, or moves the picked piece to it."""
    holding = state._replace(picked=square, legal=destinations(rules.board, state.pieces, square))
    picks = (state.picked == NOWHERE) & ~is_deploying(rules, state) & ~state.ended
    return either(picks, holding, play(rules, state, state.picked, square))


def play(rules: Rules, state: State, origin: Int[Array, ""], target: Int[Array, ""]) -> State:
    """Places a piece on the target, or moves one there from the origin."""
    moved = _move(rules, state, origin, target)
    after = either(is_deploying(rules, state), _place(rules, state, target), moved)
    return either(state.ended, state, settle(rules, after))


def settle(rules: Rules, state: State) -> State:
    """Works out whether the game is over, and where the mover may place or pick up a piece."""
    board, deploying = rules.board, is_deploying(rules, state)
    own, other = (movable(board, state.pieces, player) for player in (state.mover, 1 - state.mover))
    decided = state.winner != NOBODY
    timed_out = (state.moves >= rules.max_moves) | (state.quiet_moves >= rules.quiet_limit)
    stuck = ~deploying & ~own.any()
    stalemate = ~other.any() & bool(board.headquarters)
    beaten = stuck & ~decided & ~timed_out & ~stalemate
    ended = decided | timed_out | stuck

    free = in_frame(board, jnp.asarray(board.may_hold)[next_kind(board, state)], state.mover)
    legal = jnp.where(deploying, free & (state.pieces.owner == NOBODY), own)
    winner = jnp.where(beaten, 1 - state.mover, state.winner)
    return state._replace(legal=legal & ~ended, ended=ended, winner=winner)


def returns(state: State) -> Float[Array, " P"]:
    return (state.winner != NOBODY) * jnp.where(state.winner == jnp.arange(2), 1.0, -1.0)


def is_deploying(rules: Rules, state: State) -> Bool[Array, ""]:
    return state.placed < rules.placements


def next_kind(board: Board, state: State) -> Int[Array, ""]:
    return jnp.asarray(board.order)[jnp.minimum(state.placed // 2, len(board.army) - 1)]


def in_frame(board: Board, by_square: Array, player: Int[Array, ""]) -> Array:
    """From Red's frame to the player's, or back again: Blue's rows are flipped."""
    flipped = by_square.reshape(board.rows, board.columns)[::-1].reshape(-1)
    return jnp.where(player == 0, by_square, flipped)


def square_in_frame(board: Board, square: Any, player: Any) -> Any:
    """`in_frame`, for squares given by their numbers."""
    return square + player * (board.rows - 1 - 2 * (square // board.columns)) * board.columns


def movable(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " S"]:
    """The player's pieces that have a move. Every longer move begins with a legal single step."""
    exits = _enterable(board, pieces, player).astype(jnp.float32) @ np.float32(board.edges)
    fixed = _is(board, pieces.kind, FLAG + MINE) | board.is_headquarters
    return (pieces.owner == player) & ~fixed & (exits > 0)


def destinations(board: Board, pieces: Pieces, square: Int[Array, ""]) -> Bool[Array, " S"]:
    reach = straight_reach(board, pieces.owner != NOBODY, square)
    reach |= _round_corners(board, pieces)[square] & board.rail_bit != 0
    return reach & _enterable(board, pieces, pieces.owner[square])


def legal_moves(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " M"]:
    """Which of `board.moves` the player can make. It gathers nothing, since that is slow."""
    origin, target = board.moves.T
    blocked = board.between[origin, target] & _rail_set(board, pieces.owner != NOBODY)
    reach = board.in_reach[origin, target] & (blocked == 0)
    free = (pieces.owner == player) & ~_is(board, pieces.kind, FLAG + MINE)
    corners = _round_corners(board, pieces) * free
    for _ in range(board.army.count(ENGINEER)):
        square = jnp.argmax(corners)
        reach |= (origin == square) & (corners[square] & board.rail_bit[target] != 0)
        corners *= np.arange(board.squares) != square
    return reach & _holds(free, origin) & _holds(_enterable(board, pieces, player), target)


def straight_reach(
    board: Board, occupied: Bool[Array, " S"], square: Int[Array, ""]
) -> Bool[Array, " S"]:
    """One step, or a straight run on a railway up to and including the first piece."""
    blocked = jnp.asarray(board.between)[square] & _rail_set(board, occupied)
    return jnp.asarray(board.in_reach)[square] & (blocked == 0)


def could_move(
    board: Board, occupied: Bool[Array, " S"], origin: Int[Array, ""], target: Int[Array, ""]
) -> Bool[Array, " K"]:
    """The kinds that could make a move, given that some piece did."""
    straight = straight_reach(board, occupied, origin)[target]
    return jnp.where(straight, ~board.is_kind(FLAG + MINE), board.is_kind(ENGINEER))


def _round_corners(board: Board, pieces: Pieces) -> UInt32[Array, " S"]:
    """For each engineer, the railway squares that it reaches through empty ones."""
    if ENGINEER not in board.kinds:
        return jnp.zeros(board.squares, jnp.uint32)
    stops = np.flatnonzero(board.rail_bit)
    empty = _rail_set(board, pieces.owner == NOBODY) & board.rail_bit[stops]
    reach = jnp.asarray(board.rail_neighbours[stops])
    # Each round doubles the length of the paths that are covered.
    for _ in range((len(stops) - 1).bit_length()):
        onward = jnp.where(reach & empty[:, None] != 0, reach[:, None], 0)
        reach |= jnp.bitwise_or.reduce(onward, axis=0)
    is_engineer = _is(board, pieces.kind, ENGINEER) & (board.rail_bit > 0)
    return jnp.where(is_engineer, reach[np.cumsum(board.rail_bit > 0) - 1], 0)


def _place(rules: Rules, state: State, square: Int[Array, ""]) -> State:
    board, kind = rules.board, next_kind(rules.board, state)
    suspects = jnp.asarray(kind_set(board.may_hold.T))[square_in_frame(board, square, state.mover)]
    here = jnp.arange(board.squares) == square
    own = (jnp.arange(2) == state.mover)[:, None]
    piece = Pieces(state.mover.astype(jnp.int8), kind, jnp.bool_(0), jnp.bool_(0), suspects)
    return state._replace(
        pieces=either(here, piece, state.pieces),
        layouts=jnp.where(own & here, kind, state.layouts),
        placed=state.placed + 1,
        mover=1 - state.mover,
    )


def _move(rules: Rules, state: State, origin: Int[Array, ""], target: Int[Array, ""]) -> State:
    board, pieces = rules.board, state.pieces
    attacker, defender = (jax.tree.map(lambda x, at=at: x[at], pieces) for at in (origin, target))
    fight = defender.owner != NOBODY
    fights = jnp.asarray(board.fights(rules.mine_dies))
    outcome = jnp.where(fight, fights[attacker.kind, defender.kind], Outcome.QUIET)

    # The enemy rules out every kind that could not have made this move, or met this outcome.
    able = could_move(board, pieces.owner != NOBODY, origin, target)
    able &= ~fight | (fights[:, defender.kind] == outcome)
    attacker = attacker._replace(
        moved=True, fought=attacker.fought | fight, suspects=attacker.suspects & kind_set(able)
    )
    defender = defender._replace(
        fought=True, suspects=defender.suspects & kind_set(fights[attacker.kind] == outcome)
    )

    attacker_died = (outcome == Outcome.LOST) | (outcome == Outcome.BOTH_DIED)
    defender_died = (outcome == Outcome.WON) | (outcome == Outcome.BOTH_DIED)
    squares = jnp.arange(board.squares)
    pieces = either(squares == target, either(attacker_died, defender, attacker), pieces)
    vacated = (squares == origin) | ((squares == target) & attacker_died & defender_died)
    marshal_died = jnp.where(
        jnp.arange(2) == state.mover,
        attacker_died & _is(board, attacker.kind, MARSHAL),
        defender_died & _is(board, defender.kind, MARSHAL),
    )
    record = jnp.stack([origin, target, outcome]).astype(jnp.int8)
    return state._replace(
        pieces=pieces._replace(owner=jnp.where(vacated, NOBODY, pieces.owner)),
        history=jnp.concatenate([record[None], state.history[:-1]]),
        flag_shown=state.flag_shown | marshal_died,
        moves=state.moves + 1,
        quiet_moves=jnp.where(fight, 0, state.quiet_moves + 1),
        mover=1 - state.mover,
        picked=jnp.int32(NOWHERE),
        winner=jnp.where(fight & _is(board, defender.kind, FLAG), state.mover, NOBODY),
    )


def kind_set(chosen: Bool[Array | np.ndarray, "... K"]) -> UInt16[Array, "..."]:
    bits = np.uint16(1) << np.arange(chosen.shape[-1], dtype=np.uint16)
    return jnp.sum(chosen * bits, -1, dtype=jnp.uint16)


def _is(board: Board, kind: Int[Array, "..."], letters: str) -> Bool[Array, "..."]:
    return (kind_set(board.is_kind(letters)) >> kind.astype(jnp.uint16)) & 1 == 1


def _enterable(board: Board, pieces: Pieces, player: Int[Array, ""]) -> Bool[Array, " S"]:
    return (pieces.owner == NOBODY) | ((pieces.owner != player) & ~board.is_camp)


def _rail_set(board: Board, chosen: Bool[Array, " S"]) -> UInt32[Array, ""]:
    return jnp.sum(chosen * board.rail_bit, dtype=jnp.uint32)


def _holds(chosen: Bool[Array, " S"], squares: Int[np.ndarray, " M"]) -> Bool[Array, " M"]:
    """`chosen[squares]`, by testing the bits of a few words."""
    word, place = np.divmod(np.arange(len(chosen), dtype=np.uint32), 32)
    masks = [(word == number) * (1 << place) for number in np.unique(word)]
    found = (jnp.sum(chosen * mask, dtype=jnp.uint32) & mask[squares] for mask in masks)
    return functools.reduce(jnp.bitwise_or, found) != 0


def either(chosen: Array, first: _Record, second: _Record) -> _Record:
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(chosen, a, b), first, second)
