"""The rule sets of tafl, and their moves, captures and endings. The attackers are player 0."""

import dataclasses
import enum
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from rnad_core.families.tafl import squares as sq
from rnad_core.families.tafl.squares import (
    DIRECTIONS,
    Squares,
    bounded_while,
    meet,
    opposite,
    shifted,
    union,
)
from rnad_core.games.hashing import scramble


@dataclasses.dataclass(frozen=True)
class RuleSet:
    upper_half: tuple[str, ...]
    """The start, down to the middle row: attackers, defenders and the king."""
    max_moves: int
    escape: Literal["corner", "edge"] = "corner"
    strong_king: bool = False
    walls_and_forts: bool = False
    repetition: Literal["attackers", "draw", "allowed"] = "attackers"

    @property
    def rows(self) -> tuple[str, ...]:
        return (*self.upper_half, *reversed(self.upper_half[:-1]))

    @property
    def size(self) -> int:
        return len(self.upper_half[0])


_BRANDUBH = ("...A...", "...A...", "...D...", "AADKDAA")
_TABLUT = ("...AAA...", "....A....", "....D....", "A...D...A", "AADDKDDAA")
_LARGE = ("...AAAAA...", ".....A.....", "...........", "A....D....A", "A...DDD...A", "AA.DDKDD.AA")

RULE_SETS = {
    "brandubh": RuleSet(_BRANDUBH, 200),
    "tablut": RuleSet(_TABLUT, 300, escape="edge"),
    "fetlar": RuleSet(_LARGE, 500, strong_king=True, repetition="draw"),
    "copenhagen": RuleSet(_LARGE, 500, strong_king=True, walls_and_forts=True),
}


class Ending(enum.IntEnum):
    """In the order in which they are checked."""

    NONE = 0
    KING_CAPTURED = 1
    ESCAPE = 2
    ENCIRCLEMENT = 3
    EDGE_FORT = 4
    NO_MOVE = 5
    REPETITION = 6
    MOVE_LIMIT = 7


class Pieces(NamedTuple):
    attackers: Squares
    defenders: Squares
    king: Squares

    def side(self, player: Array) -> Squares:
        return jnp.where(player == 0, self.attackers, self.defenders | self.king)


class State(NamedTuple):
    pieces: Pieces
    mover: Int[Array, ""]
    moves: Int[Array, ""]
    seen: UInt32[Array, " max_moves"]
    """A hash of the position after each number of moves, so far."""
    repeats: Int[Array, ""]
    ending: Int[Array, ""]


def start(rules: RuleSet) -> State:
    letters = np.array([list(row) for row in rules.rows])
    return arrange(rules, Pieces(*(sq.packed(letters == letter) for letter in "ADK")), 0)


def arrange(rules: RuleSet, pieces: Pieces, mover: int | Array) -> State:
    """A game that begins with this position."""
    zero, pieces = jnp.int32(0), jax.tree.map(jnp.asarray, pieces)
    seen = jnp.zeros(0 if rules.repetition == "allowed" else rules.max_moves, jnp.uint32)
    return _settle(rules, State(pieces, jnp.int32(mover), zero, seen, zero, zero))


def movable(rules: RuleSet, state: State) -> Int[Array, "directions distances rows"]:
    """The mover's pieces that can go each distance in each direction."""
    occupied, own = union(state.pieces), state.pieces.side(state.mover)
    empty, found = sq.landmarks(rules.size).board & ~occupied, []
    for back in map(opposite, DIRECTIONS):
        clear, free, barred = own, empty, restricted(rules)
        for _ in range(rules.size - 1):
            free, barred = shifted(free, back), shifted(barred, back)
            clear &= free
            found.append(clear & (~barred | state.pieces.king))
    return jnp.stack(found).reshape(4, rules.size - 1, rules.size)


def legal(rules: RuleSet, state: State) -> Bool[Array, " A"]:
    by_row = movable(rules, state).reshape(-1, rules.size).T
    return ((by_row[:, None] >> np.arange(rules.size)[:, None]) & 1 == 1).reshape(-1)


def random_action(rules: RuleSet, state: State, draw: Float[Array, ""]) -> Int[Array, ""]:
    """A legal action, uniformly for a uniform `draw`, without listing them all."""
    options = movable(rules, state).reshape(-1, rules.size)
    counts = sq.count(options)
    stride, rank = _nth(counts, jnp.int32(draw * counts.sum()))
    row, rank = _nth(jax.lax.population_count(options[stride]), rank)
    column, _ = _nth((options[stride, row] >> jnp.arange(rules.size)) & 1, rank)
    return (row * rules.size + column) * len(options) + stride


def ends_of(action: Array | np.ndarray, size: int) -> tuple[Array, Array]:
    """Where a move starts and ends, each as a row and a column on the last axis."""
    square, stride = jnp.divmod(action, 4 * (size - 1))
    direction, beyond_first = jnp.divmod(stride, size - 1)
    origin = jnp.stack(jnp.divmod(square, size), -1)
    return origin, origin + jnp.asarray(sq.STEPS)[direction] * (beyond_first + 1)[..., None]


def step(rules: RuleSet, state: State, action: Int[Array, ""]) -> State:
    origin, target = (sq.single(end[0], end[1], rules.size) for end in ends_of(action, rules.size))
    moved = Pieces(*(jnp.where(meet(x, origin), x ^ origin ^ target, x) for x in state.pieces))
    taken = _trapped(rules, moved, state.mover, target)
    if rules.walls_and_forts:
        taken |= _shield_walls(rules, moved, state.mover, target)
    king_falls = (state.mover == 0) & _king_is_caught(rules, moved, target)
    left = Pieces(moved.attackers & ~taken, moved.defenders & ~taken, moved.king * ~king_falls)
    return _settle(rules, state._replace(pieces=left, mover=1 - state.mover, moves=state.moves + 1))


def returns(rules: RuleSet, state: State) -> Float[Array, " P"]:
    stuck, repeated = 2 * state.mover - 1, int(rules.repetition == "attackers")
    to_attackers = jnp.array([0, 1, -1, 1, -1, stuck, repeated, 0], jnp.float32)[state.ending]
    return jnp.stack([to_attackers, -to_attackers])


def restricted(rules: RuleSet) -> Squares:
    marks = sq.landmarks(rules.size)
    return marks.throne | marks.corners * (rules.escape == "corner")


def _trapped(rules: RuleSet, pieces: Pieces, mover: Array, target: Squares) -> Squares:
    anvils = pieces.side(mover) | (restricted(rules) & ~union(pieces))
    return pieces.side(1 - mover) & _between(target, anvils)


def _between(first: Squares, second: Squares) -> Squares:
    return union(shifted(first, way) & shifted(second, opposite(way)) for way in DIRECTIONS)


def _king_is_caught(rules: RuleSet, pieces: Pieces, target: Squares) -> Bool[Array, ""]:
    throne, around = sq.landmarks(rules.size).throne, sq.neighbours(pieces.king)
    surrounded = meet(around, target) & (sq.count(around & (pieces.attackers | throne)) == 4)
    if rules.strong_king:
        return surrounded
    pinched = meet(pieces.king, _between(target, pieces.attackers | restricted(rules)))
    return jnp.where(meet(around | pieces.king, throne), surrounded, pinched)


def _shield_walls(rules: RuleSet, pieces: Pieces, mover: Array, target: Squares) -> Squares:
    marks, own = sq.landmarks(rules.size), pieces.side(mover)

    def wall(way: int) -> Squares:
        sides = (way + 1) % 4, (way + 3) % 4
        pinned = pieces.side(1 - mover) & union(marks.edges[s] & shifted(own, s) for s in sides)
        line = jax.lax.fori_loop(
            0, rules.size - 2, lambda _, x: x | shifted(x, way) & pinned, target
        )
        closed = meet(shifted(line, way) & ~line, own | marks.corners)
        return (line & pinned) * (closed & (sq.count(line) > 2))

    return union(map(wall, DIRECTIONS))


def _is_encircled(rules: RuleSet, pieces: Pieces) -> Bool[Array, ""]:
    rim = sq.landmarks(rules.size).rim
    return ~meet(sq.flood(pieces.defenders | pieces.king, ~pieces.attackers, rim), rim)


def _is_fort(rules: RuleSet, pieces: Pieces) -> Bool[Array, ""]:
    """Discards defenders that could fall, until the rest are safe or the wall is open."""
    marks, attackers = sq.landmarks(rules.size), pieces.attackers
    able = meet(pieces.king, marks.rim) & meet(sq.neighbours(pieces.king), ~union(pieces))

    def discard(test: tuple[Squares, Array, Array]) -> tuple[Squares, Array, Array]:
        wall = test[0]
        inside = sq.flood(pieces.king * able, ~wall, attackers)
        exposed = marks.board & ~wall & (restricted(rules) | ~inside)
        weak, holds = wall & _between(exposed, exposed), ~meet(inside, attackers)
        return wall & ~weak, holds, holds & jnp.any(weak)

    start, most = (pieces.defenders, able, able), "".join(rules.rows).count("D") + 1
    return bounded_while(lambda test: test[2], discard, start, most)[1] & able


def _settle(rules: RuleSet, state: State) -> State:
    """Notes the position, and whether the game ends with it."""
    pieces, marks = state.pieces, sq.landmarks(rules.size)
    if rules.repetition != "allowed":
        mark, places = _hash(state), jnp.arange(rules.max_moves)
        repeats = jnp.sum((state.seen == mark) & (places < state.moves))
        state = state._replace(
            seen=jnp.where(places == state.moves, mark, state.seen), repeats=repeats
        )
    reasons = [
        ~jnp.any(pieces.king),
        meet(pieces.king, marks.corners if rules.escape == "corner" else marks.rim),
        _is_encircled(rules, pieces),
        rules.walls_and_forts and _is_fort(rules, pieces),
        # The longest move that matters is over the empty throne.
        ~jnp.any(movable(rules, state)[:, :2]),
        state.repeats >= 2,
        state.moves >= rules.max_moves,
    ]
    return state._replace(ending=jnp.select(reasons, list(map(np.int32, Ending))[1:], np.int32(0)))


def _hash(state: State) -> UInt32[Array, ""]:
    attackers, defenders, king = state.pieces
    words = ((attackers | king) << 16 | defenders | king).astype(jnp.uint32)
    words += np.random.default_rng(0).integers(2**32, size=len(words), dtype=np.uint32)
    return jnp.sum(scramble(words), dtype=jnp.uint32) + state.mover.astype(jnp.uint32)


def _nth(counts: Int[Array, " K"], rank: Array) -> tuple[Array, Array]:
    """The group that holds the item of that rank, and the item's rank within it."""
    earlier = jnp.sum(counts * np.tri(len(counts), dtype=np.int32), -1) <= rank
    return jnp.minimum(earlier.sum(), len(counts) - 1), rank - jnp.sum(counts * earlier)
