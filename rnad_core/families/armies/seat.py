"""One player's side of a game that another program referees.

It keeps a whole state, in which the enemy's ranks are made up. Just before each fight they are
changed to give the reported outcome. The agent's view does not depend on which they are.
"""

import random
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from rnad_core.agents.programs.protocol import Players
from rnad_core.families.armies import rules
from rnad_core.games.text.position import Move, play

_moved = jax.jit(rules.play)


class ArmySeat:
    def __init__(self, players: Players, seat: int, rng: random.Random) -> None:
        """It deploys its own army, and the enemy's anywhere."""
        self.seat, self._rng = seat, rng
        self._bot, self._quick = (x.new_game(rng) for x in (players.bot, players.quick))
        self.position: Any = players.start
        while (here := self.position).is_setting_up:
            move = self.move(searches=False) if here.mover == seat else here.moves[0]
            self.position = play(here, move)

    def move(self, *, searches: bool = True) -> Move:
        """A bot's memory holds what it has seen, whichever of the two chose."""
        move = (self._bot if searches else self._quick).choose(self.position, self._rng)[0]
        self._bot, self._quick = (x.after(self.position, move) for x in (self._bot, self._quick))
        return move

    def play(self, origin: int, target: int, kinds: Int[np.ndarray, " S"]) -> None:
        """Either side's move, with these kinds on the board."""
        game, state = self.position.game, self.position.state
        state = state._replace(pieces=state.pieces._replace(kind=kinds))
        state = jax.device_get(_moved(game, state, origin, target))
        if state.ended:
            state = jax.device_get(_going_on(game, state))
        self.position = type(self.position)(game, state, path=None)


@jax.jit
def _going_on(game: Any, state: rules.State) -> rules.State:
    """Only the referee ends a game. Its limits may be longer, and it knows the enemy's ranks."""
    counts = {"moves": state.moves % game.facts.max_moves, "quiet_moves": 0 * state.moves}
    state = state._replace(winner=0 * state.winner + rules.NOBODY, **counts)
    return game.settle(state)
