"""The rules, as pure functions on one state. A state numbers its squares in Red's frame."""

import functools
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt16

from rnad_core.errors import ErrorContext
from rnad_core.families.armies.checks import checked
from rnad_core.families.armies.facts import FLAG, ArmyFacts, Outcome
from rnad_core.families.armies.moves import able_kinds, is_among, kind_set, open_moves

NOBODY = -1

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
    ended: Bool[Array, ""]
    winner: Int[Array, ""]
    shown: Int[Array, "2 2"] | None = None
    """Where fights show ranks: the attacker's and defender's kinds in the two latest moves."""
    notes: Any = None
    """Each player's, stacked."""
    picked: Any = None
    legal: Any = None
    """Where a move may take two decisions: the square picked, and those that may come next."""


class SeenMove(NamedTuple):
    """All that one player learns from a move, in that player's frame."""

    is_own: Bool[Array, ""]
    origin: Int[Array, ""]
    target: Int[Array, ""]
    is_fight: Bool[Array, ""]
    shown: Int[Array, " 2"]
    """The attacker's and the defender's kinds if a fight showed them, and otherwise `NOBODY`."""
    own: Bool[Array, " S"]
    enemy: Bool[Array, " S"]
    """Where the pieces stand after the move."""


class ArmyRules:
    """The facts, and the hooks for what they cannot say.

    A hook reads one player's *notes*: arrays that it has kept from the moves. It sees nothing
    hidden, so it cannot leak, and the sampler can work out both players' notes for itself.
    """

    def describe(self) -> ArmyFacts:
        """Is called once for each setting of the game's parameters."""
        raise NotImplementedError

    @property
    def facts(self) -> ArmyFacts:
        return _facts(self)

    def blank_notes(self) -> Any:
        """A pytree of arrays, as they are before the first move."""

    def update_notes(self, notes: Any, move: SeenMove) -> Any:
        return notes

    def forbidden(self, notes: Any) -> Bool[Any, " M"]:
        """Those of `facts.moves` that the player may not make now."""
        return False

    def has_won(self, notes: Any) -> Bool[Any, ""]:
        return False

    def planes(self, notes: Any) -> Float[Any, "S planes"]:
        """What the observation and the network's features hold of the notes."""
        return np.zeros((self.facts.squares, 0))

    def legal_moves(self, state: State, player: Int[Array, ""]) -> Bool[Array, " M"]:
        owner, kind, *_ = pieces_in_frame(self.facts, state, player)
        clear = open_moves(self.facts, owner == player, owner != NOBODY, kind)
        return clear & jnp.logical_not(self.forbidden(notes_of(state, player)))

    def can_move(self, state: State, player: Int[Array, ""]) -> Bool[Array, ""]:
        return self.legal_moves(state, player).any()

    def could_move(
        self, occupied: Bool[Array, " S"], origin: Array, target: Array, player: Array
    ) -> Bool[Array, " K"]:
        """The player's kinds that could make a move, given that one did. Squares are Red's."""
        origin, target = (square_in_frame(self.facts, x, player) for x in (origin, target))
        return able_kinds(self.facts, in_frame(self.facts, occupied, player), origin, target)

    def settle(self, state: State) -> State:
        """Works out whether the game is over."""
        facts, decided = self.facts, state.winner != NOBODY
        is_quiet = state.quiet_moves >= facts.quiet_limit
        timed_out = (state.moves >= facts.max_moves) | (is_quiet & (not facts.stalling_loses))
        stuck = ~is_deploying(facts, state) & ~self.can_move(state, state.mover)
        stalemate = ~self.can_move(state, 1 - state.mover) & facts.stalemate_draws
        beaten = stuck & ~decided & ~timed_out & ~stalemate
        winner = jnp.where(beaten, 1 - state.mover, state.winner)
        if facts.stalling_loses:
            winner = jnp.where(is_quiet & ~stuck & ~decided, state.mover, winner)
        return state._replace(ended=decided | timed_out | is_quiet | stuck, winner=winner)


@functools.cache
def _facts(rules: ArmyRules) -> ArmyFacts:
    with ErrorContext(type(rules).__name__):
        return checked(rules.describe())


def start(rules: ArmyRules) -> State:
    facts = rules.facts
    nobody, never = jnp.full(facts.squares, NOBODY, jnp.int8), jnp.zeros(facts.squares, bool)
    return State(
        pieces=Pieces(nobody, jnp.zeros_like(nobody), never, never, never.astype(jnp.uint16)),
        layouts=jnp.stack([nobody, nobody]),
        history=jnp.zeros((facts.history, 3), np.min_scalar_type(-facts.squares)),
        flag_shown=jnp.zeros(2, bool),
        placed=jnp.int32(0),
        moves=jnp.int32(0),
        quiet_moves=jnp.int32(0),
        mover=jnp.int32(0),
        ended=jnp.bool_(False),
        winner=jnp.int32(NOBODY),
        shown=jnp.full((2, 2), NOBODY, jnp.int8) if facts.shows_ranks else None,
        notes=jax.tree.map(lambda x: jnp.array([x, x]), rules.blank_notes()),
    )


def play(rules: ArmyRules, state: State, origin: Int[Array, ""], target: Int[Array, ""]) -> State:
    """Places a piece on the target, or moves one there from the origin."""
    placed, moved = place(rules.facts, state, target), _move(rules, state, origin, target)
    after = either(is_deploying(rules.facts, state), placed, moved)
    return either(state.ended, state, rules.settle(after))


def returns(state: State) -> Float[Array, " P"]:
    return (state.winner != NOBODY) * jnp.where(state.winner == jnp.arange(2), 1.0, -1.0)


def is_deploying(facts: ArmyFacts, state: State) -> Bool[Array, ""]:
    return state.placed < facts.placements


def vacancies(facts: ArmyFacts, state: State) -> Bool[Array, " S"]:
    """Where the mover's next piece may be placed, in its frame."""
    is_empty = in_frame(facts, state.pieces.owner, state.mover) == NOBODY
    allowed = kind_set(facts.may_hold.T) >> _next_kind(facts, state).astype(jnp.uint16)
    return (allowed & 1 == 1) & is_empty


def notes_of(state: State, player: Int[Array, ""]) -> Any:
    return jax.tree.map(lambda x: jnp.where(player == 0, x[0], x[1]), state.notes)


def noted(
    rules: ArmyRules, notes: Any, owner: Int[Array, " S"], mover: Array, move: Array, shown: Array
) -> Any:
    """Both players' notes after a move, which is a row of the history. Squares are Red's."""

    def update(own: Any, player: Int[Array, ""]) -> Any:
        origin, target = square_in_frame(rules.facts, move[:2].astype(jnp.int32), player)
        sides = (in_frame(rules.facts, owner, player) == side for side in (player, 1 - player))
        seen = SeenMove(mover == player, origin, target, move[2] != Outcome.QUIET, shown, *sides)
        return jax.tree.map(
            lambda a, b: jnp.asarray(b, a.dtype), own, rules.update_notes(own, seen)
        )

    return None if notes is None else jax.vmap(update)(notes, jnp.arange(2))


def in_frame(facts: ArmyFacts, by_square: Array, player: Int[Array, ""]) -> Array:
    """From Red's frame to the player's, or back again."""
    flipped = jnp.matmul(by_square.astype(jnp.float32), facts.flip, precision="highest")
    return jnp.where(player == 0, by_square, flipped.astype(by_square.dtype))


def square_in_frame(facts: ArmyFacts, square: Any, player: Any) -> Any:
    """`in_frame`, for squares given by their numbers."""
    return square + player * (facts.rows - 1 - 2 * (square // facts.columns)) * facts.columns


def pieces_in_frame(facts: ArmyFacts, state: State, player: Int[Array, ""]) -> Pieces:
    return Pieces(*(in_frame(facts, x, player) for x in state.pieces))


def either(chosen: Array, first: _Record, second: _Record) -> _Record:
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(chosen, a, b), first, second)


def _next_kind(facts: ArmyFacts, state: State) -> Int[Array, ""]:
    return jnp.asarray(facts.order)[jnp.minimum(state.placed // 2, len(facts.order) - 1)]


def place(facts: ArmyFacts, state: State, square: Int[Array, ""]) -> State:
    kind = _next_kind(facts, state)
    suspects = jnp.asarray(kind_set(facts.may_hold.T))[square_in_frame(facts, square, state.mover)]
    here = jnp.arange(facts.squares) == square
    own = (jnp.arange(2) == state.mover)[:, None]
    piece = Pieces(state.mover.astype(jnp.int8), kind, jnp.bool_(0), jnp.bool_(0), suspects)
    return state._replace(
        pieces=either(here, piece, state.pieces),
        layouts=jnp.where(own & here, kind, state.layouts),
        placed=state.placed + 1,
        mover=1 - state.mover,
    )


def _move(rules: ArmyRules, state: State, origin: Int[Array, ""], target: Int[Array, ""]) -> State:
    facts, pieces, mover = rules.facts, state.pieces, state.mover
    attacker, defender = (jax.tree.map(lambda x, at=at: x[at], pieces) for at in (origin, target))
    fight, fights = defender.owner != NOBODY, jnp.asarray(facts.fights)
    outcome = jnp.where(fight, fights[attacker.kind, defender.kind], Outcome.QUIET)
    attacker_died = (outcome == Outcome.LOST) | (outcome == Outcome.BOTH_DIED)
    defender_died = (outcome == Outcome.WON) | (outcome == Outcome.BOTH_DIED)
    shown = jnp.where(fight & facts.shows_ranks, jnp.stack([attacker.kind, defender.kind]), NOBODY)

    # The enemy rules out every kind that could not have made this move, or met this outcome.
    fits = fights[:, defender.kind] == outcome, fights[attacker.kind] == outcome
    if facts.shows_ranks:
        fits = tuple(shown[:, None] == np.arange(len(facts.kinds)))
    able = rules.could_move(pieces.owner != NOBODY, origin, target, mover) & (~fight | fits[0])
    won = fight & (defender.kind == FLAG)
    if facts.goals.any():
        arrives = jnp.asarray(facts.goals)[square_in_frame(facts, target, mover)] & ~attacker_died
        able, won = able & (arrives == arrives[attacker.kind]), won | arrives[attacker.kind]
    attacker = attacker._replace(
        moved=True, fought=attacker.fought | fight, suspects=attacker.suspects & kind_set(able)
    )
    defender = defender._replace(fought=True, suspects=defender.suspects & kind_set(fits[1]))

    squares = jnp.arange(facts.squares)
    pieces = either(squares == target, either(attacker_died, defender, attacker), pieces)
    vacated = (squares == origin) | ((squares == target) & attacker_died & defender_died)
    owner = jnp.where(vacated, NOBODY, pieces.owner)
    shows_flag = jnp.where(
        jnp.arange(2) == mover,
        attacker_died & is_among(facts, attacker.kind, facts.shows_flag),
        defender_died & is_among(facts, defender.kind, facts.shows_flag),
    )
    move = jnp.stack([origin, target, outcome]).astype(state.history.dtype)
    after = state._replace(
        pieces=pieces._replace(owner=owner),
        history=jnp.concatenate([move[None], state.history[:-1]]),
        flag_shown=state.flag_shown | shows_flag,
        moves=state.moves + 1,
        quiet_moves=jnp.where(fight, 0, state.quiet_moves + 1),
        mover=1 - mover,
        shown=None if state.shown is None else jnp.stack([shown, state.shown[0]]),
        notes=noted(rules, state.notes, owner, mover, move, shown),
    )
    lost = attacker_died & (attacker.kind == FLAG)
    won |= ~lost & rules.has_won(notes_of(after, mover))
    lost |= rules.has_won(notes_of(after, 1 - mover))
    return after._replace(winner=jnp.where(won, mover, jnp.where(lost, 1 - mover, NOBODY)))
