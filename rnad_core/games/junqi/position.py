"""A Junqi state as a `Position`. A placement is named `F@b1`, and a move `c3-c4`."""

import dataclasses
import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.games.junqi import notation, observation, rules
from rnad_core.games.junqi.boards import FLAG, MINE
from rnad_core.games.junqi.rules import NOBODY, Rules, State
from rnad_core.games.text.position import Move
from rnad_core.types import View

_step = jax.jit(rules.step, static_argnums=0)
_settle = jax.jit(rules.settle, static_argnums=0)
_observe = jax.jit(observation.observe, static_argnums=0)


@dataclasses.dataclass(frozen=True, eq=False)
class JunqiPosition:
    rules: Rules
    state: State
    """In NumPy."""
    path: tuple[int, ...] | None = ()

    @classmethod
    def read(cls, played: Rules, text: str | None) -> "JunqiPosition":
        start = cls(played, jax.device_get(rules.start(played)))
        if text is None:
            return start
        armies, mover, deploying = notation.read(played.board, text)
        if deploying:
            return start._deployed(armies)
        state = _settle(played, notation.arrange(played, start.state, armies, mover))
        return cls(played, jax.device_get(state), path=None)

    @property
    def text(self) -> str:
        return notation.write(self.rules, self.state)

    @property
    def mover(self) -> int | None:
        return None if self.state.ended else int(self.state.mover)

    @property
    def returns(self) -> list[float] | None:
        return (
            [paid + 0.0 for paid in rules.returns(self.state).tolist()]
            if self.state.ended
            else None
        )

    @property
    def is_setting_up(self) -> bool:
        return bool(self.state.placed < self.rules.placements)

    @functools.cached_property
    def moves(self) -> list[Move]:
        names, own = self.rules.board.names, self._own_frame
        if self.is_setting_up:
            free = np.flatnonzero(self.state.legal).tolist()
            return [Move(f"{self._next_letter}@{names[at]}", (own(at),)) for at in free]
        pairs = np.argwhere(np.asarray(_whole_moves(self.rules, self.state))).tolist()
        return [Move(f"{names[a]}-{names[b]}", (own(a), own(b))) for a, b in pairs]

    def after(self, action: int) -> "JunqiPosition":
        earlier = sum(self._legal[:action].tolist())
        path = None if self.path is None else (*self.path, earlier)
        state = _step(self.rules, self.state, np.int32(self._own_frame(action)))
        return JunqiPosition(self.rules, jax.tree.map(np.asarray, state), path)

    def view(self) -> View:
        return View(_observe(self.rules, self.state, self.state.mover)[None], self._legal[None])

    def branches(self) -> tuple[int, ...] | None:
        return self.path

    def show(self, player: int) -> str:
        seen = observation.split(self.rules, _observe(self.rules, self.state, np.int32(player)))
        return notation.diagram(self.rules.board, jax.device_get(seen), player)

    def why_illegal(self, typed: str) -> str | None:
        """Speaks only of what the mover can see."""
        board, (owner, kind, *_) = self.rules.board, self.state.pieces
        if self.is_setting_up:
            return f"the next piece to place is {self._next_letter}, on a free square that suits it"
        if not (named := re.fullmatch(r"(\w+)-(\w+)", "".join(typed.lower().split()))):
            return "a move is written like a2-a3"
        try:
            origin, target = (notation.square_named(board, name) for name in named.groups())
        except RnadError as error:
            return str(error)
        reasons = {
            f"{notation.SIDES[self.state.mover]} has no piece on {named[1]}": (
                owner[origin] != self.state.mover
            ),
            "flags and mines never move": board.kinds[kind[origin]] in FLAG + MINE,
            "a piece in a headquarters never moves": board.is_headquarters[origin],
            f"a friend stands on {named[2]}": owner[target] == self.state.mover,
            "a piece in a camp is safe": owner[target] != NOBODY and board.is_camp[target],
            f"no open road or railway leads from {named[1]} to {named[2]}": True,
        }
        return next(reason for reason, holds in reasons.items() if holds)

    @property
    def _next_letter(self) -> str:
        return self.rules.board.army[self.state.placed // 2]

    @property
    def _legal(self) -> Any:
        return self.state.legal[self._own_frame(np.arange(self.rules.board.squares))]

    def _own_frame(self, square: Any) -> Any:
        return rules.square_in_frame(self.rules.board, square, int(self.state.mover))

    def _deployed(self, armies: list[notation.Army]) -> "JunqiPosition":
        """Places the armies' pieces in the order of play, under the rules of deployment."""
        position, names = self, self.rules.board.names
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


@functools.partial(jax.jit, static_argnums=0)
def _whole_moves(played: Rules, state: State) -> jax.Array:
    """By origin and target."""
    reach = functools.partial(rules.destinations, played.board, state.pieces)
    return jax.vmap(reach)(jnp.arange(played.board.squares)) & state.legal[:, None]
