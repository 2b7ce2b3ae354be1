"""The board, for the terminal and the browser. It is drawn from observations alone."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rnad_core.families.armies.facts import FLAG, SIDES, Outcome
from rnad_core.families.armies.observation import Planes, shown_kinds
from rnad_core.families.armies.rules import NOBODY, square_in_frame
from rnad_core.games.text.scene import Cell, Line, Piece, Scene

_OUTCOMES = {
    Outcome.QUIET: ("", ""),
    Outcome.WON: (", and the attacker won", "taken"),
    Outcome.LOST: (", and the attacker lost", "held"),
    Outcome.BOTH_DIED: (", and both pieces died", "both"),
}
"""In a sentence, and as a badge."""


class _Made(NamedTuple):
    origin: str
    target: str
    sentence: str
    badge: str


@dataclasses.dataclass(frozen=True)
class Drawing:
    """From one player's side. A square `at` is in that player's frame."""

    facts: Any
    seen: Planes[Any]
    player: int

    def diagram(self) -> str:
        facts, names = self.facts, self._names
        files = "    " + "".join(f"  {name[0]}  " for name in names[: facts.columns])
        lines = [files]
        for row in reversed(range(facts.rows)):
            squares = range(row * facts.columns, (row + 1) * facts.columns)
            cells = "".join(f"{self._mark(at):^5}" for at in squares)
            lines += [f"{names[squares[0]][1:]:>3} {cells}", *self._below(row)]
        lines += [files, f"You are {SIDES[self.player]}. " + ", ".join(self._legend())]
        return "\n".join(line.rstrip() for line in lines + self._notes())

    def scene(self, face_up: Mapping[int, Planes[Any]]) -> Scene:
        """The pieces of the players in `face_up` are shown, from those players' observations."""
        facts, moves = self.facts, self._latest()
        pieces = {self._names[at]: self._enemy(at) for at in np.flatnonzero(self.seen.enemy)}
        for side, seen in face_up.items():
            for at, kind in np.argwhere(seen.own).tolist():
                pieces[facts.names[square_in_frame(facts, at, side)]] = self._piece(kind, side)
        badges = {move.target: move.badge for move in moves}
        cells = tuple(
            dataclasses.replace(
                self._cell(name, self._names.index(name)),
                piece=pieces.get(name),
                badge=badges.get(name, ""),
            )
            for name in facts.names
        )
        notes = (f"Seen from {SIDES[self.player].title()}'s side.", *self._notes())
        guesses = tuple(self._piece(kind, 1 - self.player) for kind in range(len(facts.kinds)))
        return Scene(cells, self._lines(), (), moves[-1][:2] if moves else (), notes, guesses)

    @property
    def _names(self) -> list[str]:
        return (
            [self.facts.names[at] for at in self.facts.flipped] if self.player else self.facts.names
        )

    def _latest(self) -> list[_Made]:
        """Each side's move, the earlier one first."""
        names, moves = self._names, list[_Made]()
        for plane, kinds in zip(
            self.seen.history.T, shown_kinds(self.facts, self.seen), strict=False
        ):
            if plane.any():
                origin, target = names[plane.argmin()], names[plane.argmax()]
                result, badge = _OUTCOMES[Outcome(round(plane.max() * len(Outcome)))]
                met = " against ".join(self.facts.pieces[x].name for x in kinds if x != NOBODY)
                sentence = f"Moved: {origin}-{target}{met and f', {met}'}{result}."
                moves.insert(0, _Made(origin, target, sentence, badge))
        return moves

    def _notes(self) -> list[str]:
        shares = zip(self.facts.pieces, self.seen.lost[0], strict=False)
        lost = " ".join("".join(piece.letter * round(piece.count * x) for piece, x in shares))
        tally = [f"{SIDES[1 - self.player].title()} has lost {lost}."] * bool(lost)
        return [move.sentence for move in self._latest()] + tally

    def _known(self, at: int) -> int | None:
        """The kind of the enemy's piece there, if it has been shown or has given itself away."""
        is_known = self.seen.shown_flag[at, 1] or self.seen.known[at, 1:].any()
        return int(self.seen.suspects[at].argmax()) if is_known else None

    def _mark(self, at: int) -> str:
        if self.seen.own[at].any():
            return self.facts.kinds[self.seen.own[at].argmax()]
        if self.seen.enemy[at, 0]:
            kind = self._known(at)
            return "?" if kind is None else "!" if kind == FLAG else f"<{self.facts.kinds[kind]}>"
        return "#" if self.facts.is_lake[at] else "."

    def _legend(self) -> list[str]:
        facts, key = self.facts, ["? enemy", "< > its known rank", "! its flag", "# lake"]
        return list(
            itertools.compress(key, [True, facts.shows_ranks, facts.shows_flag, facts.lakes])
        )

    def _below(self, row: int) -> list[str]:
        return []

    def _piece(self, kind: int, side: int) -> Piece:
        colour: Any = SIDES[side]
        return Piece(self.facts.kinds[kind], colour, "block", self.facts.pieces[kind].name)

    def _enemy(self, at: Any) -> Piece:
        if (kind := self._known(at)) is not None:
            return self._piece(kind, 1 - self.player)
        colour: Any = SIDES[1 - self.player]
        suspects = " ".join(itertools.compress(self.facts.kinds, self.seen.suspects[at]))
        return Piece("", colour, "block", f"one of {suspects}", hidden=True)

    def _cell(self, name: str, at: int) -> Cell:
        row, column = divmod(at, self.facts.columns)
        return Cell(
            name, column, self.facts.rows - row, "lake" if self.facts.is_lake[at] else "square"
        )

    def _lines(self) -> tuple[Line, ...]:
        return ()
