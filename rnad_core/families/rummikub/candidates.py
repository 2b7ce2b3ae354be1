"""The few plays that an agent chooses between, and the features that describe each."""

import numpy as np

from rnad_core.families.rummikub.arrangements import Workspace, build, compiled
from rnad_core.families.rummikub.solver import MOST_AT_ONCE, arrange, best_play, reachable
from rnad_core.families.rummikub.tiles import COLOURS, GROUP, JOKER, KINDS, NUMBERS, RUN, VALUES

FEATURES = KINDS + 4
_SET_TYPES = np.array([0.5, 0.33, 0.67, 1.0])
"""By the kinds of set that the laid tiles make alone: none, runs, groups, both."""

_MOST_TILES = 4_096 + VALUES
_MOST_VALUE = 128 * VALUES + 1
_KEEPING_JOKERS = np.append(_MOST_TILES[:JOKER], -(2**30))


@compiled
def offer(
    table: np.ndarray,
    on_table: np.ndarray,
    rack: np.ndarray,
    opened: bool,
    features: np.ndarray,
    outcomes: np.ndarray,
    space: Workspace,
) -> int:
    """Fills a row of `features` and a table of `outcomes` for each candidate, and counts them.

    The first is the draw. The second lays the most tiles, so it wins if any play does.
    `on_table` counts the table's tiles that the player may use, which are none before opening.
    """
    features[0, KINDS], outcomes[0] = 1.0, table
    graph = build(on_table, rack, not opened, space)
    plays = np.zeros((3 + 9 * rack.sum(), KINDS), np.int8)
    plays[0] = best_play(graph, on_table, _MOST_TILES)
    if not plays[0].any():
        return 1
    plays[1] = best_play(graph, on_table, _MOST_VALUE)
    plays[2] = best_play(graph, on_table, _KEEPING_JOKERS)
    proposed = _distinct(plays[: _propose(plays, rack)])

    count = 1
    for first in range(0, len(proposed), MOST_AT_ONCE):
        some = proposed[first : first + MOST_AT_ONCE]
        bits = reachable(graph, on_table, some)
        for index in range(len(some)):
            if bits[0] >> index & 1 and count < len(features):
                arrange(graph, on_table + some[index], bits, index, outcomes[count])
                _describe(some[index], outcomes[count], features[count])
                if not opened:
                    add_sets(outcomes[count], table)
                count += 1
    return count


@compiled
def add_sets(table: np.ndarray, earlier: np.ndarray) -> None:
    """Puts the `earlier` table's sets in front, as they are."""
    old, new = np.count_nonzero(earlier[:, 0]), np.count_nonzero(table[:, 0])
    table[old : old + new] = table[:new].copy()
    table[:old] = earlier[:old]


@compiled
def _propose(plays: np.ndarray, rack: np.ndarray) -> int:
    """After the three best: those less one tile, single tiles, and sets from the rack alone."""
    count = 3
    for best in range(3):
        for kind in np.flatnonzero(plays[best]):
            plays[count] = plays[best]
            plays[count, kind] -= 1
            count += 1
    for kind in np.flatnonzero(rack):
        plays[count, kind] = 1
        count += 1
    for kind in np.flatnonzero(rack[:JOKER]):
        last = kind
        while last % NUMBERS < NUMBERS - 1 and rack[last + 1] and last - kind < 4:
            last += 1
            if last - kind >= 2:
                plays[count, kind : last + 1] = 1
                count += 1
    for number in range(NUMBERS):
        present = np.minimum(rack[number:JOKER:NUMBERS], 1)
        for left_out in range(COLOURS + 1):
            if present.sum() - (left_out < COLOURS and present[left_out]) >= 3:
                plays[count, number:JOKER:NUMBERS] = present * (np.arange(COLOURS) != left_out)
                count += 1
    return count


@compiled
def _distinct(plays: np.ndarray) -> np.ndarray:
    """Without repeats, and without the empty play."""
    kept = 0
    for play in plays:
        is_new = play.any()
        for earlier in range(kept):
            kind = 0
            while kind < KINDS and plays[earlier, kind] == play[kind]:
                kind += 1
            is_new &= kind < KINDS
        if is_new:
            plays[kept] = play
            kept += 1
    return plays[:kept]


@compiled
def _describe(play: np.ndarray, sets: np.ndarray, features: np.ndarray) -> None:
    """A set is new if laid tiles fill it. Any laid tile that is left over adds to the table's."""
    left, new_types = play.copy(), 0
    for row in sets:
        if row[0] == RUN or row[0] == GROUP:
            tiles = row[1 : 1 + np.count_nonzero(row[1:] >= 0)]
            for kind in tiles:
                left[kind] -= 1
            if left.min() >= 0:
                new_types |= row[0]
            else:
                for kind in tiles:
                    left[kind] += 1
    features[:KINDS] = play
    features[KINDS + 1], features[KINDS + 2] = _SET_TYPES[new_types], left.any()
    features[KINDS + 3] = np.sum(play * VALUES) / 50
