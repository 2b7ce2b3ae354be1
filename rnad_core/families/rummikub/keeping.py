"""The table as a person would leave it: a play breaks up as few of its sets as it can.

The game itself keeps the solver's arrangement, since an agent's features count its runs and groups.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import scipy

from rnad_core.families.rummikub.tiles import COLOURS, JOKER, NUMBERS, counted

Sets: TypeAlias = tuple[tuple[int, ...], ...]

_TOGETHER, _UNTOUCHED = 10_000, 100
"""What an earlier set is worth if its tiles stay together, and if it also gains none. Any set costs
1, so that long runs stay whole."""


def rearranged(earlier: Sets, laid: Sequence[int]) -> Sets:
    """By an integer programme. The sets that stay keep their order, and new ones follow."""
    if not laid:
        return earlier
    tiles, (every, counts) = counted([*laid, *itertools.chain(*earlier)]), _every_set()
    fitting = np.flatnonzero((counts <= tiles).all(-1)).tolist()
    # A choice is a set, with the place of the earlier one that it continues.
    choices = [(len(earlier), every[x]) for x in fitting]
    costs = [1] * len(choices)
    for place, old in enumerate(earlier):
        grown = [every[x] for x in fitting if len(every[x]) > len(old) and _holds(every[x], old)]
        choices += [(place, x) for x in (old, *grown)]
        costs += [-_TOGETHER - _UNTOUCHED, *[-_TOGETHER] * len(grown)]
    uses = np.array([counted(kinds) for _, kinds in choices]).T
    continues = np.arange(len(earlier))[:, None] == [place for place, _ in choices]
    found = scipy.optimize.milp(
        costs,
        integrality=np.ones(len(costs)),
        constraints=[(uses, tiles, tiles), *[(continues, 0, 1)] * bool(earlier)],
        options={"mip_rel_gap": 0},
    )
    chosen = (x for x, times in zip(choices, found.x, strict=True) for _ in range(round(times)))
    return tuple(kinds for _, kinds in sorted(chosen))


def _holds(larger: Sequence[int], smaller: Sequence[int]) -> bool:
    return all(larger.count(kind) >= smaller.count(kind) for kind in smaller)


@functools.cache
def _every_set() -> tuple[Sets, np.ndarray]:
    """With the counts of their tiles. A joker stands in the place of the tile that it replaces."""
    grid = np.arange(JOKER).reshape(COLOURS, NUMBERS)
    spans = [x for x in itertools.combinations(range(NUMBERS + 1), 2) if x[1] - x[0] >= 3]
    runs = [row[low:high] for row in grid.tolist() for low, high in spans]
    groups = [x for row in grid.T.tolist() for n in (3, 4) for x in itertools.combinations(row, n)]
    every = [
        tuple(JOKER if kind in replaced else kind for kind in real)
        for real in (*groups, *runs)
        for jokers in range(3)
        for replaced in itertools.combinations(real, jokers)
    ]
    # Of the sets with the same tiles, the last has its jokers highest.
    distinct = tuple({tuple(sorted(kinds)): kinds for kinds in every}.values())
    return distinct, np.array(list(map(counted, distinct)))
