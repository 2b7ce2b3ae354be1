"""From the words that name an agent, a baseline's name or a checkpoint's path, to the agent."""

import dataclasses
from pathlib import Path
from typing import Any

from rnad_core.agents.base import Agent
from rnad_core.agents.baselines import BASELINES, unsuited
from rnad_core.agents.checkpoint import load_agent, read_manifest
from rnad_core.agents.network import NetworkAgent
from rnad_core.errors import Blame, RnadError, suggest
from rnad_core.games.base import AnyGame, GameSettings
from rnad_core.games.catalog import describe, require_solvable, same_game
from rnad_core.types import GameInfo


def make_agent(name: str, game: AnyGame, *, rounded: bool = False, **options: Any) -> Agent:
    """Builds a baseline with its `options`, or loads a checkpoint, `rounded` if asked."""
    if name.lower() in BASELINES:
        return BASELINES[name.lower()].build(game, **options)
    agent = load_agent(name, rounded=rounded)
    with Blame(name):
        require_fit(agent, game.info)
    return agent


def check_agent(name: str, settings: GameSettings) -> None:
    """Refuses an agent that could not play the game, without compiling the game to find out."""
    if name.lower() in BASELINES:
        if BASELINES[name.lower()].needs_tree:
            require_solvable(settings, name)
        if not BASELINES[name.lower()].suits(describe(settings)):
            raise unsuited(name, describe(settings))
    elif not Path(name).exists():
        raise RnadError(
            f"'{name}' is neither a checkpoint's folder nor a baseline; {suggest(name, BASELINES)}"
        )
    else:
        agent = load_agent(name)
        with Blame(name):
            require_fit(agent, describe(settings))


def needs_tree(name: str) -> bool:
    """Whether the agent is a table, which plays only on a compiled game."""
    if name.lower() in BASELINES:
        return BASELINES[name.lower()].needs_tree
    return read_manifest(name).network.needs_slots


def suited_to(names: list[str], settings: GameSettings) -> GameSettings:
    """The game's settings, with the input that the first checkpoint among `names` reads."""
    for name in names:
        if name.lower() not in BASELINES and Path(name).exists():
            manifest = read_manifest(name)
            if same_game(manifest.game, settings.name):
                return dataclasses.replace(settings, input=manifest.input)
    return settings


def require_fit(agent: Agent, info: GameInfo) -> None:
    """Refuses a trained agent that was made for another game, or for another view of this one."""
    if not isinstance(agent, NetworkAgent):
        return
    own, offered = agent.signature, info.signature
    if not same_game(own.game, offered.game):
        raise RnadError(f"this agent was trained on {own.game}, not {offered.game}; name that game")
    if own.input != offered.input:
        raise RnadError(f"this agent reads the {own.input} tensor; set input to {own.input}")
    if agent.network.needs_slots and not info.lists_views:
        raise RnadError(
            f"a {agent.network.kind} plays only on a compiled game; set backend to tree"
        )
    other_slots = agent.network.needs_slots and offered.slots not in (0, own.slots)
    if (own.observation_shape, own.actions) != (
        offered.observation_shape,
        offered.actions,
    ) or other_slots:
        raise RnadError(
            f"{own.game} had other shapes when this agent was trained; use that OpenSpiel release"
        )
