"""The three boards as facts, with the tables that the railways need."""

import dataclasses
import itertools
from collections.abc import Callable
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Int, UInt32

from rnad_core.families.armies.facts import ArmyFacts, PieceKind

FLAG, MINE, BOMB, MARSHAL, ENGINEER = "F", "M", "B", "9", "1"
HOLDING, PICKED = 0, 2
"""Among the observation's extra planes."""
NAMES = {
    "F": ("Flag", "军旗"),
    "M": ("Mine", "地雷"),
    "B": ("Bomb", "炸弹"),
    "9": ("Marshal", "司令"),
    "8": ("General", "军长"),
    "7": ("Major general", "师长"),
    "6": ("Brigadier", "旅长"),
    "5": ("Colonel", "团长"),
    "4": ("Major", "营长"),
    "3": ("Captain", "连长"),
    "2": ("Lieutenant", "排长"),
    "1": ("Engineer", "工兵"),
}
_BEHIND_THE_FRONT = "a1-e2 a3-a5 c3 b4 d4 c5 e3-e5"


def fight(attacker: str, defender: str, mine_dies: bool = False) -> str:
    if BOMB in (attacker, defender) or attacker == defender:
        return "both die"
    if defender == MINE:
        return "wins" if attacker == ENGINEER else "both die" if mine_dies else "loses"
    return "wins" if attacker > defender else "loses"


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Board(ArmyFacts):
    """An engineer has too many routes to list, so `railways.py` replaces the kinds' own moves."""

    fight: Callable[[str, str], str] = fight
    shows_ranks: bool = False
    stalemate_draws: bool = False
    history: int = 16
    typical_moves: int = 0
    """As measured under the board's own limits."""
    camps: str = ""
    headquarters: str = ""
    railways: str = ""
    """Straight lines, each named by its two ends."""
    gaps: str = ""
    """Orthogonal neighbours that no edge joins."""

    @cached_property
    def row(self) -> Int[np.ndarray, " S"]:
        return np.arange(self.squares) // self.columns

    @cached_property
    def is_camp(self) -> Bool[np.ndarray, " S"]:
        return self.area(self.camps)

    @cached_property
    def is_headquarters(self) -> Bool[np.ndarray, " S"]:
        return self.area(self.headquarters)

    @cached_property
    def edges(self) -> Bool[np.ndarray, "S S"]:
        """Roads and rails alike."""
        column = np.arange(self.squares) % self.columns
        down, across = (np.abs(axis[:, None] - axis) for axis in (self.row, column))
        at_camp = self.is_camp[:, None] | self.is_camp
        edges = (down + across == 1) | ((down == 1) & (across == 1) & at_camp)
        for first, second in self._stretches(self.gaps):
            edges[first, second] = edges[second, first] = False
        return edges

    @cached_property
    def rail_bit(self) -> UInt32[np.ndarray, " S"]:
        """A bit for each railway square, and zero elsewhere: a set of them is one word."""
        stops = np.flatnonzero(self.area(self.railways))
        bits = np.zeros(self.squares, np.uint32)
        bits[stops] = [1 << number for number in range(len(stops))]
        return bits

    @cached_property
    def rail_neighbours(self) -> UInt32[np.ndarray, " S"]:
        neighbours = np.zeros(self.squares, np.uint32)
        for line in self._stretches(self.railways):
            neighbours[line[1:]] |= self.rail_bit[line[:-1]]
            neighbours[line[:-1]] |= self.rail_bit[line[1:]]
        return neighbours

    @cached_property
    def on_one_line(self) -> Bool[np.ndarray, "S S"]:
        """On the same straight railway."""
        lined = np.zeros_like(self.edges)
        for line in self._stretches(self.railways):
            lined[np.ix_(line, line)] = True
        return lined & ~np.eye(self.squares, dtype=bool)

    @cached_property
    def in_reach(self) -> Bool[np.ndarray, "S S"]:
        return self.edges | self.on_one_line

    @cached_property
    def between(self) -> UInt32[np.ndarray, "S S"]:
        """The railway squares that must be empty for such a move."""
        between = np.zeros((self.squares, self.squares), np.uint32)
        for line in self._stretches(self.railways):
            for i, j in itertools.combinations(range(len(line)), 2):
                passed = self.rail_bit[line[i + 1 : j]].sum()
                between[line[i], line[j]] = between[line[j], line[i]] = passed
        return between

    @cached_property
    def moves(self) -> Int[np.ndarray, "M 2"]:
        on_rails = (self.rail_bit > 0) & (ENGINEER in self.kinds)
        corners = np.outer(on_rails, on_rails) & ~np.eye(self.squares, dtype=bool)
        return np.argwhere((self.in_reach | corners) & ~self.is_headquarters[:, None])

    @property
    def links(self) -> Bool[np.ndarray, "L S S"]:
        return np.stack([self.edges, self.on_one_line][: 1 + bool(self.railways)])

    @property
    def terrain(self) -> Bool[np.ndarray, "S 3"]:
        return np.stack([self.is_camp, self.is_headquarters, self.rail_bit > 0], -1)

    def _stretches(self, text: str) -> list[Int[np.ndarray, " squares"]]:
        return [np.flatnonzero(self.area(ends)) for ends in text.split()]


def _army(letters: str, **stands: str) -> list[PieceKind]:
    kinds = dict.fromkeys(letters)
    return [PieceKind(x, NAMES[x][0], letters.count(x), stands=stands.get(x, "")) for x in kinds]


BOARDS = {
    "tiny": Board(
        rows=4,
        columns=2,
        home="a1-b2",
        pieces=_army("F654", F="a1-b1"),
        max_moves=16,
        quiet_limit=11,
        typical_moves=8,
    ),
    "mid": Board(
        rows=10,
        columns=2,
        home="a1-b2 a3 a4-b5",
        pieces=_army("FMB987654", F="a1-b1", M="a1-b2", B="a1-b2 a3 a4-b4"),
        shows_flag=MARSHAL,
        max_moves=91,
        quiet_limit=51,
        typical_moves=56,
        camps="b3 b8",
        railways="a1-a10",
    ),
    "standard": Board(
        rows=12,
        columns=5,
        home=f"{_BEHIND_THE_FRONT} a6-e6",
        pieces=_army("FMMMBB9877665544333222111", F="b1 d1", M="a1-e2", B=_BEHIND_THE_FRONT),
        shows_flag=MARSHAL,
        max_moves=1_000,
        quiet_limit=70,
        typical_moves=370,
        stalemate_draws=True,
        history=32,
        camps="b3 d3 c4 b5 d5 b8 d8 c9 b10 d10",
        headquarters="b1 d1 b12 d12",
        railways="a2-e2 a6-e6 a7-e7 a11-e11 a2-a11 e2-e11 c6-c7",
        gaps="b6-b7 d6-d7",
    ),
}
