"""A Junqi state as a `Position`. A placement is named `F@b1`, and a move `c3-c4`."""

import dataclasses
import functools
import re
from typing import Any

import jax
import numpy as np

from rnad_core.errors import RnadError
from rnad_core.families.junqi import actions, notation, rules
from rnad_core.families.junqi.boards import FLAG, MINE
from rnad_core.families.junqi.observation import Planes, observe, split
from rnad_core.families.junqi.rules import NOBODY, Rules, State
from rnad_core.families.junqi.scene import scene
from rnad_core.games.text.position import Move
from rnad_core.games.text.scene import Scene
from rnad_core.types import View

_step = jax.jit(actions.step, static_argnums=0)
_legal = jax.jit(actions.legal, static_argnums=0)
_settle = jax.jit(rules.settle, static_argnums=0)
_observe = jax.jit(observe, static_argnums=0)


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
        board, whole = self.rules.board, dataclasses.replace(self.rules, moves="whole")
        legal = np.flatnonzero(_legal(whole, self.state))
        own = actions.ends(board)[legal]
        ends = rules.square_in_frame(board, own, int(self.state.mover)).tolist()
        decisions = legal[:, None] if self.rules == whole else own[:, int(self.is_setting_up) :]

        def name(origin: int, target: int) -> str:
            start = f"{self._next_letter}@" if origin == target else f"{board.names[origin]}-"
            return start + board.names[target]

        listed = sorted(zip(ends, decisions.tolist(), strict=True))
        return [Move(name(*squares), tuple(made)) for squares, made in listed]

    def after(self, action: int) -> "JunqiPosition":
        earlier = sum(self._legal[:action].tolist())
        path = None if self.path is None else (*self.path, earlier)
        state = _step(self.rules, self.state, np.int32(action))
        return JunqiPosition(self.rules, jax.tree.map(np.asarray, state), path)

    def view(self) -> View:
        return View(_observe(self.rules, self.state, self.state.mover)[None], self._legal[None])

    def branches(self) -> tuple[int, ...] | None:
        return self.path

    def show(self, player: int) -> str:
        return notation.diagram(self.rules.board, self._seen(player), player)

    def scene(self, player: int | None) -> Scene:
        players = (0, 1) if player is None else (player,)
        return scene(self.rules.board, {x: self._seen(x) for x in players})

    def observation(self, player: int) -> Any:
        return np.asarray(_observe(self.rules, self.state, np.int32(player)))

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

    def _seen(self, player: int) -> Planes[Any]:
        return split(self.rules, self.observation(player))

    @property
    def _next_letter(self) -> str:
        return self.rules.board.army[self.state.placed // 2]

    @property
    def _legal(self) -> Any:
        return np.asarray(_legal(self.rules, self.state))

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
