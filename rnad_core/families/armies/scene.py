"""The board, for the terminal and the browser. It is drawn from observations alone."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from rnad_core.families.armies.facts import FLAG, SIDES
from rnad_core.families.armies.observation import Planes
from rnad_core.families.armies.rules import square_in_frame
from rnad_core.games.text.scene import Cell, Line, Piece, Scene


@dataclasses.dataclass(frozen=True)
class Drawing:
    """From one player's side. A square `at` is in that player's frame."""

    facts: Any
    face_up: Mapping[int, Planes[Any]]
    """The observations of the players whose pieces are shown, this player's among them."""
    player: int

    @property
    def seen(self) -> Planes[Any]:
        return self.face_up[self.player]

    def diagram(self) -> str:
        facts, names, pieces = self.facts, self._names, self.pieces()
        files = "    " + "".join(f"  {name[0]}  " for name in names[: facts.columns])
        lines = [files]
        for row in reversed(range(facts.rows)):
            squares = range(row * facts.columns, (row + 1) * facts.columns)
            cells = "".join(f"{self._mark(at, pieces.get(names[at])):^5}" for at in squares)
            lines += [f"{names[squares[0]][1:]:>3} {cells}", *self._below(row)]
        lines += [files, f"You are {SIDES[self.player]}. " + ", ".join(self._legend())]
        if moves := self._latest():
            lines.append(f"The latest moves: {', '.join(map('-'.join, moves))}.")
        return "\n".join(line.rstrip() for line in lines)

    def scene(self) -> Scene:
        pieces = self.pieces()
        cells = tuple(
            dataclasses.replace(self._cell(name, self._names.index(name)), piece=pieces.get(name))
            for name in self.facts.names
        )
        guesses = tuple(self.piece(kind, 1 - self.player) for kind in range(len(self.facts.kinds)))
        return Scene(cells, self._lines(), last=[(), *self._latest()][-1], guesses=guesses)

    def pieces(self) -> dict[str, Piece]:
        """By square."""
        facts = self.facts
        pieces = {self._names[at]: self._enemy(at) for at in np.flatnonzero(self.seen.enemy)}
        for side, seen in self.face_up.items():
            for at, kind in np.argwhere(seen.own).tolist():
                pieces[facts.names[square_in_frame(facts, at, side)]] = self.piece(kind, side)
        return pieces

    def piece(self, kind: int, side: int) -> Piece:
        colour: Any = SIDES[side]
        return Piece(self.facts.kinds[kind], colour, "block", self.facts.pieces[kind].name)

    @property
    def _names(self) -> list[str]:
        return (
            [self.facts.names[at] for at in self.facts.flipped] if self.player else self.facts.names
        )

    def _latest(self) -> list[tuple[str, ...]]:
        """Each side's move, the earlier one first."""
        planes = (x for x in self.seen.history.T[1::-1] if x.any())
        return [(self._names[x.argmin()], self._names[x.argmax()]) for x in planes]

    def _known(self, at: int) -> int | None:
        """The kind of the enemy's piece there, if it has been shown or has given itself away."""
        is_known = self.seen.shown_flag[at, 1] or self.seen.known[at, 1:].any()
        return int(self.seen.suspects[at].argmax()) if is_known else None

    def _mark(self, at: int, piece: Piece | None) -> str:
        if not piece:
            return "#" if self.facts.is_lake[at] else "."
        if piece.hidden or piece.colour == SIDES[self.player]:
            return piece.text or "?"
        return "!" if piece.text == self.facts.kinds[FLAG] else f"<{piece.text}>"

    def _legend(self) -> list[str]:
        facts, key = self.facts, ["? enemy", "< > its known rank", "! its flag", "# lake"]
        return list(
            itertools.compress(key, [True, facts.shows_ranks, facts.shows_flag, facts.lakes])
        )

    def _below(self, row: int) -> list[str]:
        return []

    def _enemy(self, at: Any) -> Piece:
        if (kind := self._known(at)) is not None:
            return self.piece(kind, 1 - self.player)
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
