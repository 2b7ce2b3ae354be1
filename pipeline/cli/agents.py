"""The subcommands that work on games and agents, with no study."""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import AgentName, AsJson, GameName, Rounded, print_json

if TYPE_CHECKING:
    from rnad_core.games.base import GameSettings

_Limit = Annotated[int | None, typer.Option(help="Compile games of up to this many histories.")]


def games(as_json: AsJson = False) -> None:
    """List the games, and the learners that suit each."""
    from pipeline.terminal import print_table
    from rnad_core.games.catalog import list_games
    from rnad_core.learners.catalog import learners_for

    entries = [
        {
            "name": game.name,
            "backend": game.info and game.info.backend,
            "input": game.info and game.info.signature.input,
            "actions": game.info and game.info.signature.actions,
            "learners": learners_for(game.info) if game.info else [],
            "refusal": game.refusal,
        }
        for game in list_games()
    ]
    if as_json:
        print_json({"games": entries})
        return
    columns = ("name", "backend", "input", "actions", "learners")
    playable = [entry for entry in entries if not entry["refusal"]]
    print_table(columns, [[_cell(entry[column]) for column in columns] for entry in playable])
    print("\nNot playable as they stand:")
    print("\n".join(f"  {entry['refusal']}" for entry in entries if entry["refusal"]))


def match(
    game: GameName,
    a: AgentName,
    b: AgentName,
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1_000,
    seed: Annotated[int, typer.Option(help="Fixes the deals and the agents' draws.")] = 0,
    rounded: Rounded = False,
    max_histories: _Limit = None,
    as_json: AsJson = False,
) -> None:
    """Play two agents against each other, seats alternating."""
    from pipeline.terminal import progress_bar
    from rnad_core.agents.catalog import make_agent
    from rnad_core.evaluation.matches import Games, seeded_match
    from rnad_core.games.catalog import build_game
    from rnad_core.settings import Seed, parse_value

    games, seed = parse_value(Games, games, "--games"), parse_value(Seed, seed, "--seed")
    played = build_game(checked_game(game, [a, b], max_histories))
    first, second = (make_agent(name, played, rounded=rounded) for name in (a, b))
    with progress_bar("match", games) as advance:
        result = seeded_match(played, first, second, games, seed, lambda done: advance(done, ""))
    if as_json:
        print_json({"games": result.games, **result.flat()})
    else:
        print(f"{a} against {b}, {games:,} games, with 95% intervals:")
        for name, (low, high) in result.intervals.items():
            form = "+.4f" if name == "mean_return" else ".1%"
            print(f"  {name:12}{getattr(result, name):{form}}  ({low:{form}} to {high:{form}})")


def exploit(
    game: GameName,
    agent: AgentName,
    rounded: Rounded = False,
    max_histories: _Limit = None,
    as_json: AsJson = False,
) -> None:
    """Compute an agent's exact NashConv."""
    from rnad_core.agents.catalog import make_agent
    from rnad_core.evaluation import best_response
    from rnad_core.games.catalog import build_game, require_solvable

    settings = checked_game(game, [agent], max_histories)
    require_solvable(settings, "exact NashConv")
    played = build_game(settings)
    result = best_response.exploit(played, make_agent(agent, played, rounded=rounded))
    if as_json:
        print_json({"nash_conv": result.nash_conv, **result._asdict()})
    else:
        first, second = result.best_response_values
        print(
            f"NashConv {result.nash_conv:.6f} (exact): a best response earns {first:+.6f} in the "
            f"first seat and {second:+.6f} in the second"
        )


def checked_game(name: str, agents: list[str], max_histories: int | None = None) -> "GameSettings":
    """Settings that suit the agents. Any mistake is found here, before the game is compiled."""
    from rnad_core.agents.catalog import check_agent, suited_to
    from rnad_core.games.base import GameSettings
    from rnad_core.games.catalog import describe
    from rnad_core.settings import parse

    limit = {} if max_histories is None else {"max_histories": max_histories}
    settings = suited_to(agents, parse(GameSettings, {"name": name, **limit}))
    describe(settings)
    for agent in agents:
        check_agent(agent, settings)
    return settings


def _cell(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


COMMANDS = (games, match, exploit)
