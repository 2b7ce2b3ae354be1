"""From a name such as `program:./engine --depth 4` to the agent."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any

from rnad_core.agents.programs.json_lines import JSON_LINES
from rnad_core.agents.programs.program import Program
from rnad_core.agents.programs.protocol import Protocol
from rnad_core.catalog.games import read_position
from rnad_core.errors import ErrorContext, RnadError
from rnad_core.games.base import AnyGame, GameSettings
from rnad_core.settings import AnswerSeconds, parse_value
from rnad_core.types import GameInfo

ANSWER_SECONDS = 60.0


def protocol_of(game: GameInfo) -> Protocol:
    return game.family.protocol() or JSON_LINES


def words_of(name: str) -> list[str]:
    """Split as a shell would split them, with nothing expanded."""
    try:
        words = shlex.split(name.partition(":")[2])
    except ValueError:
        raise RnadError(f"{name}: a quotation is not closed; close it") from None
    if not words or "\0" in name:
        raise RnadError(f"{name!r} has no command; write it like program:./engine")
    return words


def require_startable(name: str, game: GameInfo, folder: Path = Path()) -> None:
    first = words_of(name)[0]
    with ErrorContext(name):
        game.require_players(2, "a program")
        if shutil.which(folder.absolute() / first if os.sep in first else first):
            return
        if not os.access(folder / first, os.F_OK):
            raise RnadError(f"there is no program {first}; give its path, and use no shell syntax")
        remedy = f"run `chmod +x {first}`" if os.sep in first else f"write ./{first}"
        raise RnadError(f"{first} cannot be started", remedy)


def build_program(
    name: str,
    game: AnyGame,
    *,
    answer_seconds: float | None = None,
    folder: str | os.PathLike[str] = ".",
    **_: Any,
) -> Program:
    info, home = game.info, Path(folder).absolute()
    require_startable(name, info, home)
    seconds = parse_value(AnswerSeconds | None, answer_seconds, "answer_seconds") or ANSWER_SECONDS
    start = read_position(GameSettings(info.name, input=info.signature.input))
    return Program(name, tuple(words_of(name)), home, seconds, protocol_of(info).referee, start)
