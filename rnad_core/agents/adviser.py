"""An agent at one board: it weighs and chooses whole moves in a `Position`."""

import random
from typing import Any

import numpy as np

from rnad_core.agents.base import Agent, Reactive, policy_of
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.position import Move, Position
from rnad_core.games.tree_game import TreeGame
from rnad_core.types import View


class Adviser:
    def __init__(self, agent: Agent, game: AnyGame) -> None:
        if not isinstance(agent, Reactive):
            raise RnadError("an agent with memory or search cannot judge a position alone")
        self._agent, self._game = agent, game

    def policy(self, position: Position) -> dict[Move, float]:
        """Each move's probability, which is the product over its decisions."""
        known: dict[tuple[int, ...], np.ndarray] = {}

        def choices(made: tuple[int, ...]) -> np.ndarray:
            if made not in known:
                here = position
                for action in made:
                    here = here.after(action)
                known[made] = np.asarray(policy_of(self._agent, self._view(here)), np.float64)[0]
            return known[made] / known[made].sum()

        return {
            move: float(np.prod([choices(move.actions[:i])[a] for i, a in enumerate(move.actions)]))
            if move.chance is None
            else move.chance
            for move in position.moves
        }

    def choose(self, position: Position, dice: random.Random) -> Move:
        """Draws the mover's move, or chance's."""
        policy = self.policy(position)
        return dice.choices(list(policy), list(policy.values()))[0]

    def _view(self, position: Position) -> View:
        """On a compiled game it has the numbers by which tables are looked up."""
        if not isinstance(self._game, TreeGame):
            return position.view()
        branches, tree, node = position.branches(), self._game.exact.tree, 0
        if branches is None:
            raise RnadError(
                "this agent is a table of the positions that play can reach; leave out the "
                "position's text, and give its moves with --play"
            )
        for branch in branches:
            node = tree.first_child[node] + branch
        state: Any = tree.information_state[[node]]
        return position.view()._replace(slot=tree.slot[state], information_state=state)
