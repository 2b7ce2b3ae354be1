"""Questions that a graph of arrangements answers. A play counts the rack tiles of each kind."""

import numpy as np

from rnad_core.families.rummikub.arrangements import (
    IN_RUNS,
    JOKERS,
    ORIGIN,
    REAL,
    STAGES,
    TARGET,
    Graph,
    compiled,
    kind_at,
)
from rnad_core.families.rummikub.tiles import COLOURS, GROUP, JOKER, KINDS, NUMBERS, RUN

MOST_AT_ONCE = 63
"""`reachable` gives each play one bit of a word."""


@compiled
def best_play(graph: Graph, table: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """The play whose tiles are worth most, by kind. It is empty if none is worth anything."""
    edges, play = graph.edges, np.zeros(KINDS, np.int8)
    best, way = np.full(graph.nodes, -(2**40)), np.zeros(graph.nodes, np.int32)
    for placed in range(3):
        if graph.ends[placed] >= 0:
            best[graph.ends[placed]] = (placed - table[JOKER]) * worth[JOKER]
    for stage in range(STAGES - 1, -1, -1):
        kind = kind_at(stage)
        for edge in range(graph.starts[stage], graph.starts[stage + 1]):
            total = best[edges[edge, TARGET]] + (edges[edge, REAL] - table[kind]) * worth[kind]
            if total > best[edges[edge, ORIGIN]]:
                best[edges[edge, ORIGIN]], way[edges[edge, ORIGIN]] = total, edge
    if best[0] > 0:
        node = 0
        for stage in range(STAGES):
            play[kind_at(stage)] = edges[way[node], REAL]
            play[JOKER] += edges[way[node], JOKERS]
            node = edges[way[node], TARGET]
        play -= table
    return play


@compiled
def reachable(graph: Graph, table: np.ndarray, plays: np.ndarray) -> np.ndarray:
    """For each node, a bit for each play that can be finished from it. Node 0's are legal."""
    edges, bits = graph.edges, np.zeros(graph.nodes, np.int64)
    wanting = np.zeros((KINDS, 5), np.int64)
    for index in range(len(plays)):
        for kind in range(KINDS):
            wanting[kind, table[kind] + plays[index, kind]] |= 1 << index
    for placed in range(3):
        if graph.ends[placed] >= 0:
            bits[graph.ends[placed]] = wanting[JOKER, placed]
    for stage in range(STAGES - 1, -1, -1):
        wanted = wanting[kind_at(stage)]
        for edge in range(graph.starts[stage], graph.starts[stage + 1]):
            bits[edges[edge, ORIGIN]] |= bits[edges[edge, TARGET]] & wanted[edges[edge, REAL]]
    return bits


@compiled
def arrange(
    graph: Graph, tiles: np.ndarray, bits: np.ndarray, index: int, sets: np.ndarray
) -> None:
    """Fills `sets`, a table, with `tiles`: the old table's, and those of legal play `index`."""
    edges, path, node = graph.edges, np.zeros((STAGES, 5), np.int32), 0
    for stage in range(STAGES):
        first, last = graph.starts[stage], graph.starts[stage + 1]
        edge = first + np.searchsorted(edges[first:last, ORIGIN], node)
        while not (
            bits[edges[edge, TARGET]] >> index & 1 and edges[edge, REAL] == tiles[kind_at(stage)]
        ):
            edge += 1
        path[stage], node = edges[edge], edges[edge, TARGET]
    _lay_out(path, sets)


@compiled
def _lay_out(path: np.ndarray, sets: np.ndarray) -> None:
    sets[:, 0], sets[:, 1:] = 0, -1
    length, made = np.zeros(len(sets), np.int64), 0
    open_runs, opened = np.zeros((COLOURS, 4), np.int64), np.zeros(COLOURS, np.int64)
    for number in range(NUMBERS):
        step = path[COLOURS * number : COLOURS * (number + 1)]
        first_group, groups, dealt = made, 0, 0
        for colour in range(COLOURS):
            groups = max(groups, step[colour, REAL] + step[colour, JOKERS] - step[colour, IN_RUNS])
        sets[made : made + groups, 0] = GROUP
        made += groups
        for colour in range(COLOURS):
            runs, in_runs = open_runs[colour], step[colour, IN_RUNS]
            # Runs are listed newest first, so the short ones are those that go on.
            while opened[colour] < in_runs:
                runs[1:] = runs[:-1].copy()
                runs[0], sets[made, 0] = made, RUN
                opened[colour] += 1
                made += 1
            opened[colour] = in_runs
            for copy in range(step[colour, REAL] + step[colour, JOKERS]):
                row = runs[copy] if copy < in_runs else first_group + dealt % groups
                dealt += copy >= in_runs
                length[row] += 1
                is_real = copy < step[colour, REAL]
                sets[row, length[row]] = colour * NUMBERS + number if is_real else JOKER


@compiled
def every_play(graph: Graph, table: np.ndarray, most: int) -> np.ndarray:
    """The distinct plays, or `most` of them. Each prefix keeps all the nodes it reaches."""
    edges, plays, count = graph.edges, np.zeros((most, KINDS), np.int8), 0
    reached, visit = np.zeros(graph.nodes, np.int64), np.ones(STAGES + 1, np.int64)
    chosen, stage, visits = np.full(STAGES + 1, -1), 0, 1
    reached[0] = 1
    while stage >= 0 and count < most:
        if stage == STAGES:
            for placed in range(3):
                if (
                    count < most
                    and graph.ends[placed] >= 0
                    and reached[graph.ends[placed]] == visits
                ):
                    for earlier in range(STAGES):
                        plays[count, kind_at(earlier)] = chosen[earlier]
                    plays[count, JOKER] = placed
                    plays[count] -= table
                    count += plays[count].any()
            stage -= 1
        elif chosen[stage] == 2:
            chosen[stage] = -1
            stage -= 1
        else:
            chosen[stage] += 1
            visits, leads_on = visits + 1, False
            for edge in range(graph.starts[stage], graph.starts[stage + 1]):
                if (
                    edges[edge, REAL] == chosen[stage]
                    and reached[edges[edge, ORIGIN]] == visit[stage]
                ):
                    reached[edges[edge, TARGET]], leads_on = visits, True
            visit[stage + 1] = visits
            stage += leads_on
    return plays[:count]
