"""Policies as tables, with a row for each information state of a compiled game."""

import dataclasses

import jax
import numpy as np
from jaxtyping import Array, Float

from rnad_core.agents.base import Agent, Reactive, policy_of
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.tree_game import TreeGame
from rnad_core.types import View


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class TabularAgent(Reactive):
    table: Float[Array, "S A"]

    def policy(self, view: View) -> Float[Array, "B A"]:
        if view.information_state is None:
            raise ValueError("a tabular agent needs the views of a compiled game")
        return self.table[view.information_state]


def tabulate(game: TreeGame, agent: Agent) -> Float[np.ndarray, "S A"]:
    """An agent's policy in every information state, in double precision."""
    if isinstance(agent, TabularAgent):
        table = np.asarray(agent.table, np.float64)
    elif isinstance(agent, Reactive):
        table = np.asarray(policy_of(agent, game.views), np.float64)[game.exact.tree.slot]
    else:
        raise RnadError("an agent with memory or search has no table; play sampled games instead")
    return table / table.sum(-1, keepdims=True)


def is_solvable(game: AnyGame) -> bool:
    """Whether best responses can be computed exactly: the game is compiled, with perfect recall."""
    return isinstance(game, TreeGame) and bool(game.exact.tree.perfect_recall)


def solvable(game: AnyGame, purpose: str) -> TreeGame:
    """The game itself, if it `is_solvable`."""
    if not isinstance(game, TreeGame):
        raise RnadError(
            f"{purpose} needs a compiled game, and {game.info.name} is stepped on the host; "
            "use a smaller game or raise max_histories"
        )
    if not is_solvable(game):
        raise RnadError(
            f"{purpose} needs perfect recall, and players of {game.info.name} forget; "
            "use the game's perfect-recall form"
        )
    return game
