"""A PettingZoo game as a `Position`. Its text is the moves so far."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from rnad_core.games.pettingzoo.environment import Environment
from rnad_core.games.text.position import Dealt, Move
from rnad_core.types import View


class _Sight(NamedTuple):
    """All that is read from an environment, which will have moved on by the time it is asked."""

    mover: int | None
    earned: Float[np.ndarray, " 2"]
    observations: Float[np.ndarray, "2 O"]
    legal: Bool[np.ndarray, " A"]
    moves: list[Move]
    texts: list[str] | None


@dataclasses.dataclass(frozen=True, eq=False)
class PettingZooPosition(Dealt):
    """An environment cannot be copied. The first move from here takes this position's own along,
    and any other plays the game again from its seed."""

    game: Any
    seed: int = 0
    actions: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    sight: _Sight | None = None
    """None before the deal."""
    unmoved: list[Environment] = dataclasses.field(default_factory=list)

    @property
    def is_dealt(self) -> bool:
        return self.sight is not None

    @property
    def text(self) -> str:
        return " ".join(self.names)

    @property
    def mover(self) -> int | None:
        is_going = self.sight and len(self.actions) < self.game.info.longest
        return self.sight.mover if self.sight and is_going else None

    @property
    def earned(self) -> Any:
        return self.sight.earned if self.sight else 0.0

    @property
    def returns(self) -> list[float] | None:
        return self.earned.tolist() if self.sight and self.mover is None else None

    @functools.cached_property
    def moves(self) -> list[Move]:
        return self.sight.moves * (self.mover is not None) if self.sight else self.listed_deals()

    def after(self, action: int) -> "PettingZooPosition":
        if not self.sight:
            return self.dealt(action, self.deal_move(action).name)
        name = next(move.name for move in self.moves if move.actions == (action,))
        with self.game.running():
            environment = self._take_environment()
            environment.step(action)
            past = self.seed, (*self.actions, action), (*self.names, name)
            return PettingZooPosition(self.game, *past, _sight_of(environment), [environment])

    def dealt(self, seed: int, *names: str) -> "PettingZooPosition":
        with self.game.running():
            environment = PettingZooPosition(self.game, seed)._take_environment()
            sight = _sight_of(environment)
        return PettingZooPosition(self.game, seed, (), names, sight, [environment])

    def view(self) -> View:
        sight: Any = self.sight
        return View(sight.observations[[sight.mover]], sight.legal[None])

    def observation(self, player: int) -> Any:
        return self.sight and self.sight.observations[player]

    def show(self, player: int) -> str:
        """Never what `render` gives, since that may show what the player must not know."""
        if self.sight and self.sight.texts:
            return self.sight.texts[player]
        seen = self.observation(player)[..., :-2]
        planes = np.moveaxis(seen, -1, 0) if seen.ndim == 3 else seen
        return np.array2string(planes, 60, formatter={"float_kind": "{:g}".format})

    def _take_environment(self) -> Environment:
        try:
            return self.unmoved.pop()
        except IndexError:
            environment = self.game.environment()
        environment.reset(self.seed)
        for action in self.actions:
            environment.step(action)
        return environment


def _sight_of(environment: Environment) -> _Sight:
    observations = np.zeros((2, *environment.shape), np.float32)
    legal, own = np.zeros(environment.actions, bool), environment.aec.unwrapped
    for seat in range(2):
        if seat == environment.mover:
            environment.show_mover(observations[seat], legal)
        else:
            environment.show(seat, observations[seat])
    name_of, text_of = getattr(own, "action_to_string", str), getattr(own, "observation_string", 0)
    moves = [Move(str(name_of(x)), (x,)) for x in np.flatnonzero(legal).tolist()]
    texts = [str(text_of(agent)) for agent in environment.agents] if callable(text_of) else None
    return _Sight(environment.mover, environment.returns, observations, legal, moves, texts)
