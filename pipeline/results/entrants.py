"""Who enters a game's round robin. The list comes from the params, never from what is on disk."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.trained import read_record, require_data
from pipeline.results.tournament import Place, entrant_names, places
from pipeline.study import Study
from pipeline.study.named_files import find_checkpoint
from rnad_core.agents.base import Agent
from rnad_core.agents.custom.openspiel_agent import SampledTable
from rnad_core.catalog.agents import is_custom, make_agent, without_tree
from rnad_core.catalog.checkpoint import read_manifest
from rnad_core.catalog.games import build_game
from rnad_core.errors import ErrorContext
from rnad_core.evaluation.contract import check_agent
from rnad_core.games.base import AnyGame


class Entrant(NamedTuple):
    agent: Agent
    facts: dict[str, Any]


def gather(study: Study, collected: Collected, game: AnyGame) -> dict[str, Entrant]:
    key = collected.name
    for run in study.runs_of(key):
        require_data(read_record(study, run), collected)
    return {
        x: entrant(study, key, x, game) for x in entrant_names(study.games[key], key, study.runs)
    }


def entrant(study: Study, key: str, name: str, game: AnyGame) -> Entrant:
    """One of the `entrant_names` of the study's game `key`."""
    entry = study.games[key]
    place = next((x for x in places(entry, key, study.runs) if x.full_name == name), None)
    if place is None:
        agent = make_agent(name, game, **study.options_of(key, name))
        return Entrant(agent, {"bot_seeds": agent.seeds} if isinstance(agent, SampledTable) else {})
    folder = folder_of(study, key, place)
    manifest = read_manifest(folder)
    facts: dict[str, Any] = {"run": place.run, "seed": place.seed} if place.run else {}
    facts |= {x: getattr(manifest, x) for x in ("learner", "variant", "weights", "update")}
    facts |= {"simulations": place.simulations} if place.simulations else {}
    agent = make_agent(
        str(folder.resolve()), game, rounded=place.rounded, simulations=place.simulations
    )
    return Entrant(agent, facts | {"rounded": place.rounded})


def check_custom_agents(study: Study) -> None:
    """Each agent from the user's modules plays a little of every game that it is named for."""
    for game, entry in study.games.items():
        key, collect = f"games.{game}", entry.collect
        roles = dict.fromkeys(entry.evaluate.baselines or (), f"{key}.evaluate.baselines")
        named = {"teacher": collect.teacher, "opponent": collect.opponent}
        roles |= {name.lower(): f"{key}.collect.{role}" for role, name in named.items() if name}
        for run in study.runs_of(game):
            roles |= {name.lower(): f"runs.{run.name}.opponent" for name in run.settings.pool}
        for name in filter(is_custom, roles):
            with ErrorContext(roles[name]):
                check_agent(build_game(without_tree(entry.settings)), name)


def folder_of(study: Study, game: str, place: Place) -> Path:
    if place.run is None:
        entry = study.games[game]
        return find_checkpoint(entry.evaluate.guests[place.name], entry.name, study.layout.root)
    files = SeedFiles.under(study.layout.trained(game, place.run), place.seed)
    return files.final if place.update is None else files.checkpoints / str(place.update)
