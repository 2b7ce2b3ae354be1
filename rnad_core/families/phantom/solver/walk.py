"""How likely each sequence is to be its player's last, against the opponent's realisation plan.

Given the order in which the stones were placed, one player's failed tries tell nothing of the
other's. So the walk covers the tree of boards, not of histories. A ply of that tree is a stone, or
in the abrupt games a turn lost on any stone. Each ply has a list of the mover's sequences that fit
the boards so far. Where a game ends, every sequence on one player's latest list meets every one on
the other's, and so is credited with the sum of the other's plan over that list.
"""

import functools
import math
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Float, Int
from numba import uint64 as index

from rnad_core.families.phantom.board import Board
from rnad_core.families.phantom.solver.numbering import BLOCKED, PLACED, ROOT, compiled
from rnad_core.solvers.base import Plan

RESULTS = np.array([[1.0, -1.0], [-1.0, 1.0], [0.0, 0.0]])
"""For each result: the first player wins, the second does, or the board is full."""

_DRAW = 2
_ENTRY = np.dtype([("sequence", np.uint32), ("state", np.uint32), ("tried", np.int64)])
"""A sequence, the state that follows it, and the cells tried by then."""


def walk_boards(
    board: Board, following: Int[np.ndarray, "P Q outcomes"], plans: Mapping[int, Plan]
) -> Float[np.ndarray, "P K Q"]:
    """The other plan's share in the chance that a sequence is the last, and gives each result.

    A player's entries hold only if `plans` has the other's. Each pair of first moves is a task. The
    tasks of a round share no first move, and so no sequence, which gives every sum the same order
    on any number of threads.
    """
    sequences, cells = following.shape[1], board.cells
    both, found = np.zeros((2, sequences)), np.zeros((2, len(RESULTS), sequences))
    for player, plan in plans.items():
        both[player, : len(plan)] = plan
    responds = np.array([1 in plans, 0 in plans])
    rules = board.abrupt, board.wins, np.bitwise_count(np.arange(board.full + 1))

    def task(shift: int, cell: int) -> None:
        openings = 1 << np.array([cell, (cell + shift) % cells])
        # A list's entries differ only in their failed tries, so it is far shorter than this.
        lists = np.empty((2 * cells + 2, math.factorial(cells)), _ENTRY)
        _walk(*rules, following, openings, responds, both, lists, found)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for shift in range(cells):
            list(pool.map(functools.partial(task, shift), range(cells)))
    return found


@compiled
def _walk(
    abrupt: bool,
    wins: np.ndarray,
    count: np.ndarray,
    following: np.ndarray,
    openings: np.ndarray,
    responds: np.ndarray,
    plans: np.ndarray,
    lists: np.ndarray,
    found: np.ndarray,
) -> None:
    """Depth first. Ply `n` reads list `n` and, for each of its moves in turn, writes list `n + 2`.

    Lists 0 and 1 hold the two empty sequences. Cells are bits, and `count` is a set's size. A
    player who does not respond keeps only the sequences that their plan can reach. It is one
    function with its own stack, because a call that takes arrays costs more than a ply does.
    """
    full = len(count) - 1
    lost_turn = full + 1
    # For each list: its length, its length with the states that failed tries add, its player's
    # stones, the plan's sum over it, and the moves that its ply has still to make.
    length, extended = np.ones(len(lists), np.uint64), np.ones(len(lists), np.uint64)
    stones, moves = np.zeros(len(lists), np.int64), np.zeros(len(lists), np.int64)
    reach = np.ones(len(lists))
    for start in lists[:2, 0]:
        start.sequence, start.state, start.tried = 0, ROOT, 0
    depth, has_descended = 0, True
    while depth >= 0:
        ply, waiting, written = index(depth), index(depth + 1), index(depth + 2)
        mover, own, other = index(depth & 1), stones[ply], stones[waiting]
        allowed, keeps_all = openings[mover] if depth < 2 else full, responds[mover]
        if has_descended:
            moves[ply] = allowed & ~(own | other) | (lost_turn if abrupt else 0)
            place, end, has_descended = 0, int(length[ply]), False
            # In the classical games, any hidden stones may be tried first, in any order.
            while not abrupt and place < end:
                entry = lists[ply, index(place)]
                place, hidden = place + 1, other & ~entry.tried
                while hidden:
                    cell, hidden = hidden & -hidden, hidden & hidden - 1
                    sequence = entry.state + count[index(~entry.tried & cell - 1)]
                    if keeps_all or plans[mover, sequence] > 0:
                        new = lists[ply, index(end)]
                        new.state = following[mover, sequence, BLOCKED]
                        new.tried, end = entry.tried | cell, end + 1
            extended[ply] = end
        if not moves[ply]:
            depth -= 1
            continue

        move = moves[ply] & -moves[ply]
        moves[ply] ^= move
        placed = move & full
        targets, outcome = (placed, PLACED) if placed else (other & allowed, BLOCKED)
        has_won = wins[mover, index(own | placed)]
        is_over, result = has_won or own | other | placed == full, depth & 1 if has_won else _DRAW
        made, total = 0, 0.0
        for row in range(extended[ply]):
            entry = lists[ply, row]
            untried = targets & ~entry.tried
            while untried:
                cell, untried = untried & -untried, untried & untried - 1
                sequence = entry.state + count[index(~entry.tried & cell - 1)]
                total += plans[mover, sequence]
                if is_over:
                    found[mover, result, sequence] += reach[waiting]
                elif keeps_all or plans[mover, sequence] > 0:
                    new = lists[written, index(made)]
                    new.sequence, new.state = sequence, following[mover, sequence, outcome]
                    new.tried, made = entry.tried | cell, made + 1
        if is_over:
            for row in range(length[waiting]):
                found[~depth & 1, result, lists[waiting, row].sequence] += total
        elif made:
            length[written], stones[written], reach[written] = made, own | placed, total
            depth, has_descended = depth + 1, True
