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

_KEPT = 100
"""What an earlier set is worth if it stays together. Any other set costs 1, so runs stay whole."""
_LONGEST_NEEDED = 5
"""Any longer run can be cut into shorter ones."""


def rearranged(earlier: Sets, laid: Sequence[int]) -> Sets:
    """The sets that stay keep their order, and new ones follow.

    Most plays only add to sets or make new ones, and that is by far the quicker problem.
    """
    if not laid:
        return earlier
    return _best(earlier, laid, may_break=False) or _best(earlier, laid, may_break=True)


def _best(earlier: Sets, laid: Sequence[int], *, may_break: bool) -> Sets:
    """By an integer programme. A choice is a set, with the place of the one that it continues."""
    new, tiles = counted(laid), counted([*laid, *itertools.chain(*earlier)])
    every, counts = _every_set()
    is_mixed = may_break & (counts <= tiles).all(-1) & (counts.sum(-1) <= _LONGEST_NEEDED)
    choices = [(len(earlier), every[x]) for x in np.flatnonzero(is_mixed | (counts <= new).all(-1))]
    for place, old in enumerate(earlier):
        gains = counts - counted(old)
        grown = np.flatnonzero(((gains >= 0) & (gains <= new)).all(-1) & gains.any(-1))
        choices += [(place, old), *((place, every[x]) for x in grown)]
    costs = [1 if place == len(earlier) else -_KEPT for place, _ in choices]
    uses = np.array([counted(kinds) for _, kinds in choices]).T
    continues = np.arange(len(earlier))[:, None] == [place for place, _ in choices]
    found = scipy.optimize.milp(
        costs,
        integrality=np.ones(len(costs)),
        constraints=[(uses, tiles, tiles), *[(continues, 0, 1)] * bool(earlier)],
        options={"mip_rel_gap": 0},
    )
    chosen = np.repeat(range(len(choices)), found.x.round().astype(int)) if found.success else ()
    return tuple(kinds for _, kinds in sorted(choices[x] for x in chosen))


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
