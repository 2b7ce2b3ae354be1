"""What positions share in a JAX game with perfect information and no chance."""

import dataclasses
import functools
from typing import Any, Self

import jax
import numpy as np

from rnad_core.games.base import Game, State
from rnad_core.games.text.position import Move
from rnad_core.types import View


@dataclasses.dataclass(frozen=True, eq=False)
class OpenPosition:
    """A subclass adds the words: `text`, `show` and `why_illegal`."""

    game: Any
    state: State
    """In NumPy."""
    earned: tuple[float, ...] = (0.0, 0.0)
    history: tuple[int, ...] = ()
    is_setting_up = False

    @property
    def mover(self) -> int | None:
        return None if self.game.ended(self.state) else int(self.game.mover(self.state))

    @property
    def returns(self) -> list[float] | None:
        return [paid + 0.0 for paid in self.earned] if self.mover is None else None

    @functools.cached_property
    def moves(self) -> list[Move]:
        actions = [] if self.mover is None else np.flatnonzero(self.view().legal).tolist()
        return [Move(self.game.action_to_string(action), (action,)) for action in actions]

    def after(self, action: int) -> Self:
        state, reward = jax.tree.map(np.asarray, _step(self.game, self.state, np.int32(action)))
        earned = tuple((reward + self.earned).tolist())
        return type(self)(self.game, state, earned, (*self.history, action))

    def view(self) -> View:
        return _view(self.game, self.state)

    def observation(self, player: int) -> Any:
        return np.asarray(observe(self.game, self.state, np.int32(player)))

    def branches(self) -> None:
        return None


@jax.jit
def observe(game: Game, state: State, player: Any) -> jax.Array:
    return game.observe(state, player)


@jax.jit
def _step(game: Game, state: State, action: Any) -> tuple[State, jax.Array]:
    return game.step(state, action, jax.random.key(0))


@jax.jit
def _view(game: Game, state: State) -> View:
    return jax.tree.map(lambda part: part[None], game.view(state)._replace(state=state))
