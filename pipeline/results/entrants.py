"""Who enters a game's round robin. The list comes from the params, never from what is on disk."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.trained import read_record
from pipeline.results.tournament import Place, places
from pipeline.study import Study
from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import make_agent
from rnad_core.agents.checkpoint import read_manifest
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame


class Entrant(NamedTuple):
    agent: Agent
    facts: dict[str, Any]


def gather(study: Study, collected: Collected, game: AnyGame) -> dict[str, Entrant]:
    entry, entrants = study.games[collected.name], {}
    for run in study.runs_of(collected.name):
        if read_record(study, run).collected != collected.checksum:
            raise RnadError(
                f"{run.name} was trained on other collected data; run `rnad train {run.name}`"
            )
    for place in places(entry, collected.name, study.runs):
        folder = _folder(study, collected.name, place)
        manifest = read_manifest(folder)
        facts: dict[str, Any] = {"run": place.run, "seed": place.seed} if place.run else {}
        facts |= {x: getattr(manifest, x) for x in ("learner", "variant", "weights", "update")}
        facts |= {"simulations": place.simulations} if place.simulations else {}
        agent = make_agent(
            str(folder.resolve()), game, rounded=place.rounded, simulations=place.simulations
        )
        entrants[place.full_name] = Entrant(agent, facts | {"rounded": place.rounded})
    settings = entry.evaluate
    options: dict[str, Any] = {
        "cfr_iterations": settings.cfr_iterations,
        "simulations": settings.mcts_simulations,
    }
    return entrants | {
        x: Entrant(make_agent(x, game, **options), {}) for x in settings.baselines or ()
    }


def _folder(study: Study, game: str, place: Place) -> Path:
    if place.run is None:
        return study.layout.root / study.games[game].evaluate.guests[place.name]
    files = SeedFiles.under(study.layout.trained(game, place.run), place.seed)
    return files.final if place.update is None else files.checkpoints / str(place.update)
