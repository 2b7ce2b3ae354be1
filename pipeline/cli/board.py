"""The subcommands that sit at one board."""

import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.agents import checked_game
from pipeline.cli.options import AgentName, AsJson, GameName, Rounded, print_json
from rnad_core.errors import RnadWarning

if TYPE_CHECKING:
    from rnad_core.agents.adviser import Adviser
    from rnad_core.games.base import GameSettings
    from rnad_core.games.text.position import Position


def play(
    game: GameName,
    agent: AgentName,
    games: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes chance and the agent's draws.")] = None,
    rounded: Rounded = False,
) -> None:
    """Play against an agent yourself."""
    from pipeline.board.terminal import play_games
    from rnad_core.games.catalog import describe, read_position

    settings = checked_game(game, [agent])
    start, adviser = read_position(settings), _adviser(settings, agent, rounded)
    play_games(start, adviser, describe(settings), games, seed)


def position(
    game: GameName,
    text: Annotated[str | None, typer.Argument(help="The start, if left out.")] = None,
    moves: Annotated[str, typer.Option("--play", help="Moves to make first, by name.")] = "",
    perft: Annotated[
        int | None, typer.Option(min=1, max=100, help="Count move sequences to this depth.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Show this agent's policy.")] = None,
    rounded: Rounded = False,
    as_json: AsJson = False,
) -> None:
    """Show a position, its moves, and what an agent makes of it."""
    from rnad_core.games.catalog import read_position
    from rnad_core.games.text import position as positions

    settings = checked_game(game, [agent] if agent else [])
    first = read_position(settings, text)
    line = list(positions.read_line(first, moves))
    *earlier, here = [first, *(after for _, after in line)]
    result: dict[str, Any] = {
        "position": here.text,
        "mover": here.mover,
        "moves": [move.name for move in here.moves],
        "returns": here.returns,
        "perft": positions.perft(here, perft or 0) if perft else None,
        "policy": None,
    }
    if agent:
        adviser = _caught_up(_adviser(settings, agent, rounded), read_position(settings), first)
        for before, (move, _) in zip(earlier, line, strict=True):
            adviser = adviser.after(before, move)
        result["policy"] = {move.name: share for move, share in adviser.policy(here).items()}
    if as_json:
        print_json(result)
        return
    if here.mover is not None:
        print(here.show(here.mover), end="\n\n")
    likeliest = sorted((result["policy"] or {}).items(), key=lambda pair: -pair[1])
    result["policy"] = [f"{name} {share:.1%}" for name, share in likeliest]
    for key, value in result.items():
        if value not in (None, []):
            print(f"{key}: {', '.join(map(str, value)) if isinstance(value, list) else value}")


def _adviser(settings: "GameSettings", name: str, rounded: bool) -> "Adviser":
    from rnad_core.agents.adviser import Adviser
    from rnad_core.agents.catalog import make_agent, needs_tree, without_tree
    from rnad_core.games.catalog import build_game, describe

    if not needs_tree(name, describe(settings)):
        settings = without_tree(settings)
    game = build_game(settings)
    return Adviser(make_agent(name, game, rounded=rounded), game)


def _caught_up(adviser: "Adviser", start: "Position", given: "Position") -> "Adviser":
    """An agent with memory lives through the moves to a position, if its text records them."""
    if not adviser.remembers:
        return adviser
    caught_up, reached = adviser.after_history(start, getattr(given, "history", ()))
    if reached.text == given.text:
        return caught_up
    warnings.warn(
        "this text does not say how the position arose, so the agent's memory starts blank there; "
        "give the moves with --play to see what it would do in a match",
        RnadWarning,
        stacklevel=2,
    )
    return adviser


COMMANDS = (play, position)
