"""Every way to arrange a table together with some of a rack, as the paths of a layered graph.

This is the dynamic programme of van Rijn, Takes and Vis (2016, arXiv 1604.07553), with its graph
kept, so that one build answers many questions. A stage is one tile: the four colours of number 1,
then of number 2, and so on. An edge says how many copies of that tile go into runs and into groups,
and how many of those are jokers. A node is all that the later stages need to know:

- for each colour, its open runs of length one, two, and three or more (3 bits each);
- the jokers placed so far;
- the tiles that this number has given to groups, and the most of any one colour;
- for an opening, the points so far, up to 30.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rnad_core.families.rummikub.tiles import COLOURS, JOKER, NUMBERS, OPENING
from rnad_core.games.native import compiler

STAGES = COLOURS * NUMBERS
ORIGIN, TARGET, REAL, JOKERS, IN_RUNS = range(5)
"""The columns of `Graph.edges`."""

compiled = compiler(Path(__file__).parent)

_USED, _GROUPED, _DEEPEST, _POINTS = 36, 38, 42, 45
"""Where a node's fields begin, after the 9 bits of each colour."""


class Graph(NamedTuple):
    """Node 0 is the start, and every edge lies on a whole arrangement."""

    edges: np.ndarray
    starts: np.ndarray
    """Where each stage's edges begin."""
    ends: np.ndarray
    """The last nodes, by the number of jokers placed. −1 where there is none."""
    nodes: int


class Workspace(NamedTuple):
    keys: np.ndarray
    buckets: np.ndarray
    edges: np.ndarray


def workspace() -> Workspace:
    """Enough for all 106 tiles on one rack. Pages that are never touched cost no memory."""
    return Workspace(
        np.empty(2**23, np.int64), np.empty(2**22, np.int32), np.empty((2**25, 5), np.int32)
    )


@compiled
def kind_at(stage: int) -> int:
    return stage % COLOURS * NUMBERS + stage // COLOURS


@compiled
def build(table: np.ndarray, rack: np.ndarray, opening: bool, space: Workspace) -> Graph:
    """`table` and `rack` count each kind. All of the table has to be placed."""
    keys, buckets, edges = space
    jokers = table[JOKER] + rack[JOKER]
    held = np.zeros((COLOURS, NUMBERS + 2), np.int64)
    held[:, :NUMBERS] = (table + rack)[:JOKER].reshape(COLOURS, NUMBERS)
    held[:, NUMBERS:] = -1
    starts, first, nodes, count = np.zeros(STAGES + 1, np.int64), 0, 1, 0
    keys[0] = 0
    for stage in range(STAGES):
        number, colour, last = stage // COLOURS, stage % COLOURS, nodes
        bits = min(22, 5 + int(np.log2(last - first + 1)))
        buckets[: 1 << bits] = 0
        for node in range(first, last):
            key = keys[node]
            runs = key >> 9 * colour & 511
            short = (runs & 7) + (runs >> 3 & 7)
            spare = jokers - (key >> _USED & 3) - _owed_elsewhere(key, held, number, colour)
            for wild in range(spare + 1):
                for real in range(table[kind_at(stage)], held[colour, number] + 1):
                    for in_runs in range(short, real + wild + 1):
                        grown, grouped = _grown(runs, in_runs), real + wild - in_runs
                        left = spare - wild - _owed(grown, held, colour, number + 1)
                        if left < 0:
                            break
                        after = _with_groups(key, grouped, held, number, colour, left)
                        if after < 0:
                            continue
                        after += ((grown - runs) << 9 * colour) + (wild << _USED)
                        if opening:
                            points = (key >> _POINTS) + (number + 1) * (real + wild)
                            after += min(points, OPENING) - (key >> _POINTS) << _POINTS
                        if stage == STAGES - 1:
                            after = after >> _USED << _USED
                        place = (after * 0x1E3779B97F4A7C15) >> 63 - bits & (1 << bits) - 1
                        while buckets[place] and keys[buckets[place]] != after:
                            place = place + 1 & (1 << bits) - 1
                        if not buckets[place]:
                            buckets[place], keys[nodes] = nodes, after
                            nodes += 1
                        edges[count, ORIGIN], edges[count, TARGET] = node, buckets[place]
                        edges[count, REAL], edges[count, JOKERS] = real, wild
                        edges[count, IN_RUNS] = in_runs
                        count += 1
        first, starts[stage + 1] = last, count

    ends = np.full(3, -1, np.int64)
    for node in range(first, nodes):
        placed = keys[node] >> _USED & 3
        if placed >= table[JOKER] and (not opening or keys[node] >> _POINTS == OPENING):
            ends[placed] = node
    return _trimmed(edges, starts, ends, nodes)


@compiled
def _grown(runs: int, tiles: int) -> int:
    """Short runs must go on. Extending a long one is never worse than starting another."""
    ones, twos, longer = runs & 7, runs >> 3 & 7, runs >> 6
    extended = min(longer, tiles - ones - twos)
    return tiles - ones - twos - extended | ones << 3 | twos + extended << 6


@compiled
def _owed(runs: int, held: np.ndarray, colour: int, number: int) -> int:
    """The jokers that it takes to bring a colour's short runs to three, from `number` on."""
    ones, short = runs & 7, (runs & 7) + (runs >> 3 & 7)
    if not short:
        return 0
    near, far = held[colour, number], held[colour, number + 1]
    if near < 0 or (ones and far < 0):
        return 3
    return max(0, short - near) + (max(0, ones - far) if ones else 0)


@compiled
def _owed_elsewhere(key: int, held: np.ndarray, number: int, colour: int) -> int:
    owed = 0
    for other in range(COLOURS):
        if other != colour:
            owed += _owed(key >> 9 * other & 511, held, other, number + (other < colour))
    return owed


@compiled
def _with_groups(
    key: int, tiles: int, held: np.ndarray, number: int, colour: int, jokers: int
) -> int:
    """The key with more tiles in this number's groups, or −1 if those could not be completed.

    With `m` the most of one colour, the tiles make `m` groups if there are at least `3m`.
    """
    total, deepest = (key >> _GROUPED & 15) + tiles, max(key >> _DEEPEST & 7, tiles)
    key &= ~(127 << _GROUPED)
    if colour == COLOURS - 1:
        return key if total >= 3 * deepest else -1
    possible = total + jokers
    for later in range(colour + 1, COLOURS):
        possible += held[later, number]
    if possible < 3 * deepest or (colour >= 1 and total + (3 - colour) * deepest < 3 * deepest):
        return -1
    return key | total << _GROUPED | deepest << _DEEPEST


@compiled
def _trimmed(edges: np.ndarray, starts: np.ndarray, ends: np.ndarray, nodes: int) -> Graph:
    """Leaves out what leads to no end. The edges that stay move up, in the same memory."""
    alive, count = np.zeros(nodes, np.bool_), starts[STAGES]
    for end in ends:
        if end >= 0:
            alive[end] = True
    kept, new_starts = count, np.full(STAGES + 1, count)
    for stage in range(STAGES - 1, -1, -1):
        for edge in range(starts[stage + 1] - 1, starts[stage] - 1, -1):
            if alive[edges[edge, TARGET]]:
                alive[edges[edge, ORIGIN]] = True
                kept -= 1
                for column in range(5):
                    edges[kept, column] = edges[edge, column]
        new_starts[stage] = kept
    return Graph(edges[kept:count], new_starts - kept, ends, nodes)
