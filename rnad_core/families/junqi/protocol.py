"""Protocol 1.0 of the Chinese computer games competition: its words, and the referee's end.

Each engine sees itself at the bottom of rows `A` to `L`, so the two frames differ by half a turn.
"""

import collections
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rnad_core.agents.programs.protocol import Played, Referee
from rnad_core.families.armies.facts import FLAG, Outcome
from rnad_core.families.junqi.boards import BOARDS
from rnad_core.games.text.position import Move, Position

BOARD = BOARDS["standard"]
LETTERS = dict(zip("987654321MBF", "abcdefghijkl", strict=True))
RESULTS = (Outcome.LOST, Outcome.WON, Outcome.BOTH_DIED, Outcome.QUIET)
"""By the protocol's number."""
NO_MOVE, NO_FLAG = "0000", "00"
_SECONDS = 1_800


def square_names(seat: int) -> list[str]:
    """By square, in Red's frame."""
    names = [f"{row}{column}" for row in "LKJIHGFEDCBA" for column in range(BOARD.columns)]
    return names[::-1] if seat else names


def array_squares(seat: int) -> list[int]:
    """In the order in which `ARRAY` lists their pieces."""
    home = BOARD.flipped[BOARD.home_squares] if seat else BOARD.home_squares
    return sorted(home.tolist(), key=square_names(seat).__getitem__)


class JunqiReferee(Referee):
    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self._names, self._told = square_names(self.seat), BOARD.placements
        self._array: set[tuple[str, str]] = set()

    def ask(self, position: Any, played: Sequence[Played]) -> Move:
        if position.is_setting_up:
            return self._placement(position)
        *earlier, question = self._news(played) or [f"GO {NO_MOVE} 0 {NO_FLAG}"]
        for line in earlier:
            self.process.tell(line)
        answer = self._answer(question, "BESTMOVE").upper()
        ends = [BOARD.names[self._names.index(x)] for x in re.findall("[A-L][0-4]", answer)]
        for move in position.moves if len(answer) == len(NO_MOVE) else ():
            if move.name == "-".join(ends):
                return move
        raise self.process.forfeit("its move is not legal")

    def end(self, played: Sequence[Played], earned: float | None) -> None:
        """The move that ends a game is not reported. A draw counts as an abnormal end."""
        for line in self._news(played[:-1]):
            self.process.tell(line)
        self.process.tell(f"END {int(earned > 0) if earned else 2}")

    def _placement(self, position: Any) -> Move:
        if not self._array:
            self.process.clock = _SECONDS
            self.process.tell("INFO 1.0")
            # Engines read the limit as two digits.
            start = f"START {self.seat} {_SECONDS} {min(position.game.facts.quiet_limit, 99):02}"
            letters = self._answer(start, "ARRAY").lower()
            army = [LETTERS[BOARD.kinds[kind]] for kind in BOARD.order]
            if collections.Counter(letters) != collections.Counter(army):
                raise self.process.forfeit("its array is not the army's 25 pieces")
            squares = (BOARD.names[x] for x in array_squares(self.seat))
            self._array = set(zip(letters, squares, strict=True))
        for move in position.moves:
            if (LETTERS[move.places[0]], move.places[1]) in self._array:
                return move
        raise self.process.forfeit("its array has a piece where it may not stand")

    def _answer(self, question: str, word: str) -> str:
        line = self.process.ask(question, lambda line: line.upper().startswith(word))
        return "".join(line[len(word) :].split())

    def _news(self, played: Sequence[Played]) -> list[str]:
        new, self._told = played[self._told :], max(self._told, len(played))
        return [self._report(x.before, x.after) for x in new]

    def _report(self, before: Position, after: Any) -> str:
        state, enemy = after.state, 1 - self.seat
        origin, target, outcome = state.history[0].tolist()
        is_flag = (state.pieces.owner == enemy) & (state.pieces.kind == FLAG)
        flag = self._names[np.argmax(is_flag)] if state.flag_shown[enemy] else NO_FLAG
        move = f"GO {self._names[origin]}{self._names[target]}"
        return f"{move if before.mover == enemy else 'RESULT'} {RESULTS.index(outcome)} {flag}"
