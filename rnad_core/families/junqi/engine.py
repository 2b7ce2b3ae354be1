"""One of our agents as an engine of the competition's protocol."""

import dataclasses
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from rnad_core.agents.programs.protocol import Players
from rnad_core.errors import RnadError
from rnad_core.families.armies import rules
from rnad_core.families.armies.facts import FLAG, Outcome
from rnad_core.families.armies.seat import ArmySeat
from rnad_core.families.junqi import protocol
from rnad_core.families.junqi.boards import MARSHAL
from rnad_core.families.junqi.protocol import BOARD, NO_FLAG, NO_MOVE, RESULTS

_SQUARE = "[A-L][0-4]"
_OUTCOME = f"([0-3]) ({_SQUARE}|{NO_FLAG})"
_RESERVE = 60.0
"""The seconds on its clock below which it does not search. A first search has to compile."""
_MARSHAL, _ANY_RANK = BOARD.kinds.index(MARSHAL), len(BOARD.kinds) - 1


def engine(
    lines: Iterable[str], players: Callable[[str], Players], rng: random.Random
) -> Iterator[str]:
    """The referee's limit on quiet moves holds. If it is not the game's, reaching it loses."""
    own: Any = players("").start
    seat: Seat | None = None
    for line in (" ".join(x.upper().split()) for x in lines):
        if line.startswith("END"):
            return
        if line.startswith("INFO"):
            yield "NAME rnad-pipeline"
        elif found := re.fullmatch(r"START ([01]) (\d{1,9}) (\d{1,4})", line):
            (number, seconds, limit), game = map(int, found.groups()), own.game
            deadline = time.monotonic() + seconds
            if limit != min(game.quiet_limit, 99):
                limits = {"rules": "competition", "quiet_limit": max(1, limit), "max_moves": None}
                game = dataclasses.replace(game, **limits)
            seat = Seat(players(game.info.name), number, rng)
            seat.clock = deadline - time.monotonic()
            yield f"ARRAY {seat.array}"
        elif seat and (found := re.fullmatch(f"GO ({_SQUARE * 2}|{NO_MOVE}) {_OUTCOME}", line)):
            if found[1] != NO_MOVE:
                seat.follow(*found.groups())
            yield f"BESTMOVE {seat.choose()}"
        elif seat and seat.chosen and (found := re.fullmatch(f"RESULT {_OUTCOME}", line)):
            seat.follow(seat.chosen, *found.groups())
        else:
            remedy = "send INFO, START, and then GO and RESULT in turn, as in docs/programs.md"
            raise RnadError(f"{line[:60]!r} has no place here", remedy)


class Seat(ArmySeat):
    def __init__(self, players: Players, seat: int, rng: random.Random) -> None:
        super().__init__(players, seat, rng)
        self._names = protocol.square_names(seat)
        self._slowest, self.clock, self.chosen = 0.0, 0.0, ""
        kinds = self.position.state.pieces.kind[protocol.array_squares(seat)]
        self.array = "".join(protocol.LETTERS[BOARD.kinds[kind]] for kind in kinds)

    def choose(self) -> str:
        if self.position.mover != self.seat:
            raise RnadError("GO came when this engine has no move to make; check the referee")
        started, has_time = time.monotonic(), self.clock > _RESERVE + 2 * self._slowest
        ends = self.move(searches=has_time).name.split("-")
        spent = time.monotonic() - started
        self.clock, self._slowest = self.clock - spent, max(self._slowest, spent)
        self.chosen = "".join(self._names[BOARD.names.index(x)] for x in ends)
        return self.chosen

    def follow(self, move: str, result: str, flag: str) -> None:
        """Plays either side's move, as the referee reports it."""
        state, outcome = self.position.state, RESULTS[int(result)]
        origin, target = self._names.index(move[:2]), self._names.index(move[2:])
        is_enemy = state.pieces.owner == 1 - self.seat
        kinds = np.where(is_enemy, np.int8(_ANY_RANK), state.pieces.kind)
        if flag != NO_FLAG:
            kinds[self._names.index(flag)] = FLAG
        fitting = self._fitting(origin, target, outcome, flag != NO_FLAG)
        if not fitting:
            raise RnadError(f"{move} cannot have the result {result} {flag}; check the referee")
        kinds[origin if is_enemy[origin] else target] = fitting[0]
        self.play(origin, target, kinds)
        self.chosen = ""

    def _fitting(self, origin: int, target: int, outcome: Outcome, is_shown: bool) -> list[int]:
        """The kinds that the enemy's piece in this move may be given, the flag last."""
        (owner, kind, *_), mover = self.position.state.pieces, self.position.mover
        if owner[origin] != mover or owner[target] == mover:
            return []
        if (outcome == Outcome.QUIET) != (owner[target] == rules.NOBODY):
            return []
        if outcome == Outcome.QUIET:
            return [_ANY_RANK]
        fights, is_own = self.position.game.facts.fights, mover == self.seat
        fits = (fights[kind[origin]] if is_own else fights[:, kind[target]]) == outcome
        if outcome != (Outcome.LOST if is_own else Outcome.WON):
            shows_flag = is_shown and not self.position.state.flag_shown[1 - self.seat]
            fits &= (np.arange(len(fits)) == _MARSHAL) == shows_flag
        return np.flatnonzero(fits)[::-1].tolist()
