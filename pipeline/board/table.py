"""One game between a person and an agent, and what the person's page may be told of it.

A change builds the new line of play first, so a refusal leaves the game as it was.
"""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from typing import Any

from pipeline.board.replay import Shares, Step, likeliest
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.errors import RnadError
from rnad_core.games.text.position import Position, find_move
from rnad_core.games.text.scene import Scene, scene_of
from rnad_core.settings import plain


class Table:
    def __init__(self, start: Position, bot: Bot, seat: int, seed: int) -> None:
        self.seat, self._seed = seat, seed
        self.resigned: int | None = None
        """The seat of the person who resigned, or of the program that forfeited."""
        self._result: str | None = None
        self.turn = 0
        """Counts the person's changes. A count of all moves would tell of unseen ones."""
        self.line = [Step.facing(start, bot, seat, self._rng("game"))]
        self._marks: dict[str, str] = {}
        self._is_arranging = start.is_setting_up
        self.line = self._suggested(-1) if self._is_arranging else self._answered(self.line)
        self._release()

    @property
    def is_over(self) -> bool:
        return self.resigned is not None or self._position.returns is not None

    def shown(self) -> dict[str, Any]:
        """All that the page gets while the game is in play."""
        position, even = self._position, self.line[0].bot.game.info.even_payoff
        phase = "over" if self.is_over else "arranging" if self._is_arranging else "playing"
        result = self._result
        if position.returns is not None and not result:
            earned = position.returns[self.seat]
            outcome = "won" if earned > even else "lost" if earned < even else "drew"
            verb = outcome if len(position.returns) > 1 else "earned"
            result = f"You {verb} ({earned + 0.0:+g})."
        return {
            "turn": self.turn,
            "seat": self.seat,
            "phase": phase,
            "scene": plain(self._scene()),
            "moves": [move.name for move in position.candidates] if phase == "playing" else [],
            "home": self._home() if phase == "arranging" else [],
            "marks": self._marks,
            "result": result,
        }

    def move(self, name: str) -> None:
        self._require(arranging=False)
        made = self.line[-1].after(find_move(self._position, name))
        self._go_on(self._answered([*self.line, made]))

    def swap(self, first: str, second: str) -> None:
        """Moves the person's piece from the first cell to the second, and any piece there back."""
        self._require(arranging=True)
        other, line = {first: second, second: first}, self.line[:1]
        for move in (step.move for step in self.line if step.move):
            here, (piece, cell) = line[-1].position, move.places or ("", "")
            if here.mover == self.seat and move.places and cell in other:
                moved = [x for x in here.moves if x.places == (piece, other[cell])]
                if not moved:
                    raise RnadError(f"{piece} may not stand on {other[cell]}; choose other squares")
                move = moved[0]
            line.append(line[-1].after(move))
        if [step.move for step in line] == [step.move for step in self.line]:
            raise RnadError("a swap moves a piece of your own to another square; choose those")
        self._go_on(line)

    def suggest(self) -> None:
        self._require(arranging=True)
        self._go_on(self._suggested(self.turn))

    def begin(self) -> None:
        self._require(arranging=True)
        self._go_on(self._answered(self.line))
        self._is_arranging = False

    def resign(self) -> None:
        self._require(arranging=self._is_arranging)
        self.resigned, self._result = self.seat, "You resigned."
        self._go_on(self.line)

    def hint(self) -> Shares:
        self._require(arranging=False)
        seed = self._rng("hint", self.turn).getrandbits(31)
        return likeliest(self.line[-1].bot.policy(self._position, seed))

    def mark(self, cell: str, guess: str) -> None:
        """An empty guess takes the mark off."""
        scene = self._scene()
        if cell not in _hidden(scene) or guess not in ("", *(x.text for x in scene.guesses)):
            raise RnadError("a guess goes on a hidden piece, and is one of its kinds; choose those")
        self._marks = {key: x for key, x in (self._marks | {cell: guess}).items() if x}

    @property
    def _position(self) -> Position:
        return self.line[-1].position

    def _scene(self) -> Scene:
        """Until the person has set up, it does not tell which squares the agent left empty."""
        scene = scene_of(self._position, self.seat)
        unseen = _hidden(scene) if self._is_arranging else ()
        cells = (dataclasses.replace(x, piece=None) if x.key in unseen else x for x in scene.cells)
        return dataclasses.replace(scene, cells=tuple(cells))

    def _home(self) -> list[str]:
        """The cells on which the person may set up some piece."""
        turns = (step.position for step in self.line if step.position.mover == self.seat)
        return sorted({move.places[1] for here in turns for move in here.moves if move.places})

    def _require(self, *, arranging: bool) -> None:
        if self.is_over:
            raise RnadError("the game is over; start another")
        if arranging != self._is_arranging:
            raise RnadError("the set-up is over; move" if arranging else "start the game first")

    def _go_on(self, line: list[Step]) -> None:
        """A mark follows its piece, as far as the person can see it move."""
        for step in line[len(self.line) :] if self._marks else ():
            scene = scene_of(step.position, self.seat)
            marks, hidden = self._marks, _hidden(scene)
            if len(scene.last) == 2 and scene.last[0] in marks:
                marks = marks | {scene.last[1]: marks[scene.last[0]]}
            self._marks = {cell: guess for cell, guess in marks.items() if cell in hidden}
        self.line, self.turn = line, self.turn + 1
        self._release()

    def _release(self) -> None:
        if self.is_over:
            self.line[-1].close()

    @contextlib.contextmanager
    def _noting_forfeit(self) -> Iterator[None]:
        try:
            yield
        except ForfeitError as forfeit:
            self.resigned, self._result = forfeit.seat, f"{forfeit}."

    def _answered(self, line: list[Step]) -> list[Step]:
        """Extends the line by the moves of the agent and of chance, up to the person's turn."""
        line = [*line]
        with self._noting_forfeit():
            while (here := line[-1].position).returns is None and here.mover != self.seat:
                line.append(line[-1].after_bots_move(self._rng(len(line))))
        return line

    def _suggested(self, draw: int) -> list[Step]:
        """Each draw has chance of its own, so the person's layout says nothing of the agent's."""
        line = self.line[:1]
        with self._noting_forfeit():
            while (here := line[-1].position).is_setting_up:
                rng = self._rng(len(line), draw if here.mover == self.seat else "agent")
                line.append(line[-1].after(line[-1].bot.choose(here, rng)[0]))
        return line

    def _rng(self, *purpose: object) -> random.Random:
        return random.Random(repr((self._seed, *purpose)))


def _hidden(scene: Scene) -> set[str]:
    return {cell.key for cell in scene.cells if cell.piece and cell.piece.hidden}
