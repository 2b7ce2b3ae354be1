"""The subcommands that sit at one board."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.agents import checked_game
from pipeline.cli.options import AgentName, AsJson, GameName, Rounded, print_json

if TYPE_CHECKING:
    from rnad_core.agents.adviser import Adviser
    from rnad_core.games.base import GameSettings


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
    play_games(
        read_position(settings),
        _adviser(settings, agent, rounded),
        describe(settings).players,
        games,
        seed,
    )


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
    here = positions.play_line(read_position(settings, text), moves)
    result: dict[str, Any] = {
        "position": here.text,
        "mover": here.mover,
        "moves": [move.name for move in here.moves],
        "returns": here.returns,
        "perft": positions.perft(here, perft or 0) if perft else None,
        "policy": None,
    }
    if agent:
        policy = _adviser(settings, agent, rounded).policy(here)
        result["policy"] = {move.name: share for move, share in policy.items()}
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
    from rnad_core.agents.catalog import make_agent, needs_tree
    from rnad_core.games.catalog import build_game, describe

    if not needs_tree(name, describe(settings)):
        settings = dataclasses.replace(settings, max_histories=1)
    game = build_game(settings)
    return Adviser(make_agent(name, game, rounded=rounded), game)


COMMANDS = (play, position)
