"""An agent at one board: it weighs and chooses whole moves in a `Position`."""

import functools
import math
import random
from typing import Any

import jax
import numpy as np

from rnad_core.agents.base import Agent, act
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.text.position import Freeform, Move, Position
from rnad_core.games.tree.game import TreeGame
from rnad_core.types import Memory, View


class Adviser:
    """It keeps a memory for each seat, which `choose` advances."""

    def __init__(self, agent: Agent, game: AnyGame) -> None:
        self._agent, self._game = agent, game
        self.forget()

    def forget(self) -> None:
        """For a new game."""
        self._memories = [self._agent.initial_memory(1)] * 2

    def policy(self, position: Position, seed: int = 0) -> dict[Move, float]:
        """Each move's probability, which is the product over its decisions."""
        return {move: share for move, (share, _) in self._weigh(position, seed).items()}

    def choose(self, position: Position, dice: random.Random) -> Move:
        """Draws the mover's move, or chance's."""
        weighed = self._weigh(position, dice.getrandbits(31))
        (move,) = dice.choices(list(weighed), [share for share, _ in weighed.values()])
        if position.mover is not None:
            self._memories[position.mover] = weighed[move][1]
        return move

    def _weigh(self, position: Position, seed: int) -> dict[Move, tuple[float, Memory]]:
        @functools.cache
        def asked(made: tuple[int, ...]) -> tuple[np.ndarray, Memory]:
            here = functools.reduce(lambda at, action: at.after(action), made, position)
            memory = asked(made[:-1])[1] if made else self._memories[position.mover or 0]
            policy, memory = act(self._agent, self._view(here), memory, jax.random.key(seed))
            shares = np.asarray(policy, np.float64)[0]
            return shares / shares.sum(), memory

        def weigh(move: Move) -> tuple[float, Memory]:
            if move.chance is not None:
                return move.chance, None
            shares = [asked(move.actions[:i])[0][a] for i, a in enumerate(move.actions)]
            return math.prod(map(float, shares)), asked(move.actions[:-1])[1]

        moves = position.candidates if isinstance(position, Freeform) else position.moves
        return {move: weigh(move) for move in moves}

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
