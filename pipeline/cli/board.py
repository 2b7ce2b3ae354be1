"""The subcommands that sit at one board."""

import contextlib
import os
import sys
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from typer import Argument, Option

from pipeline.cli import options
from pipeline.cli.agents import checked_game
from rnad_core.errors import ErrorContext, RnadError, warn

if TYPE_CHECKING:
    from rnad_core.agents.bot import Bot
    from rnad_core.games.base import GameSettings
    from rnad_core.games.text.position import Position

_Port = Annotated[int, Option(min=0, max=65_535, help="Any free one, if left out.")]


def play(
    game: options.GameName,
    agent: options.AgentName,
    games: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    seed: Annotated[int | None, Option(help="Fixes chance and the agent's draws.")] = None,
    rounded: options.Rounded = False,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
    port: _Port = 0,
    answer_seconds: options.AnswerSeconds = None,
) -> None:
    """Play against an agent yourself."""
    from pipeline.board.terminal import play_games
    from rnad_core.catalog.agents import make_bot
    from rnad_core.catalog.games import describe, read_position

    settings = checked_game(game, [agent], programs=True)
    patience = {} if answer_seconds is None else {"answer_seconds": answer_seconds}
    if port and not web:
        raise RnadError("--port is for a board in the browser; add --web")
    if web:
        from pipeline.board.hosting import serve
        from pipeline.board.lobby import Lobby
        from pipeline.board.server import make_app

        (lobby := Lobby.of_agent(settings, agent, rounded, **patience)).warm_up()
        serve(make_app(lambda: lobby, seed), port)
        return
    start, bot = read_position(settings), make_bot(agent, settings, rounded, **patience)
    play_games(start, bot, describe(settings), games, seed)


def engine(
    game: options.GameName,
    agent: options.AgentName,
    seed: Annotated[int | None, Option(help="Fixes the agent's draws.")] = None,
    rounded: options.Rounded = False,
) -> None:
    """Play as a program: speak the game's protocol on standard input and output."""
    import functools
    import io
    import random

    from rnad_core.agents.programs.protocol import Players
    from rnad_core.catalog.agents import in_own_form, make_bot, split_search
    from rnad_core.catalog.games import describe, read_position
    from rnad_core.catalog.programs import protocol_of

    unsearched = split_search(agent)[0]
    own = in_own_form(agent, checked_game(game, [unsearched]))
    describe(own).require_players(2, "an engine")

    @functools.cache
    def players(form: str) -> Players:
        settings = checked_game(form or own.name, [agent])
        bots = {name: make_bot(name, settings, rounded) for name in {agent, unsearched}}
        return Players(read_position(settings), bots[agent], bots[unsearched])

    lines = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace")
    answers = sys.stdout
    # Whatever a user's agent prints would be taken for an answer.
    with contextlib.redirect_stdout(sys.stderr):
        speak = protocol_of(describe(own)).engine
        for answer in speak(filter(None, map(str.strip, lines)), players, random.Random(seed)):
            print(answer, file=answers, flush=True)


def ui(params: options.ParamsFile = options.PARAMS, port: _Port = 0) -> None:
    """Open the study's page: its report, and any agent to play or watch."""
    from pipeline.board.hosting import serve
    from pipeline.board.lobby import Lobby
    from pipeline.board.server import make_app

    server = urlsplit(os.environ.get("MLFLOW_TRACKING_URI", ""))
    mlflow = "http://127.0.0.1:5000"
    if server.scheme in ("http", "https"):
        mlflow = f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path}"
    serve(make_app(lambda: Lobby.of_study(options.open_study(params)), mlflow=mlflow), port)


def replay(
    file: Annotated[Path, Argument(help="A saved game.")],
    agent: Annotated[
        str | None, Option(help="Whose thoughts to show. By default, the players'.")
    ] = None,
    params: Annotated[
        Path | None, Option(help="The players' study. By default, this folder's.")
    ] = None,
) -> None:
    """Open a saved game in the browser, as a page beside the file."""
    from pipeline.board.lineup import find_lineup
    from pipeline.board.record import read_record
    from pipeline.board.replay import Step
    from pipeline.board.replay import replay as prepare
    from pipeline.report.replays import write_viewer
    from rnad_core.catalog.games import describe, read_position

    study = None
    # A game can be replayed beside a params file that is unfinished, or another program's.
    with contextlib.suppress(*[] if params else [RnadError]):
        study = options.open_study(params or options.PARAMS)
    with ErrorContext(str(file)):
        record = read_record(file)
        moves = list(record.replayed(read_position(checked_game(record.game, []))))
    settings, seated = find_lineup(record, study, agent)
    line = Step(read_position(settings), ()).line(moves)
    replayed = prepare(describe(settings), file.name, record, line, seated)
    write_viewer(page := file.with_name(f"{file.name}.html"), record.game, [replayed])
    print(f"the replay is {page}")
    if sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())


def position(
    game: options.GameName,
    text: Annotated[str | None, Argument(help="The start, if left out.")] = None,
    moves: options.Moves = "",
    perft: Annotated[
        int | None, Option(min=1, max=100, help="Count move sequences to this depth.")
    ] = None,
    agent: Annotated[str | None, Option(help="Show this agent's policy.")] = None,
    rounded: options.Rounded = False,
    as_json: options.AsJson = False,
) -> None:
    """Show a position, its moves, and what an agent makes of it."""
    from rnad_core.games.text import position as positions
    from rnad_core.games.text.narration import text_of

    settings = checked_game(game, [agent] if agent else [])
    here, shares = policy_at(settings, text, moves, agent, rounded)
    result: dict[str, Any] = {
        "position": here.text,
        "mover": here.mover,
        "moves": [move.name for move in here.moves],
        "returns": here.returns,
        "perft": positions.perft(here, perft or 0) if perft else None,
        "policy": shares,
    }
    if as_json:
        options.print_json(result)
        return
    if here.mover is not None:
        print(text_of(here, here.mover), end="\n\n")
    likeliest = sorted((result["policy"] or {}).items(), key=lambda pair: -pair[1])
    result["policy"] = [f"{name} {share:.1%}" for name, share in likeliest]
    for key, value in result.items():
        if value not in (None, []):
            print(f"{key}: {', '.join(map(str, value)) if isinstance(value, list) else value}")


def policy_at(
    settings: "GameSettings", text: str | None, moves: str, agent: str | None, rounded: bool
) -> tuple["Position", dict[str, float] | None]:
    """The position after the moves, and the agent's probability of each move there."""
    from rnad_core.catalog.agents import make_bot
    from rnad_core.catalog.games import read_position
    from rnad_core.games.text.position import read_line

    first = read_position(settings, text)
    line = list(read_line(first, moves))
    *earlier, here = [first, *(after for _, after in line)]
    if not agent:
        return here, None
    bot = _caught_up(make_bot(agent, settings, rounded), read_position(settings), first)
    for before, (move, _) in zip(earlier, line, strict=True):
        bot = bot.after(before, move)
    return here, {move.name: share for move, share in bot.policy(here).items()}


def _caught_up(bot: "Bot", start: "Position", given: "Position") -> "Bot":
    """An agent with memory lives through the moves to a position, if its text records them."""
    if not bot.remembers:
        return bot
    caught_up, reached = bot.after_history(start, getattr(given, "history", ()))
    if reached.text == given.text:
        return caught_up
    warn(
        "this text does not say how the position arose, so the agent's memory starts blank there; "
        "give the moves with --play to see what it would do in a match"
    )
    return bot


COMMANDS = (play, engine, ui, replay, position)
