"""An agent's strategy in a tabulated game, with each information state's share of its NashConv."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from rnad_core.agents.base import Agent
from rnad_core.agents.tabular import tabulate
from rnad_core.games.text.position import Position
from rnad_core.games.tree.arrays import Tree, ranges
from rnad_core.games.tree.game import TreeGame
from rnad_core.solvers.sequence_form import sequence_form


class StatePolicy(NamedTuple):
    player: int
    state: str
    reach: float | None
    """The chance that self-play comes here."""
    cost: float | None
    """What this seat forgoes here, against the agent. The costs add up to the NashConv."""
    policy: dict[str, float]


def strategy(game: TreeGame, agent: Agent, start: Position) -> Iterator[StatePolicy]:
    """The costliest states first, or the likeliest if the game has no exact NashConv."""
    tree, table = game.exact.tree, tabulate(game, agent)
    costs = _costs(game, table) if game.info.solvable else None
    turns = np.flatnonzero(tree.mover >= 0)
    reach = np.bincount(tree.information_state[turns], tree.reach(table)[turns])
    examples = turns[np.unique(tree.information_state[turns], return_index=True)[1]]
    position_at = _finder(tree, start)
    for state in np.lexsort([-reach, -(reach if costs is None else costs.round(12))]):
        position, legal = position_at(examples[state]), tree.legal[tree.slot[state]]
        names = {move.actions[0]: move.name for move in position.moves if len(move.actions) == 1}
        actions = np.flatnonzero(legal).tolist()
        policy = {names.get(x, str(x)): float(table[state, x]) for x in actions}
        cost = None if costs is None else float(costs[state])
        player = int(tree.mover[examples[state]])
        yield StatePolicy(player, state_name(position), float(reach[state]), cost, policy)


def _costs(game: TreeGame, table: Float[np.ndarray, "S A"]) -> Float[np.ndarray, " S"]:
    """The seat's own reach, times what its choice loses if it plays best from then on."""
    form, costs = sequence_form(game.exact), np.zeros(len(table))
    plans = {p: own.plan(form.labels[p].choices(table)) for p, own in enumerate(form.players)}
    for player, endings in form.endings(plans).items():
        own, plan = form.players[player], plans[player]
        values = own.best_values(endings.payoffs())
        for level in own.levels:
            ahead = values[level.sequences]
            best = np.repeat(np.maximum.reduceat(ahead, level.starts), level.widths)
            states = form.labels[player].information_state[level.sequences]
            np.add.at(costs, states, plan[level.sequences] * (best - ahead))
    return costs


def _finder(tree: Tree, start: Position) -> Callable[[int], Position]:
    """From a node to its position. The tree has one node for a whole run of chance events."""
    parents = np.zeros(len(tree.mover), int)
    parents[ranges(tree.first_child, tree.children)] = np.repeat(range(len(parents)), tree.children)

    def outcomes(position: Position) -> Iterator[Position]:
        if position.mover is not None or position.returns is not None:
            yield position
            return
        for move in position.moves:
            yield from outcomes(position.after(*move.actions))

    dealt = functools.lru_cache(maxsize=2**10)(lambda node: list(outcomes(position_at(node))))

    @functools.lru_cache(maxsize=2**16)
    def position_at(node: int) -> Position:
        if not node:
            return start
        parent, branch = parents[node], node - tree.first_child[parents[node]]
        if tree.mover[parent] < 0:
            return dealt(parent)[branch]
        legal = tree.legal[tree.slot[tree.information_state[parent]]]
        return position_at(parent).after(int(np.flatnonzero(legal)[branch]))

    return position_at


def state_name(position: Any) -> str:
    """OpenSpiel's own words where it has them, and else what the player is shown."""
    state: Any = getattr(position, "state", None)
    player = position.mover
    has_words = (
        hasattr(state, "get_game") and state.get_game().get_type().provides_information_state_string
    )
    return str(state.information_state_string(player) if has_words else position.show(player))
