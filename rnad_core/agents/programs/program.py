"""Another program as an agent, and that agent at one board."""

import dataclasses
import random
from pathlib import Path
from typing import Any, NoReturn, Self

import jax

from rnad_core.agents.base import OnHost
from rnad_core.agents.bot import Bot
from rnad_core.agents.programs.process import ForfeitError, Process
from rnad_core.agents.programs.protocol import Played, Referee
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame
from rnad_core.games.text.position import Move, Position


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Program(OnHost):
    name: str
    words: tuple[str, ...]
    folder: Path
    """Where it runs."""
    seconds: float
    """For each answer."""
    referee: type[Referee]
    start: Position

    def act(self, *_: Any) -> NoReturn:
        raise no_policy(self.name)

    def follow(self, *_: Any) -> NoReturn:
        raise no_policy(self.name)

    def bot(self, game: AnyGame) -> "ProgramBot":
        return ProgramBot(self, game)


def no_policy(name: str) -> RnadError:
    return RnadError(f"{name} has no policy to read", "a program can only play matches")


@dataclasses.dataclass
class _Sitting:
    """What all of one game's bots share. The process starts with the first question."""

    seed: int
    referee: Referee | None = None
    set_up: list[str] = dataclasses.field(default_factory=list)
    """Its placements. A person who rearranges an army goes through the set-up again."""
    is_closed: bool = False


@dataclasses.dataclass(frozen=True)
class ProgramBot(Bot):
    """It plays one seat, and only `choose` asks the program. So a replay never starts one."""

    agent: Program
    line: tuple[tuple[Position, Move], ...] = ()
    sitting: Any = None

    def new_game(self, rng: random.Random) -> Self:
        return dataclasses.replace(self, line=(), sitting=_Sitting(rng.getrandbits(31)))

    def after(self, position: Position, move: Move) -> Self:
        return dataclasses.replace(self, line=(*self.line, (position, move)))

    def policy(self, position: Position, seed: int = 0) -> dict[Move, float]:
        return super().policy(position) if position.mover is None else {}

    def choose(self, position: Position, rng: random.Random) -> tuple[Move, dict[Move, float]]:
        if (seat := position.mover) is None:
            return super().choose(position, rng)
        sitting, made = self.sitting, sum(before.mover == seat for before, _ in self.line)
        if made < len(sitting.set_up):
            move = position.parse(sitting.set_up[made])
        else:
            move = self._asked(position, seat)
            sitting.set_up += [move.name] * position.is_setting_up
        return move, {move: 1.0}

    def close(self, position: Position) -> None:
        sitting, returns = self.sitting, position.returns
        if (referee := sitting.referee) and not sitting.is_closed:
            sitting.is_closed = True
            referee.end(self._played(position), returns and returns[referee.seat])
            referee.process.close()

    def kill(self) -> None:
        """From any thread."""
        if self.sitting.referee and not self.sitting.is_closed:
            self.sitting.referee.process.kill()

    def _asked(self, position: Position, seat: int) -> Move:
        program, sitting = self.agent, self.sitting
        if not sitting.referee:
            process = Process(program.words, program.folder, program.seconds)
            sitting.referee = program.referee(process, self.game.info, seat, sitting.seed)
        try:
            return sitting.referee.ask(position, self._played(position))
        except ForfeitError as forfeit:
            forfeit.seat, forfeit.cause = seat, f"{program.name} {forfeit.verb}: {forfeit.cause}"
            self.kill()
            raise

    def _played(self, position: Position) -> list[Played]:
        later = [*(before for before, _ in self.line), position][1:]
        return [Played(*made, after) for made, after in zip(self.line, later, strict=True)]
