"""The protocol of the UCC programming contest of 2012: its words, and the referee's end.

Both players use one frame. `x` is the column and `y` the row, from zero, and Red's back row is the
top one.
"""

import collections
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rnad_core.agents.programs.process import ResignationError
from rnad_core.agents.programs.protocol import Played, Referee
from rnad_core.families.armies.facts import SIDES, Outcome
from rnad_core.families.armies.rules import NOBODY
from rnad_core.games.text.position import Move

SIZE = 10
LETTERS = dict(zip("X98765432SBF", "123456789sBF", strict=True))
OUTCOMES = {
    Outcome.QUIET: "OK",
    Outcome.WON: "KILLS",
    Outcome.LOST: "DIES",
    Outcome.BOTH_DIED: "BOTHDIE",
}
HOMES = range(40), range(60, 100)
MOVE = r"(\d) (\d) (UP|DOWN|LEFT|RIGHT)(?: (\d))?"
_STEPS = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}


def read_move(text: str) -> tuple[int, int] | None:
    """Its origin and target, if it is a move within the board."""
    if not (found := re.fullmatch(MOVE, text)):
        return None
    start = np.array([int(found[1]), int(found[2])])
    end = start + np.multiply(_STEPS[found[3]], int(found[4] or 1))
    origin, target = (int(x + SIZE * y) for x, y in (start, end))
    return (origin, target) if 0 <= end.min() <= end.max() < SIZE else None


def write_move(origin: int, target: int) -> str:
    (y, x), end = divmod(origin, SIZE), divmod(target, SIZE)
    change = np.array([end[1] - x, end[0] - y])
    direction = next(name for name, step in _STEPS.items() if step == (*np.sign(change),))
    return f"{x} {y} {direction} {abs(change).max()}".removesuffix(" 1")


def board_rows(position: Any, seat: int) -> list[str]:
    facts, (owner, kind, *_) = position.game.facts, position.state.pieces
    letters = np.array([LETTERS[x] for x in facts.kinds])[kind]
    marks = np.select([owner == seat, owner != NOBODY, facts.is_lake], [letters, "#", "+"], ".")
    return ["".join(row) for row in marks.reshape(SIZE, SIZE)]


class UccReferee(Referee):
    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self._army: dict[str, str] = {}
        self._told = 2 * len(HOMES[0])

    def ask(self, position: Any, played: Sequence[Played]) -> Move:
        if position.is_setting_up:
            return self._placement(position)
        new, self._told = played[self._told :], len(played)
        for line in [_report(x.after) for x in new] or ["START"]:
            self.process.tell(line)
        for line in board_rows(position, self.seat):
            self.process.tell(line)
        heard = self.process.hear(re.compile(r"-?\d+\s+-?\d+\s|SURRENDER|NO_MOVE", re.I).match)
        if (answer := " ".join(heard.upper().split())) == "SURRENDER":
            raise ResignationError("it sent SURRENDER")
        name = "-".join(position.game.facts.names[x] for x in read_move(answer) or ())
        for move in position.moves:
            if move.name == name:
                return move
        raise self.process.forfeit("its move is not legal")

    def end(self, played: Sequence[Played], earned: float | None) -> None:
        self.process.tell("QUIT")

    def _placement(self, position: Any) -> Move:
        if not self._army:
            self._army = self._set_up(position.game.facts)
        return next(
            x for x in position.moves if LETTERS[x.places[0]].upper() == self._army[x.places[1]]
        )

    def _set_up(self, facts: Any) -> dict[str, str]:
        """By the square's name, the letter of the piece there, as a capital."""
        self.process.tell(f"{SIDES[self.seat].upper()} rnad {SIZE} {SIZE}")
        is_row = re.compile(r"[\dSBF.]+", re.I).fullmatch
        rows = [self.process.hear(is_row).upper() for _ in HOMES[0][::SIZE]]
        army = collections.Counter(LETTERS[facts.kinds[kind]].upper() for kind in facts.order)
        if collections.Counter("".join(rows)) != army or {*map(len, rows)} != {SIZE}:
            raise self.process.forfeit("its set-up is not the army's 40 pieces in four rows")
        return {facts.names[at]: x for at, x in zip(HOMES[self.seat], "".join(rows), strict=True)}


def _report(after: Any) -> str:
    origin, target, outcome = after.state.history[0].tolist()
    shown = [LETTERS[after.game.facts.kinds[x]] for x in after.state.shown[0] if x != NOBODY]
    return " ".join([write_move(origin, target), OUTCOMES[outcome], *shown])
