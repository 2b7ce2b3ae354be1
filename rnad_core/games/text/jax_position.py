"""The `Position` of any game in JAX. A game with words of its own overrides some of it."""

import dataclasses
import functools
import math
from typing import Any, ClassVar, Self

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.games.base import Game, HostGame, State
from rnad_core.games.text.position import Dealt, Move, Position, play_line
from rnad_core.games.text.scene import Event, Scene
from rnad_core.settings import parse
from rnad_core.types import View


def numbered_position(game: Any, text: str | None) -> Position:
    """A game that may have chance begins with a numbered deal, which fixes all of its chance."""
    if isinstance(game, HostGame):
        raise RnadError(f"{game.info.name} has no words for a position; add a `position` method")
    may_have_chance = getattr(game, "histories", math.inf) == math.inf
    state = None if may_have_chance else jax.device_get(game.start(jax.random.key(0)))
    return play_line(JaxPosition(game, state), text or "")


@dataclasses.dataclass(frozen=True, eq=False)
class JaxPosition(Dealt):
    """Its text is the moves so far."""

    game: Any
    state: State = None
    """In NumPy. None before the deal."""
    earned: Any = 0.0
    deal: int = 0
    names: tuple[str, ...] = ()
    path: tuple[int, ...] = ()
    """Each decision's place among the legal actions."""
    first_step: ClassVar[int] = 0
    """The number with which the deal's random key is folded for the first decision."""

    @property
    def is_dealt(self) -> bool:
        return self.state is not None

    @property
    def text(self) -> str:
        return " ".join(self.names)

    @functools.cached_property
    def mover(self) -> int | None:
        if self.state is None or len(self.path) >= self.game.info.longest:
            return None
        mover, has_ended = _turn(self.game, self.state)
        return None if has_ended else int(mover)

    @property
    def returns(self) -> list[float] | None:
        if self.state is None or self.mover is not None:
            return None
        return (np.round(self.earned, 6) + np.zeros(self.game.info.players)).tolist()

    @functools.cached_property
    def moves(self) -> list[Move]:
        if self.state is None:
            return self.listed_deals()
        actions = [] if self.mover is None else np.flatnonzero(self.view().legal).tolist()
        name_of = getattr(self.game, "action_to_string", str)
        return [Move(name_of(action), (action,)) for action in actions]

    def after(self, action: int) -> Self:
        game = self.game
        if self.state is None:
            state = jax.device_get(game.start(jax.random.key(action)))
            return type(self)(game, state, 0.0, action, (self.deal_move(action).name,))
        place = [move.actions[0] for move in self.moves].index(action)
        names = (*self.names, self.moves[place].name)
        step = self.first_step + len(self.path)
        state, reward = jax.device_get(_step(game, self.state, action, self.deal, step))
        earned = self.earned + game.info.discount ** len(self.path) * reward.astype(float)
        return type(self)(game, state, earned, self.deal, names, (*self.path, place))

    def view(self) -> View:
        return _view(self.game, self.state)

    def branches(self) -> tuple[int, ...]:
        return self.path

    def show(self, player: int) -> str:
        if hasattr(self.game, "observation_string"):
            return str(self.game.observation_string(self.state, player))
        return np.array2string(self.observation(player))

    def scene(self, player: int | None) -> Scene | None:
        if not hasattr(self.game, "scene"):
            return None
        return parse(Scene, self.game.scene(self.state, player), "scene")

    def event(self, move: Move, after: Self, player: int | None) -> Event | None:
        if not (self.is_dealt and hasattr(self.game, "event")):
            return None
        told = self.game.event(self.state, *move.actions, after.state, player) or ""
        return parse(Event, {"text": told} if isinstance(told, str) else told, "event")

    def observation(self, player: int) -> Any:
        return np.asarray(_observe(self.game, self.state, np.int32(player)))


@jax.jit
def _turn(game: Game, state: State) -> tuple[jax.Array, jax.Array]:
    return game.mover(state), game.ended(state)


@jax.jit
def _observe(game: Game, state: State, player: Any) -> jax.Array:
    return game.observe(state, player)


@jax.jit
def _step(game: Game, state: State, action: Any, deal: int, step: int) -> tuple[State, jax.Array]:
    return game.step(state, action, jax.random.fold_in(jax.random.key(deal), step))


@jax.jit
def _view(game: Game, state: State) -> View:
    view = game.view(state)._replace(state=state if game.info.hides_nothing else None)
    return jax.tree.map(lambda part: part[None], view)
