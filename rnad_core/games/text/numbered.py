"""The `Position` of a user's JAX game that has none of its own. Its text is the moves so far."""

import dataclasses
import functools
import math
from typing import Any

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.games.base import Game, HostGame, State
from rnad_core.games.text.open_position import observe
from rnad_core.games.text.position import Move, Position, play_line
from rnad_core.games.text.scene import Scene
from rnad_core.settings import parse
from rnad_core.types import View

_DEALS = 1_000


def numbered_position(game: Any, text: str | None) -> Position:
    """A game that may have chance begins with a numbered deal, which fixes all of it."""
    if isinstance(game, HostGame):
        raise RnadError(f"{game.info.name} has no words for a position; add a `position` method")
    start = NumberedPosition(game, np.zeros(game.info.players))
    if math.isfinite(game.histories):
        start = dataclasses.replace(start.after(0), history=(), names=())
    return play_line(start, text or "")


@dataclasses.dataclass(frozen=True, eq=False)
class NumberedPosition:
    game: Any
    earned: np.ndarray
    deal: int | None = None
    state: State = None
    history: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    path: tuple[int, ...] = ()
    """Each decision's place among the legal actions."""
    is_setting_up = False

    @property
    def text(self) -> str:
        return " ".join(self.names)

    @property
    def mover(self) -> int | None:
        return None if self.deal is None or self.returns else int(self.game.mover(self.state))

    @functools.cached_property
    def returns(self) -> list[float] | None:
        is_over = self.deal is not None and (
            self.game.ended(self.state) or len(self.path) >= self.game.info.longest
        )
        return (self.earned.round(6) + 0.0).tolist() if is_over else None

    @functools.cached_property
    def moves(self) -> list[Move]:
        if self.deal is None:
            return [Move(f"deal-{deal}", (deal,), 1 / _DEALS) for deal in range(_DEALS)]
        actions = [] if self.returns else np.flatnonzero(self.view().legal).tolist()
        name_of = getattr(self.game, "action_to_string", str)
        return [Move(name_of(action), (action,)) for action in actions]

    def after(self, action: int) -> "NumberedPosition":
        place = [move.actions[0] for move in self.moves].index(action)
        names, history = (*self.names, self.moves[place].name), (*self.history, action)
        if self.deal is None:
            state = self.game.start(jax.random.key(action))
            return NumberedPosition(self.game, self.earned, action, state, history, names)
        state, reward = _step(self.game, self.state, action, self.deal, len(self.path))
        earned = self.earned + self.game.info.discount ** len(self.path) * np.asarray(reward)
        path = (*self.path, place)
        return NumberedPosition(self.game, earned, self.deal, state, history, names, path)

    def view(self) -> View:
        return _view(self.game, self.state)

    def branches(self) -> tuple[int, ...]:
        return self.path

    def show(self, player: int) -> str:
        if hasattr(self.game, "observation_string"):
            return str(self.game.observation_string(jax.device_get(self.state), player))
        return np.array2string(self.observation(player))

    def scene(self, player: int | None) -> Scene | None:
        if not hasattr(self.game, "scene"):
            return None
        return parse(Scene, self.game.scene(jax.device_get(self.state), player), "scene")

    def observation(self, player: int) -> Any:
        return np.asarray(observe(self.game, self.state, np.int32(player)))

    def why_illegal(self, typed: str) -> str | None:
        return "a game begins with a deal" if self.deal is None else None


@jax.jit
def _step(game: Game, state: State, action: Any, deal: int, step: int) -> tuple[State, jax.Array]:
    return game.step(state, action, jax.random.fold_in(jax.random.key(deal), step))


@jax.jit
def _view(game: Game, state: State) -> View:
    view = game.view(state)._replace(state=state if game.info.hides_nothing else None)
    return jax.tree.map(lambda part: part[None], view)
