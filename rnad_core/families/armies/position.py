"""An army game's state as a `Position`. A placement is named `F@b1`, and a move `c3-c4`."""

import dataclasses
import functools
import re
from typing import Any, ClassVar, Self

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.armies import notation, rules
from rnad_core.families.armies.observation import Planes, split
from rnad_core.families.armies.scene import Drawing
from rnad_core.games.text.jax_position import JaxPosition
from rnad_core.games.text.position import Move
from rnad_core.games.text.scene import Scene

_step = jax.jit(lambda game, state, action: game.step(state, action, None)[0])
_legal = jax.jit(lambda game, state: game.view(state).legal)
_settle = jax.jit(lambda game, state: game.settle(state))


@dataclasses.dataclass(frozen=True, eq=False)
class ArmyPosition(JaxPosition):
    """Its text lists the pieces. One that was read from such a text has no `path`."""

    path: Any = ()
    drawing: ClassVar[type[Drawing]] = Drawing

    @classmethod
    def read(cls, game: Any, text: str | None) -> Self:
        start = cls(game, jax.device_get(game.start(None)))
        if text is None:
            return start
        armies, mover, deploying = notation.read(game.facts, text)
        if deploying:
            return start._deployed(armies)
        state = _settle(game, notation.arrange(game.facts, start.state, armies, mover))
        return cls(game, jax.device_get(state), path=None)

    @property
    def text(self) -> str:
        return notation.write(self.game.facts, self.state)

    @functools.cached_property
    def mover(self) -> int | None:
        return None if self.state.ended else int(self.state.mover)

    @property
    def returns(self) -> list[float] | None:
        return (rules.returns(self.state) + 0.0).tolist() if self.state.ended else None

    @property
    def is_setting_up(self) -> bool:
        return bool(self.state.placed < self.game.facts.placements)

    @functools.cached_property
    def moves(self) -> list[Move]:
        facts, legal = self.game.facts, np.flatnonzero(self._legal)
        ends = rules.square_in_frame(facts, facts.ends[legal], int(self.state.mover)).tolist()

        def move(origin: int, target: int, action: int) -> Move:
            if origin != target:
                return Move(f"{facts.names[origin]}-{facts.names[target]}", (action,))
            places = self._next_letter, facts.names[target]
            return Move("@".join(places), (action,), places=places)

        listed = sorted(zip(ends, legal.tolist(), strict=True))
        return [move(origin, target, action) for (origin, target), action in listed]

    def after(self, action: int) -> Self:
        earlier = sum(self._legal[:action].tolist())
        path = None if self.path is None else (*self.path, earlier)
        state = _step(self.game, self.state, np.int32(action))
        return type(self)(self.game, jax.tree.map(np.asarray, state), path=path)

    def show(self, player: int) -> str:
        return self.drawing(self.game.facts, self._seen(player), player).diagram()

    def scene(self, player: int | None) -> Scene:
        views = {x: self._seen(x) for x in ((0, 1) if player is None else (player,))}
        return self.drawing(self.game.facts, views[player or 0], player or 0).scene(views)

    def why_illegal(self, typed: str) -> str | None:
        """Speaks only of what the mover can see."""
        if self.is_setting_up:
            return f"the next piece to place is {self._next_letter}, on a free square that suits it"
        if not (named := re.fullmatch(r"(\w+)-(\w+)", "".join(typed.lower().split()))):
            return "a move is written like a2-a3"
        try:
            origin, target = map(self.game.facts.square_named, named.groups())
        except RnadError as error:
            return str(error)
        if self.state.pieces.owner[origin] != self.state.mover:
            return f"{notation.SIDES[self.state.mover]} has no piece on {named[1]}"
        return next(reason for reason, holds in self._obstacles(origin, target).items() if holds)

    def _obstacles(self, origin: int, target: int) -> dict[str, Any]:
        """To a move by one of the mover's pieces. The first that holds is the one to tell."""
        facts, (owner, kind, *_), mover = self.game.facts, self.state.pieces, self.state.mover
        name, start, end = facts.pieces[kind[origin]].name, facts.names[origin], facts.names[target]
        ends = rules.square_in_frame(facts, np.array([origin, target]), mover)
        forbidden = self.game.forbidden(rules.notes_of(self.state, mover))
        return {
            f"the {name} never moves": not facts.is_mobile[kind[origin]],
            f"a friend stands on {end}": owner[target] == mover,
            "a rule of this game forbids it now": np.any(forbidden & (facts.moves == ends).all(-1)),
            f"the {name} has no open route from {start} to {end}": True,
        }

    def _seen(self, player: int) -> Planes[Any]:
        return split(self.game.facts, self.observation(player))

    @property
    def _next_letter(self) -> str:
        return self.game.facts.kinds[self.game.facts.order[self.state.placed // 2]]

    @property
    def _legal(self) -> Any:
        return np.asarray(_legal(self.game, self.state))

    def _deployed(self, armies: list[notation.Army]) -> Self:
        """Places the armies' pieces in the order of play, under the rules of deployment."""
        position, names = self, self.game.facts.names
        waiting = [[f"{letter}@{names[at]}" for at, letter in army.items()] for army in armies]
        while any(waiting):
            own = waiting[position.state.mover]
            move = next((move for move in position.moves if move.name in own), None)
            if move is None:
                raise RnadError(
                    f"{(own or max(waiting))[0]} cannot be deployed: the players place in turn, "
                    f"and {notation.SIDES[position.state.mover]} must next place "
                    f"{position._next_letter} on a square that suits it"
                )
            own.remove(move.name)
            position = position.after(*move.actions)
        return position
