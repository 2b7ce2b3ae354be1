"""The three boards as data, and the tables that the rules read.

Shape letters: `S` squares, numbered row by row from `a1`; `K` kinds of piece, in the order in which
they are deployed. Every board looks the same from both ends, so the tables serve either frame.
"""

import dataclasses
import enum
import itertools
from functools import cached_property

import numpy as np
import scipy
from jaxtyping import Bool, Int, UInt32

FLAG, MINE, BOMB, MARSHAL, ENGINEER = "F", "M", "B", "9", "1"


class Outcome(enum.IntEnum):
    """Of a move, for the piece that made it. Zero stands for no move."""

    QUIET = 1
    WON = 2
    LOST = 3
    BOTH_DIED = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Board:
    rows: int
    columns: int
    army: str
    """One letter for each piece, in the order of deployment."""
    max_moves: int
    quiet_limit: int
    typical_moves: int
    """The mean length of a random game under those limits."""
    camps: str = ""
    headquarters: str = ""
    railways: str = ""
    """Straight lines, each named by its two ends."""
    gaps: str = ""
    """Orthogonal neighbours that no edge joins."""

    @property
    def squares(self) -> int:
        return self.rows * self.columns

    @cached_property
    def names(self) -> list[str]:
        return [f"{c}{row + 1}" for row in range(self.rows) for c in "abcde"[: self.columns]]

    @cached_property
    def kinds(self) -> str:
        return "".join(dict.fromkeys(self.army))

    @cached_property
    def row(self) -> Int[np.ndarray, " S"]:
        return np.arange(self.squares) // self.columns

    @cached_property
    def is_camp(self) -> Bool[np.ndarray, " S"]:
        return np.isin(self.names, self.camps.split())

    @cached_property
    def is_headquarters(self) -> Bool[np.ndarray, " S"]:
        return np.isin(self.names, self.headquarters.split())

    @cached_property
    def edges(self) -> Bool[np.ndarray, "S S"]:
        """Roads and rails alike."""
        column = np.arange(self.squares) % self.columns
        down, across = (np.abs(axis[:, None] - axis) for axis in (self.row, column))
        at_camp = self.is_camp[:, None] | self.is_camp
        edges = (down + across == 1) | ((down == 1) & (across == 1) & at_camp)
        for first, second in self._pairs(self.gaps):
            edges[first, second] = edges[second, first] = False
        return edges

    @cached_property
    def distance(self) -> Int[np.ndarray, "S S"]:
        """In single steps."""
        return scipy.sparse.csgraph.shortest_path(self.edges, unweighted=True).astype(int)

    @cached_property
    def rail_bit(self) -> UInt32[np.ndarray, " S"]:
        """A bit for each railway square, and zero elsewhere: a set of them is one word."""
        stops = sorted({square for line in self._lines for square in line})
        bits = np.zeros(self.squares, np.uint32)
        bits[stops] = [1 << number for number in range(len(stops))]
        return bits

    @cached_property
    def rail_neighbours(self) -> UInt32[np.ndarray, " S"]:
        neighbours = np.zeros(self.squares, np.uint32)
        for line in self._lines:
            neighbours[line[1:]] |= self.rail_bit[line[:-1]]
            neighbours[line[:-1]] |= self.rail_bit[line[1:]]
        return neighbours

    @cached_property
    def on_one_line(self) -> Bool[np.ndarray, "S S"]:
        """On the same straight railway."""
        lined = np.zeros_like(self.edges)
        for line in self._lines:
            lined[np.ix_(line, line)] = True
        return lined & ~np.eye(self.squares, dtype=bool)

    @cached_property
    def in_reach(self) -> Bool[np.ndarray, "S S"]:
        return self.edges | self.on_one_line

    @cached_property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        """Every origin and target that a move can ever have, in order."""
        on_rails = (self.rail_bit > 0) & (ENGINEER in self.kinds)
        possible = (self.in_reach | np.outer(on_rails, on_rails)) & ~np.eye(
            self.squares, dtype=bool
        )
        return np.argwhere(possible & ~self.is_headquarters[:, None])

    @cached_property
    def home(self) -> Int[np.ndarray, " pieces"]:
        """The squares that Red deploys on."""
        return np.flatnonzero(self.may_hold.any(0))

    @cached_property
    def mirror(self) -> Int[np.ndarray, " S"]:
        """Each square's twin across the middle file, or itself if the board is not symmetric."""
        squares = np.arange(self.squares)
        twins = squares.reshape(self.rows, self.columns)[:, ::-1].ravel()
        is_symmetric = (self.in_reach[np.ix_(twins, twins)] == self.in_reach).all()
        return twins if is_symmetric else squares

    @cached_property
    def order(self) -> Int[np.ndarray, " pieces"]:
        """The kind of each piece, in the order of deployment."""
        return np.array([self.kinds.index(kind) for kind in self.army], np.int8)

    @cached_property
    def between(self) -> UInt32[np.ndarray, "S S"]:
        """The railway squares that must be empty for such a move."""
        between = np.zeros((self.squares, self.squares), np.uint32)
        for line in self._lines:
            for i, j in itertools.combinations(range(len(line)), 2):
                passed = self.rail_bit[line[i + 1 : j]].sum()
                between[line[i], line[j]] = between[line[j], line[i]] = passed
        return between

    @cached_property
    def may_hold(self) -> Bool[np.ndarray, "K S"]:
        """Where Red may deploy each kind."""
        half = (self.row < self.rows // 2) & ~self.is_camp
        limits = {
            FLAG: self.is_headquarters if self.headquarters else self.row == 0,
            MINE: self.row < 2,
            BOMB: self.row < self.rows // 2 - 1,
        }
        return np.stack([half & limits.get(kind, True) for kind in self.kinds])

    def is_kind(self, letters: str) -> Bool[np.ndarray, " K"]:
        return np.array([kind in letters for kind in self.kinds])

    def fights(self, mine_dies: bool) -> Int[np.ndarray, "K K"]:
        """The `Outcome`, by attacker and defender."""
        outcomes = [[_fight(a, d, mine_dies) for d in self.kinds] for a in self.kinds]
        return np.array(outcomes, np.int8)

    @cached_property
    def _lines(self) -> list[list[int]]:
        return [
            list(range(start, end + 1, 1 if self.row[start] == self.row[end] else self.columns))
            for start, end in self._pairs(self.railways)
        ]

    def _pairs(self, text: str) -> list[list[int]]:
        return [[self.names.index(name) for name in pair.split("-")] for pair in text.split()]


def _fight(attacker: str, defender: str, mine_dies: bool) -> Outcome:
    if defender == FLAG:
        return Outcome.WON
    if BOMB in (attacker, defender) or attacker == defender:
        return Outcome.BOTH_DIED
    if defender == MINE:
        failure = Outcome.BOTH_DIED if mine_dies else Outcome.LOST
        return Outcome.WON if attacker == ENGINEER else failure
    return Outcome.WON if attacker > defender else Outcome.LOST


BOARDS = {
    "tiny": Board(rows=4, columns=2, army="F654", max_moves=16, quiet_limit=11, typical_moves=8),
    "mid": Board(
        rows=10,
        columns=2,
        army="FMB987654",
        max_moves=91,
        quiet_limit=51,
        typical_moves=56,
        camps="b3 b8",
        railways="a1-a10",
    ),
    "standard": Board(
        rows=12,
        columns=5,
        army="FMMMBB9877665544333222111",
        max_moves=1_000,
        quiet_limit=70,
        typical_moves=370,
        camps="b3 d3 c4 b5 d5 b8 d8 c9 b10 d10",
        headquarters="b1 d1 b12 d12",
        railways="a2-e2 a6-e6 a7-e7 a11-e11 a2-a11 e2-e11 c6-c7",
        gaps="b6-b7 d6-d7",
    ),
}
