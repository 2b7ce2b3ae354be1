"""What the one-player games share: their fixed parts, and a `Position` for a person to play."""

import dataclasses
import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rnad_core.games.base import Game, State
from rnad_core.games.text.position import Move, play_line
from rnad_core.types import View

_DEALS = 100


class Solo:
    """The base of a one-player `OwnGame` in which every action is always legal."""

    action_names: ClassVar[tuple[str, ...]]
    histories: ClassVar[float] = math.inf

    def observe(self, state: State, player: Int[Array, ""]) -> Float[Array, " O"]:
        return self.view(state).observation

    def mover(self, state: State) -> Int[Array, ""]:
        return jnp.int32(0)

    def position(self: Any, text: str | None) -> Any:
        return play_line(SoloPosition(self), text or "")

    def view(self, state: State) -> View:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, eq=False)
class SoloPosition:
    """The first move is chance's: a numbered deal, which fixes all the chance of the episode."""

    game: Any
    history: tuple[int, ...] = ()
    state: State = None
    earned: float = 0.0
    is_setting_up = False

    @property
    def text(self) -> str:
        names = [self.game.action_names[action] for action in self.history[1:]]
        return " ".join([*(f"deal-{deal}" for deal in self.history[:1]), *names])

    @property
    def mover(self) -> int | None:
        return 0 if self.history and self.returns is None else None

    @property
    def returns(self) -> list[float] | None:
        over = self.history and (
            self.game.ended(self.state) or len(self.history) > self.game.info.longest
        )
        return [round(self.earned, 6)] if over else None

    @property
    def moves(self) -> list[Move]:
        if not self.history:
            return [Move(f"deal-{deal}", (deal,), 1 / _DEALS) for deal in range(_DEALS)]
        names = self.game.action_names if self.returns is None else ()
        return [Move(name, (action,)) for action, name in enumerate(names)]

    def after(self, action: int) -> "SoloPosition":
        if not self.history:
            return SoloPosition(self.game, (action,), self.game.start(jax.random.key(action)))
        state, reward = _step(self.game, self.state, action, self.history[0], len(self.history))
        earned = self.game.info.discount ** (len(self.history) - 1) * float(reward[0])
        return SoloPosition(self.game, (*self.history, action), state, self.earned + earned)

    def view(self) -> View:
        return jax.tree.map(
            lambda part: part[None], self.game.view(self.state)._replace(state=self.state)
        )

    def branches(self) -> None:
        return None

    def show(self, player: int) -> str:
        return (
            f"{self.game.show(self.state)}\nStep {len(self.history) - 1}, return {self.earned:.4g}."
        )

    def why_illegal(self, typed: str) -> str | None:
        return None if self.history else "an episode begins with a deal"


@jax.jit
def _step(game: Game, state: State, action: Any, deal: int, step: int) -> tuple[State, Array]:
    return game.step(state, action, jax.random.fold_in(jax.random.key(deal), step))
