"""An OpenSpiel `Policy` or `Bot` as a table over a tabulated game's information states."""

import warnings
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rnad_core.agents.custom.bots import OpenSpielAgent, Sitting
from rnad_core.errors import RnadWarning
from rnad_core.games.openspiel.tabulation import chance_outcomes
from rnad_core.games.tree.arrays import CHANCE, END, Tree

_MOST_SEEDS, _BUDGET, _NODES_PER_CALL = 1_000, 20_000, 100
"""A bot's seeds are as many as fit a budget of calls, in which walking the tree counts a little."""


class _Strategy(NamedTuple):
    rows: dict[int, Float[np.ndarray, " A"]]
    """For the information states that the strategy's own actions can reach."""
    cost: float


def tabulate_bot(agent: OpenSpielAgent, tree: Tree, seeded: bool) -> Float[np.ndarray, "S A"]:
    """Exact for an agent that gives its probabilities, and for one that takes no seed.

    Each seed of any other bot fixes a pure strategy, and the table is their equal mixture. By
    Kuhn's theorem, that is each action's share among the seeds that reach an information state.
    """
    first = _walk(agent, tree, 0)
    is_pure = all(row.max() == 1 for row in first.rows.values())
    seeds = int(np.clip(_BUDGET // first.cost, 2, _MOST_SEEDS)) if seeded and is_pure else 1
    counts = np.zeros((len(tree.slot), tree.legal.shape[1]))
    for seed in range(seeds):
        for state, row in (_walk(agent, tree, seed) if seed else first).rows.items():
            counts[state] += row
    if is_pure and ((counts > 0).sum(-1) > 1).any():
        warnings.warn(
            f"{agent.name} draws its actions and gives no probabilities, so it plays as the "
            f"mixture of {seeds:,} seeds, which tends to overstate its NashConv; let it give them "
            "in `step_with_policy`, or set backend to host for sampled matches",
            RnadWarning,
            stacklevel=2,
        )
    counts += tree.legal[tree.slot] * ~counts.any(-1, keepdims=True)
    return counts / counts.sum(-1, keepdims=True)


def _walk(agent: OpenSpielAgent, tree: Tree, seed: int) -> _Strategy:
    """Depth first, through OpenSpiel's states and the tree's nodes side by side.

    The first seed is asked in every state, to hold it to its information. The others are asked once
    for each information state.
    """
    sitting, nodes = Sitting(agent, seed), 0
    rows: dict[int, np.ndarray] = {}
    pending = [(0, agent.rules.game.new_initial_state(), (True, True))]
    while pending:
        node, state, reached = pending.pop()
        mover, first, nodes = int(tree.mover[node]), int(tree.first_child[node]), nodes + 1
        if mover == CHANCE:
            pending += [(first + i, s, reached) for i, (s, _) in enumerate(chance_outcomes(state))]
            continue
        if mover == END:
            continue
        number = int(tree.information_state[node])
        if reached[mover] and number not in rows:
            rows[number] = sitting.policy(state)
        elif reached[mover] and not seed:
            agent.require_same(sitting.policy(state), rows[number])
        for child, action in enumerate(sorted(state.legal_actions()), first):
            own = reached[mover] and bool(rows[number][action])
            after = (reached[0], own) if mover else (own, reached[1])
            if any(after) and tree.mover[child] != END:
                pending.append((child, state.child(action), after))
    return _Strategy(rows, sitting.calls + nodes / _NODES_PER_CALL)
