"""Who enters a game's round robin. The list comes from the params, never from what is on disk."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.collected import Collected
from pipeline.layout import ROUNDED, SeedFiles, agent_name
from pipeline.study import Study
from pipeline.trained import read_record
from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import make_agent
from rnad_core.agents.checkpoint import read_manifest
from rnad_core.errors import RnadError
from rnad_core.games.base import AnyGame


class Entrant(NamedTuple):
    agent: Agent
    facts: dict[str, Any]


def gather(study: Study, collected: Collected, game: AnyGame) -> dict[str, Entrant]:
    settings, entrants = study.games[collected.name].evaluate, {}
    for name, folder, facts in _checkpoints(study, collected):
        manifest = read_manifest(folder)
        facts |= {
            key: getattr(manifest, key) for key in ("learner", "variant", "weights", "update")
        }
        for rounded in (False, True) if settings.rounded else (False,):
            agent = make_agent(str(folder.resolve()), game, rounded=rounded)
            entrants[name + ROUNDED * rounded] = Entrant(agent, facts | {"rounded": rounded})
    for name in settings.baselines or ():
        entrants[name] = Entrant(make_agent(name, game, cfr_iterations=settings.cfr_iterations), {})
    return entrants


def _checkpoints(study: Study, collected: Collected) -> list[tuple[str, Path, dict[str, Any]]]:
    settings, found = study.games[collected.name].evaluate, []
    for run in study.runs_of(collected.name):
        if read_record(study, run).collected != collected.checksum:
            raise RnadError(
                f"{run.name} was trained on other collected data; run `rnad train {run.name}`"
            )
        for seed in run.seeds:
            files = SeedFiles.under(study.layout.trained(run.game, run.name), seed)
            for update in (None, *settings.checkpoints.get(run.name, ())):
                folder = files.final if update is None else files.checkpoints / str(update)
                found.append(
                    (agent_name(run.name, seed, update), folder, {"run": run.name, "seed": seed})
                )
    return found + [(name, study.layout.root / path, {}) for name, path in settings.guests.items()]
