"""One game between a person and an agent, and what the person's page may be told of it.

A change builds the new line of play first, so a refusal leaves the game as it was.
"""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from typing import Any

from pipeline.board.replay import Shares, Step, events_in, likeliest
from pipeline.board.score import Score
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.errors import RnadError
from rnad_core.games.text.narration import scene_of
from rnad_core.games.text.position import Position, find_move
from rnad_core.games.text.scene import Scene
from rnad_core.settings import plain

_PHASES = {
    "arranging": "start the game first",
    "playing": "it is your turn; move",
    "waiting": "it is the opponent's turn; wait for its move",
    "over": "the game is over; start another",
}
"""Each with what it says to a change that belongs to another."""


class Table:
    def __init__(
        self, start: Position, bot: Bot, seat: int, seed: int, score: Score | None = None
    ) -> None:
        self.seat, self._seed, self._game = seat, seed, bot.game.info
        self._score = score or Score(self._game)
        self.resigned: int | None = None
        """The seat of the person who resigned, or of the program that forfeited."""
        self._result = self._reason = ""
        self.turn = -1
        """Counts the changes. A count of all moves would tell of unseen ones."""
        self.line = [Step.facing(start, bot, seat, self._rng("game"))]
        self._marks: dict[str, str] = {}
        self._events: list[dict[str, Any]] = []
        self._earlier: tuple[str, ...] = ()
        """The cells of the person's move, once the agent has answered it."""
        self.phase = "arranging"
        if start.is_setting_up:
            self._go_on(self._suggested(-1), "arranging")
        else:
            self._hand_over(self.line)

    def shown(self) -> dict[str, Any]:
        """All that the page gets while the game is in play."""
        scene, phase = self._scene(), self.phase
        moves = self._position.candidates if phase == "playing" else ()
        return {
            "turn": self.turn,
            "seat": self.seat,
            "phase": phase,
            "scene": plain(scene),
            "moves": [move.name for move in moves],
            "home": self._home() if phase == "arranging" else [],
            "marks": self._marks,
            "earlier": self._earlier,
            "events": self._events,
            "result": self._result,
            "reason": self._reason or scene.ending,
            "score": str(self._score) if self._score.returns else "",
            "conceded": self._score.conceded(),
        }

    def move(self, name: str) -> None:
        """The agent's answer is a change of its own, so that the page can show this one first."""
        self._require("playing")
        try:
            move = find_move(self._position, name)
        except RnadError as error:
            ruled = (x.refusal for x in self._scene().cells if x.key == name and x.refusal)
            raise RnadError(next(ruled, self._position.why_illegal(name) or error)) from None
        self._earlier = ()
        self._hand_over([*self.line, self.line[-1].after(move)])

    def answer(self) -> None:
        self._require("waiting")
        earlier = self._scene().last
        self._go_on(self._extended(self.line, (None, 1 - self.seat)), "playing")
        self._earlier = earlier

    def swap(self, first: str, second: str) -> None:
        """Moves the person's piece from the first cell to the second, and any piece there back."""
        self._require("arranging")
        other, line = {first: second, second: first}, self.line[:1]
        for move in (step.move for step in self.line if step.move):
            here, (piece, cell) = line[-1].position, move.places or ("", "")
            if here.mover == self.seat and move.places and cell in other:
                moved = [x for x in here.moves if x.places == (piece, other[cell])]
                if not moved:
                    raise RnadError(here.why_illegal(f"{piece}@{other[cell]}"))
                move = moved[0]
            line.append(line[-1].after(move))
        if [step.move for step in line] == [step.move for step in self.line]:
            raise RnadError("a swap moves a piece of your own to another square; choose those")
        self._go_on(line, "arranging")

    def suggest(self) -> None:
        self._require("arranging")
        self._go_on(self._suggested(self.turn), "arranging")

    def begin(self) -> None:
        self._require("arranging")
        self._hand_over(self.line)

    def resign(self) -> None:
        self._require("arranging", "playing", "waiting")
        self.resigned, self._reason = self.seat, "You resigned."
        self._go_on(self.line, "over")

    def hint(self) -> Shares:
        self._require("playing")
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
        """Until the person has set up, it does not tell which squares the agent left empty.
        Once somebody has given up, the board's pieces are turned over."""
        scene = scene_of(self._position, self.seat)
        unseen = _hidden(scene) if self.phase == "arranging" else ()
        pieces = [None if x.key in unseen else x.piece for x in scene.cells]
        if self.resigned is not None:
            whole = [x.piece for x in scene_of(self._position, None).cells]
            pieces = whole if len(whole) == len(pieces) else pieces
        cells = (dataclasses.replace(x, piece=y) for x, y in zip(scene.cells, pieces, strict=True))
        return dataclasses.replace(scene, cells=tuple(cells))

    def _home(self) -> list[str]:
        """The cells on which the person may set up some piece."""
        turns = (step.position for step in self.line if step.position.mover == self.seat)
        return sorted({move.places[1] for here in turns for move in here.moves if move.places})

    def _require(self, *phases: str) -> None:
        if self.phase not in phases:
            raise RnadError(_PHASES[self.phase])

    def _hand_over(self, line: list[Step]) -> None:
        """Chance moves at once. In a game with no board, even whose turn it is may be a secret."""
        position = (line := self._extended(line, (None,)))[-1].position
        is_secret = not self._game.hides_nothing and scene_of(position, self.seat).text
        self._go_on(line, "waiting" if is_secret or position.mover != self.seat else "playing")

    def _go_on(self, line: list[Step], phase: str) -> None:
        """A mark follows its piece, as far as the person can see it move."""
        self._events += events_in(self._game, line[len(self.line) - 1 :], self.seat)
        for step in line[len(self.line) :] if self._marks else ():
            scene = scene_of(step.position, self.seat)
            marks, hidden = self._marks, _hidden(scene)
            if len(scene.last) == 2 and scene.last[0] in marks:
                marks = marks | {scene.last[1]: marks[scene.last[0]]}
            self._marks = {cell: guess for cell, guess in marks.items() if cell in hidden}
        self.line, self.turn, self.phase = line, self.turn + 1, phase
        if (returns := self._position.returns) is not None:
            self._end(returns[self.seat])
        elif self.resigned is not None:
            self._end(self._score.conceded(by_person=self.resigned == self.seat))

    def _end(self, earned: float) -> None:
        self.phase, self._result = "over", self._score.add(earned)
        self.line[-1].close()

    @contextlib.contextmanager
    def _noting_forfeit(self) -> Iterator[None]:
        try:
            yield
        except ForfeitError as forfeit:
            self.resigned, self._reason = forfeit.seat, f"{forfeit}."

    def _extended(self, line: list[Step], movers: tuple[int | None, ...]) -> list[Step]:
        """By the moves of the agent or of chance, for as long as one of these is to move."""
        line = [*line]
        with self._noting_forfeit():
            while (here := line[-1].position).returns is None and here.mover in movers:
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
