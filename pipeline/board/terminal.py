"""A person against an agent, in the terminal."""

import collections
import dataclasses
import itertools
import random

from pipeline.board.replay import Step
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.errors import RnadError
from rnad_core.games.text.position import Position, find_move
from rnad_core.types import GameInfo

_HELP = (
    "Type a move by its name, or press Enter to take the agent's hint. "
    "'moves' lists the legal moves, and 'quit' leaves."
)
_MOST_LISTED = 12


class _LeftError(Exception):
    """The person typed `quit`, or their input ended."""


def play_games(
    start: Position, bot: Bot, game: GameInfo, games: int | None, seed: int | None
) -> None:
    """The person takes the first seat in the first game, and the seats alternate."""
    rng, score, total = random.Random(seed), collections.Counter[str](), 0.0
    even = game.even_payoff
    print(_HELP)
    for number in itertools.islice(itertools.count(), games):
        seat = number % game.players
        print(f"\nGame {number + 1}: you have the {('first', 'second')[seat]} seat.")
        try:
            earned = _Round(seat, rng).play_out(Step.facing(start, bot, seat, rng))
        except _LeftError:
            break
        except ForfeitError as forfeit:
            print(f"{forfeit}.")
            break
        outcome = "won" if earned > even else "lost" if earned < even else "drew"
        score[outcome] += 1
        total += earned
        print(f"You {outcome} ({earned + 0.0:+g}). {_score(score, total)}")
    print(f"\nGoodbye. {_score(score, total)}")


@dataclasses.dataclass(frozen=True)
class _Round:
    seat: int
    rng: random.Random

    def play_out(self, board: Step) -> float:
        offered = False
        try:
            while board.position.returns is None:
                if board.position.mover != self.seat:
                    board = board.after_bots_move(self.rng)
                elif board.position.is_setting_up and not offered:
                    board, offered = self._offer_layouts(board), True
                else:
                    board = self._person_moves(board)
        finally:
            board.close()
        print(f"\n{board.position.show(self.seat)}")
        return board.position.returns[self.seat]

    def _person_moves(self, board: Step) -> Step:
        position = board.position
        hint, names = board.bot.choose(position, self.rng)[0], [m.name for m in position.moves]
        print(f"\n{position.show(self.seat)}")
        if len(names) <= _MOST_LISTED:
            print(f"Moves: {', '.join(names)}")
        while typed := _ask(f"Your move [{hint.name}]: "):
            if typed.lower() in ("moves", "help", "?"):
                print(f"Moves: {', '.join(names)}" if typed.lower() == "moves" else _HELP)
            elif typed.lower() == "layout" and position.is_setting_up:
                return self._offer_layouts(board)
            else:
                try:
                    move = find_move(position, typed)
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


def _score(score: collections.Counter[str], total: float) -> str:
    return (
        f"Score: {score['won']} won, {score['drew']} drawn, {score['lost']} lost; "
        f"total return {total:+g}."
    )
