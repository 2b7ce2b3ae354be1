"""An OpenSpiel `Policy` or `Bot` as a table over a tabulated game's information states."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from rnad_core.agents.custom.openspiel_agent import OpenSpielAgent, SeededAgent
from rnad_core.agents.tabular import TabularAgent
from rnad_core.errors import warn
from rnad_core.games.openspiel.tabulation import chance_outcomes
from rnad_core.games.tree.arrays import CHANCE, END, Tree
from rnad_core.types import pytree_dataclass, static

_FEWEST_SEEDS, _MOST_SEEDS, _BUDGET, _NODES_PER_CALL = 8, 1_000, 20_000, 100
"""A bot's seeds are as many as fit a budget of calls, in which walking the tree counts a little."""


@pytree_dataclass
class SampledTable(TabularAgent):
    """It stands for a bot whose play depends on its seed, so its results are estimates."""

    seeds: int = static()


def tabulate_bot(agent: OpenSpielAgent, tree: Tree, seeded: bool) -> TabularAgent:
    """Each seed fixes a strategy, pure or mixed, and the table is their equal mixture.

    By Kuhn's theorem, that weighs each seed's answer by how likely the seed is to reach the state.
    """
    first, spent = _walk(agent, tree, 0)
    total, seeds, differs = first.copy(), 1, False
    while seeded and seeds < _MOST_SEEDS and (spent < _BUDGET or seeds < _FEWEST_SEEDS):
        plan, cost = _walk(agent, tree, seeds)
        total, seeds, spent = total + plan, seeds + 1, spent + cost
        differs |= not np.allclose(plan, first)
    total += tree.legal[tree.slot] * ~total.any(-1, keepdims=True)
    table = jnp.asarray(total / total.sum(-1, keepdims=True), jnp.float32)
    if not differs:
        return TabularAgent(table)
    warn(
        f"{agent.name} plays differently with each seed, so its results are estimated from the "
        f"mixture of {seeds:,} seeds, which tends to overstate its NashConv; set backend to host "
        "to have the bot itself play sampled matches"
    )
    return SampledTable(table, seeds)


def _walk(agent: OpenSpielAgent, tree: Tree, seed: int) -> tuple[Float[np.ndarray, "S A"], float]:
    """Depth first, through OpenSpiel's states and the tree's nodes side by side.

    The first seed is asked in every state, to hold it to its information. The others are asked once
    for each information state. Returns the probability that the player's own actions lead to each
    state and then to each action, and the walk's cost.
    """
    seeded, nodes = SeededAgent(agent, seed), 0
    rows: dict[int, np.ndarray] = {}
    plan = np.zeros((len(tree.slot), tree.legal.shape[1]))
    pending = [(0, agent.rules.game.new_initial_state(), (1.0, 1.0))]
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
            rows[number] = seeded.policy(state)
            plan[number] = reached[mover] * rows[number]
        elif reached[mover] and not seed:
            agent.require_same(seeded.policy(state), rows[number])
        for child, action in enumerate(sorted(state.legal_actions()), first):
            own = plan[number, action]
            after = (reached[0], own) if mover else (own, reached[1])
            if any(after) and tree.mover[child] != END:
                pending.append((child, state.child(action), after))
    return plan, seeded.calls + nodes / _NODES_PER_CALL
