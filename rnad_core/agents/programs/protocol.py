"""The two ends of a protocol. A game's family may bring its own pair, as a `Protocol`."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import Process
from rnad_core.games.text.position import Move, Position
from rnad_core.types import GameInfo


class Played(NamedTuple):
    before: Position
    move: Move
    after: Position


class Referee:
    """Our end of one game with a program. It tells the program only what its seat may know."""

    def __init__(self, process: Process, game: GameInfo, seat: int, seed: int) -> None:
        self.process, self.game, self.seat, self.seed = process, game, seat, seed

    def ask(self, position: Position, played: Sequence[Played]) -> Move:
        """The program's move, after the game's moves so far. Or it raises `process.forfeit`."""
        raise NotImplementedError

    def end(self, played: Sequence[Played], earned: float | None) -> None:
        """The program has `earned` that return, or None if the game was broken off."""


class Players(NamedTuple):
    """One of our agents, ready for a new game."""

    start: Position
    bot: Bot
    quick: Bot
    """The same agent with no search."""


Engine: TypeAlias = Callable[
    [Iterable[str], Callable[[str], Players], random.Random], Iterator[str]
]
"""From a referee's lines to our answers. It also takes what makes our agent: for the name of
a form of the game, or for an empty name if the game is the one that the user named."""


class Protocol(NamedTuple):
    referee: type[Referee]
    engine: Engine
