"""What a game of hidden armies states of itself, and the tables that follow from that.

Shape letters: `S` squares, numbered row by row from `a1`; `K` kinds of piece, in the order in which
they are deployed; `M` moves. Each player's *frame* has its own side at row 1: Blue's rows are
flipped. The tables serve either player, in that player's frame.
"""

import collections
import dataclasses
import enum
import string
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int

from rnad_core.errors import ErrorContext, RnadError
from rnad_core.settings import Range

SIDES = ("red", "blue")
FLAG = 0
"""Its number among the kinds."""
MOST_SQUARES, MOST_KINDS = 256, 16

Limit = Annotated[int, Range(1, 10_000)]
Route = tuple[int, ...]


class Outcome(enum.IntEnum):
    """Of a move, for the piece that made it. Zero stands for no move."""

    QUIET = 1
    WON = 2
    LOST = 3
    BOTH_DIED = 4


_RESULTS = {"wins": Outcome.WON, "loses": Outcome.LOST, "both die": Outcome.BOTH_DIED}


@dataclasses.dataclass(frozen=True)
class PieceKind:
    """Squares are named as Red sees them. A set of them may have rectangles: `a1-e2 c3`."""

    letter: str
    name: str
    count: Annotated[int, Range(1, MOST_SQUARES)] = 1
    _: dataclasses.KW_ONLY
    reach: Annotated[int, Range(0)] = 1
    """The most steps that it takes in one of its `directions`, over empty squares."""
    directions: Sequence[tuple[int, int]] = ((1, 0), (-1, 0), (0, 1), (0, -1))
    """Each is a number of rows forwards, and of columns to the right. A longer one is a jump."""
    routes: Sequence[str] = ()
    """Further moves, each as its squares in order. Those between the ends must be empty."""
    stands: str = ""
    """The squares on which it may be deployed, if not all of the home."""
    goal: str = ""
    """Its player wins when it arrives on one of these squares."""


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class ArmyFacts:
    rows: Annotated[int, Range(2, MOST_SQUARES)]
    columns: Annotated[int, Range(1, 26)]
    home: str
    """The squares on which Red deploys. The army need not fill them."""
    pieces: Sequence[PieceKind]
    """In the order of deployment. The first is the flag, and a player who loses it has lost."""
    fight: Callable[[str, str], str]
    """From the attacker's and the defender's letters: `wins`, `loses` or `both die`."""
    shows_ranks: bool
    """Whether a fight shows both pieces, or only its outcome."""
    lakes: str = ""
    """The squares that nothing may enter."""
    shows_flag: str = ""
    """The letter of the piece whose death shows its own side's flag."""
    max_moves: Limit = 1_000
    quiet_limit: Limit = 100
    """The game is drawn after `max_moves` moves, or after this many with no fight."""
    patience: Limit = 10_000
    """The most moves with no fight that an observation counts, if `quiet_limit` is higher."""
    stalling_loses: bool = False
    """Whoever makes the move that reaches `quiet_limit` loses, in place of that draw."""
    stalemate_draws: bool = True
    """A player who cannot move loses. With this, the game is drawn if neither can."""
    history: Annotated[int, Range(2, 64)] = 8
    """The latest moves that an observation holds."""

    @property
    def squares(self) -> int:
        return self.rows * self.columns

    @property
    def placements(self) -> int:
        return 2 * len(self.order)

    @property
    def quiet_clock(self) -> int:
        return min(self.quiet_limit, self.patience)

    @property
    def typical_moves(self) -> int:
        """About the length of a random game, in which the pieces must wander to meet."""
        return len(self.order) * min(int((~self.is_lake).sum()) // 4, self.quiet_limit)

    @cached_property
    def names(self) -> list[str]:
        files = string.ascii_lowercase[: self.columns]
        return [f"{file}{row + 1}" for row in range(self.rows) for file in files]

    @cached_property
    def kinds(self) -> str:
        return "".join(piece.letter for piece in self.pieces)

    @cached_property
    def counts(self) -> Int[np.ndarray, " K"]:
        return np.array([piece.count for piece in self.pieces])

    @cached_property
    def order(self) -> Int[np.ndarray, " D"]:
        """The kind of each piece, in the order of deployment."""
        return np.repeat(np.arange(len(self.kinds), dtype=np.int8), self.counts)

    @cached_property
    def flipped(self) -> Int[np.ndarray, " S"]:
        """Each square's number in the other frame."""
        return self._grid[::-1].ravel()

    @cached_property
    def flip(self) -> Float[np.ndarray, "S S"]:
        """`flipped` as a matrix. A CPU keeps the result of a product, but it would repeat a
        reversal, one square at a time, in every loop that reads it."""
        return np.eye(self.squares, dtype=np.float32)[self.flipped]

    @cached_property
    def is_lake(self) -> Bool[np.ndarray, " S"]:
        return self.area(self.lakes, "lakes")

    @cached_property
    def is_home(self) -> Bool[np.ndarray, " S"]:
        return self.area(self.home, "home") & ~self.is_lake

    @cached_property
    def may_hold(self) -> Bool[np.ndarray, "K S"]:
        """Where each kind may be deployed."""
        areas = [self.area(x.stands or self.home, f"{x.name}: stands") for x in self.pieces]
        return np.stack(areas) & ~self.is_lake

    @cached_property
    def home_squares(self) -> Int[np.ndarray, " H"]:
        return np.flatnonzero(self.may_hold.any(0))

    @cached_property
    def goals(self) -> Bool[np.ndarray, "S K"]:
        return np.stack([self.area(x.goal, f"{x.name}: goal") for x in self.pieces], -1)

    @cached_property
    def routes(self) -> dict[Route, str]:
        """Each way from one square to another, with the letters of the kinds that may take it."""
        found: dict[Route, str] = collections.defaultdict(str)
        for piece in self.pieces:
            with ErrorContext(f"{piece.name}: routes"):
                for route in {*self._runs(piece), *map(self._route, piece.routes)}:
                    found[route] += piece.letter
        return dict(sorted(found.items()))

    @cached_property
    def is_mobile(self) -> Bool[np.ndarray, " K"]:
        return self.is_kind("".join(self.routes.values()))

    @cached_property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        """Every origin and target that a move can ever have, in order."""
        return np.unique([(route[0], route[-1]) for route in self.routes], axis=0)

    @cached_property
    def ends(self) -> Int[np.ndarray, "A 2"]:
        """Each action's origin and target. Placements come first, with one square for both."""
        return np.concatenate([np.stack([self.home_squares] * 2, -1), self.moves])

    @cached_property
    def fights(self) -> Int[np.ndarray, "K K"]:
        """The `Outcome`, by attacker and defender. Any piece takes the flag, so `fight` is not
        asked about that, nor about an attack by a kind that cannot move."""
        table = np.full((len(self.kinds),) * 2, Outcome.WON, np.int8)
        for attacker in np.flatnonzero(self.is_mobile):
            for defender in range(FLAG + 1, len(self.kinds)):
                pair = self.kinds[attacker], self.kinds[defender]
                if (result := self.fight(*pair)) not in list(_RESULTS):
                    raise RnadError(f"fight{pair} gives {result!r}; return one of {[*_RESULTS]}")
                table[attacker, defender] = _RESULTS[result]
        return table

    @cached_property
    def edges(self) -> Bool[np.ndarray, "S S"]:
        """The squares that are one step apart, for some piece of either player."""
        edges = np.zeros((self.squares, self.squares), bool)
        for route in self.routes:
            edges[route[:-1], route[1:]] = edges[route[1:], route[:-1]] = True
        return edges | edges[np.ix_(self.flipped, self.flipped)]

    @cached_property
    def distance(self) -> Int[np.ndarray, "S S"]:
        """In single steps."""
        steps = scipy.sparse.csgraph.shortest_path(self.edges, unweighted=True)
        return steps.clip(max=MOST_SQUARES).astype(int)

    @property
    def links(self) -> Bool[np.ndarray, "L S S"]:
        """The squares that each hears from, in the network."""
        return np.stack([self.edges, np.isin(self.distance, (2, 3))])

    @property
    def terrain(self) -> Bool[np.ndarray, "S planes"]:
        return self.is_lake[:, None]

    @cached_property
    def mirror(self) -> Int[np.ndarray, " S"]:
        """Each square's twin across the middle file, or itself if left and right differ."""
        twins = self._grid[:, ::-1].ravel()
        mirrored = {tuple(twins[list(route)]): kinds for route, kinds in self.routes.items()}
        areas = np.concatenate([self.may_hold.T, self.goals], -1)
        is_symmetric = mirrored == self.routes and (areas[twins] == areas).all()
        return twins if is_symmetric else self._grid.ravel()

    def is_kind(self, letters: str) -> Bool[np.ndarray, " K"]:
        return np.array([kind in letters for kind in self.kinds])

    def square_named(self, name: str) -> int:
        if name not in self.names:
            raise RnadError(
                f"the square '{name[:20]}' is off the board, which runs from a1 to {self.names[-1]}"
            )
        return self.names.index(name)

    def area(self, text: str, fact: str = "") -> Bool[np.ndarray, " S"]:
        """The squares and rectangles that the text lists."""
        chosen = np.zeros((self.rows, self.columns), bool)
        with ErrorContext(fact):
            for word in text.lower().replace(",", " ").split():
                corners = [self.square_named(name) for name in word.split("-", 1)]
                rows, columns = np.divmod(corners, self.columns)
                chosen[min(rows) : max(rows) + 1, min(columns) : max(columns) + 1] = True
        return chosen.ravel()

    @property
    def _grid(self) -> Int[np.ndarray, "rows columns"]:
        return np.arange(self.squares).reshape(self.rows, self.columns)

    def _runs(self, piece: PieceKind) -> Iterator[Route]:
        places = {divmod(at, self.columns): at for at in np.flatnonzero(~self.is_lake).tolist()}
        for (row, column), origin in places.items():
            for forwards, right in piece.directions:
                route: Route = (origin,)
                for steps in range(1, piece.reach + 1):
                    at = places.get((row + steps * forwards, column + steps * right))
                    if at is None or at == origin:
                        break
                    yield (route := (*route, at))

    def _route(self, text: str) -> Route:
        route = tuple(map(self.square_named, text.lower().replace("-", " ").split()))
        if len(set(route)) < max(2, len(route)) or self.is_lake[list(route)].any():
            raise RnadError(
                f"'{text}' is no route; list two or more different squares, and no lake"
            )
        return route
