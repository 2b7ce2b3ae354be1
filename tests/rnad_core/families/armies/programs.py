"""Both ends of a protocol in one process."""

import dataclasses
import queue
import random

from rnad_core.agents.base import Uniform
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError
from rnad_core.agents.programs.protocol import Played, Players
from rnad_core.games.text.position import play
from tests.kit import game_of


class Line:
    """Stands in for a process. It is given the answers, or an engine that makes them."""

    def __init__(self, answers=(), engine=None, players=None):
        self.said, self.waiting = [], queue.SimpleQueue()
        lines = iter(self.waiting.get_nowait, None)
        self.answers = engine(lines, players, random.Random(0)) if players else iter(answers)

    def tell(self, line):
        self.said.append(f"> {line}")
        self.waiting.put(line)

    def ask(self, line, is_answer):
        self.tell(line)
        return self.hear(is_answer)

    def hear(self, is_answer):
        self.said.append(f"< {(answer := next(filter(is_answer, self.answers)))}")
        return answer

    def forfeit(self, reason):
        return ForfeitError(reason)


@dataclasses.dataclass(frozen=True)
class Watcher(Bot):
    """Plays at random, and keeps what it was shown."""

    shown: list = dataclasses.field(default_factory=list)

    def policy(self, position, seed=0):
        self.shown.append(position.view())
        return dict.fromkeys(position.moves, 1.0)


def players_with(default, bot=Watcher, **fields):
    def players(name):
        game = game_of(name or default)
        return Players(game.position(None), *[bot(Uniform(), game, **fields)] * 2)

    return players


def refereed(referee, game, seat, line, other):
    """The game's moves, until it ends or `other` has no more."""
    referee, here, played = referee(line, game.info, seat, 0), game.position(None), []
    while here.returns is None:
        if not (move := referee.ask(here, played) if here.mover == seat else other(here)):
            break
        played.append(Played(here, move, here := play(here, move)))
    referee.end(played, here.returns and here.returns[seat])
    return played
