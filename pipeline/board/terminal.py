"""A person against an agent, in the terminal."""

import dataclasses
import itertools
import random
import re

from pipeline.board.replay import Step, events_in
from pipeline.board.score import Score
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.errors import RnadError, suggest
from rnad_core.games.text.narration import scene_of, text_of
from rnad_core.games.text.position import Move, Position, find_move
from rnad_core.types import GameInfo

_HELP = (
    "Type a move by its name, or press Enter to take the agent's hint. "
    "'moves' lists the legal moves, 'rules' gives the rules, and 'quit' leaves."
)
_MOST_LISTED = 12


class _LeftError(Exception):
    """The person typed `quit`, or their input ended."""


def play_games(
    start: Position, bot: Bot, game: GameInfo, games: int | None, seed: int | None
) -> None:
    """The person takes the first seat in the first game, and the seats alternate."""
    rng, score = random.Random(seed), Score(game)
    print(_HELP)
    for number in itertools.islice(itertools.count(), games):
        seat = number % game.players
        print(f"\nGame {number + 1}: you have the {('first', 'second')[seat]} seat.")
        try:
            earned = _Round(game, seat, rng).play_out(Step.facing(start, bot, seat, rng))
        except _LeftError:
            break
        except ForfeitError as forfeit:
            print(f"{forfeit}.")
            break
        print(score.add(earned), score)
    print(f"\nGoodbye. {score}")


@dataclasses.dataclass(frozen=True)
class _Round:
    game: GameInfo
    seat: int
    rng: random.Random

    def play_out(self, board: Step) -> float:
        offered = False
        try:
            while board.position.returns is None:
                before = board
                if board.position.mover != self.seat:
                    board = board.after_bots_move(self.rng)
                elif board.position.is_setting_up and not offered:
                    board, offered = self._offer_layouts(board), True
                else:
                    board = self._person_moves(board)
                for event in events_in(self.game, [before, board], self.seat):
                    print(event["text"])
        finally:
            board.close()
        ending = scene_of(board.position, self.seat).ending
        print(f"\n{text_of(board.position, self.seat)}\n{ending}".rstrip())
        return board.position.returns[self.seat]

    def _person_moves(self, board: Step) -> Step:
        position, scene = board.position, scene_of(board.position, self.seat)
        hint = board.bot.choose(position, self.rng)[0]
        words = {move: scene.words.get(move.name, move.name) for move in position.moves}
        replies = {
            "moves": f"Moves: {', '.join(words.values())}",
            "rules": "\n".join([scene.goal, *scene.rules]).strip() or "This game states no rules.",
            **dict.fromkeys(("help", "?"), _HELP),
        }
        print(f"\n{text_of(position, self.seat)}")
        if len(words) <= _MOST_LISTED:
            print(replies["moves"])
        while typed := _ask(f"Your move [{words[hint]}]: "):
            if typed.lower() in replies:
                print(replies[typed.lower()])
            elif typed.lower() == "layout" and position.is_setting_up:
                return self._offer_layouts(board)
            else:
                try:
                    move = _meant(position, typed, words)
                except RnadError as mistake:
                    print(mistake)
                else:
                    return board.after(move)
        return board.after(hint)

    def _offer_layouts(self, board: Step) -> Step:
        """The end of the set-up if the person takes a suggestion, or else the same board."""
        while True:
            last = ready = board
            while ready.position.is_setting_up:
                last, ready = ready, ready.after_bots_move(self.rng)
            # One placement later, the board would tell which squares the agent left empty.
            print(f"\n{last.position.show(self.seat)}")
            if last.position.mover == self.seat and ready.move:
                print(f"Your last piece is {ready.move.name}.")
            question = "Enter takes this layout; 'new' draws another; 'own' places piece by piece: "
            while (typed := _ask(question).lower()) not in ("", "yes", "y", "new", "own"):
                print(f"'{typed[:60]}' is none of those.")
            if typed == "own":
                print("Type 'layout' at any time to have the rest suggested.")
                return board
            if typed != "new":
                return ready


def _meant(position: Position, typed: str, words: dict[Move, str]) -> Move:
    """By its words, with or without the amount that ends them, or else by its name."""
    wanted = " ".join(typed.lower().split())
    short = {move: re.sub(r"( to)? \d+$", "", said) for move, said in words.items()}
    found = [x for x in words if words[x] != x.name and wanted in (words[x].lower(), short[x])]
    try:
        return found[0] if len(found) == 1 else find_move(position, typed)
    except RnadError as mistake:
        if all(said == move.name for move, said in words.items()):
            raise
        raise RnadError(mistake.cause, suggest(typed, words.values())) from None


def _ask(prompt: str) -> str:
    try:
        typed = input(prompt).lstrip("\ufeff").strip()
    except (EOFError, KeyboardInterrupt):
        raise _LeftError from None
    except UnicodeDecodeError:
        return "\ufffd"
    if typed.lower() in ("quit", "exit"):
        raise _LeftError
    return typed
