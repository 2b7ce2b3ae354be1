"""The evaluate stage: a round robin of one game's runs and baselines, and their exact NashConv."""

import math
import statistics
from typing import Any, NamedTuple

import jax
import numpy as np

from pipeline.collected import Collected
from pipeline.config import Study
from pipeline.layout import SeedFiles, agent_name
from pipeline.summary import write_summary
from pipeline.tables import read_numbers, tidy, write_table
from pipeline.terminal import progress_bar, say
from pipeline.trained import read_record
from rnad_core.agents.base import Agent
from rnad_core.agents.catalog import make_agent
from rnad_core.agents.checkpoint import read_manifest
from rnad_core.errors import RnadError
from rnad_core.evaluation.best_response import nash_conv
from rnad_core.evaluation.matches import Result, round_robin
from rnad_core.evaluation.ratings import elo
from rnad_core.games.base import AnyGame
from rnad_core.storage import write_json

_SHARES = ("win", "draw", "loss", "mean_return")


class _Entrant(NamedTuple):
    agent: Agent
    facts: dict[str, Any]


def evaluate(study: Study, name: str) -> None:
    collected = Collected.open(study, name)
    game = collected.game()
    entrants = _trained(study, collected, game) | _baselines(study, name, game)
    results = _play(study, collected, game, {n: entrant.agent for n, entrant in entrants.items()})
    agents = {}
    for (agent, entrant), rating in zip(entrants.items(), _ratings(results), strict=True):
        exact = {"nash_conv": tidy(nash_conv(game, entrant.agent))} if game.info.solvable else {}
        versus = {
            other: {share: tidy(getattr(result, share)) for share in _SHARES}
            for other, result in results[agent].items()
        }
        agents[agent] = {**entrant.facts, **exact, "elo": rating, "vs": versus}

    folder, sampled = study.layout.report(name), not game.info.compiled
    method = {
        "method": "sampled" if sampled else "exact",
        "games": study.games[name].evaluate.games_per_pair if sampled else None,
    }
    matches = [
        {"agent": agent, "opponent": other, **method, **result}
        for agent, entry in agents.items()
        for other, result in entry["vs"].items()
    ]
    ratings = [
        {"agent": agent, **{key: value for key, value in entry.items() if key != "vs"}}
        for agent, entry in sorted(agents.items(), key=lambda pair: -pair[1]["elo"])
    ]
    write_table(folder / "matches.csv", matches, ["agent", "opponent", *method, *_SHARES])
    write_table(folder / "ratings.csv", ratings, ["agent", "elo", "nash_conv"])
    write_table(folder / "curves.csv", _curves(study, name), ["agent", "run", "seed", "update"])
    write_json(folder / "metrics.json", _run_means(study, name, agents))
    write_summary(study, name, {"game": game.info.name, **method, "agents": agents})
    say(f"{name}: {len(agents)} agents, {method['method']} results in {folder}")


def _trained(study: Study, collected: Collected, game: AnyGame) -> dict[str, _Entrant]:
    """The entrants come from the params, since a removed run's folder stays on disk."""
    rounded, entrants = study.games[collected.name].evaluate.rounded, {}
    for run in study.runs_of(collected.name):
        if read_record(study, run).collected != collected.checksum:
            raise RnadError(
                f"{run.name} was trained on other collected data; run `rnad train {run.name}`"
            )
        for seed in run.seeds:
            final = SeedFiles.under(study.layout.trained(run.game, run.name), seed).final
            manifest = read_manifest(final)
            facts = {"run": run.name, "seed": seed, "rounded": rounded}
            facts |= {
                key: getattr(manifest, key) for key in ("learner", "variant", "weights", "update")
            }
            agent = make_agent(str(final), game, rounded=rounded)
            entrants[agent_name(run.name, seed)] = _Entrant(agent, facts)
    return entrants


def _baselines(study: Study, name: str, game: AnyGame) -> dict[str, _Entrant]:
    settings = study.games[name].evaluate
    return {
        baseline: _Entrant(make_agent(baseline, game, cfr_iterations=settings.cfr_iterations), {})
        for baseline in settings.baselines or ()
    }


def _play(
    study: Study, collected: Collected, game: AnyGame, agents: dict[str, Agent]
) -> dict[str, dict[str, Result]]:
    """Each agent's results against each of the others."""
    settings = study.games[collected.name].evaluate
    key = jax.random.fold_in(jax.random.key(np.uint32(settings.seed)), 2**31)
    results: dict[str, dict[str, Result]] = {name: {} for name in agents}
    with progress_bar(f"evaluate {collected.name}", math.comb(len(agents), 2)) as advance:
        pairs = round_robin(game, agents, collected.deals(), settings.games_per_pair, key)
        for done, (first, second, result) in enumerate(pairs, 1):
            results[first][second], results[second][first] = result, result.reversed()
            advance(done, "")
    return results


def _ratings(results: dict[str, dict[str, Result]]) -> list[float]:
    scores = [
        [own[other].win + own[other].draw / 2 if other in own else 0.5 for other in results]
        for own in results.values()
    ]
    return [tidy(round(rating, 3)) for rating in elo(np.array(scores))] if scores else []


def _curves(study: Study, name: str) -> list[dict[str, Any]]:
    return [
        {"agent": agent_name(run.name, seed), "run": run.name, "seed": seed, **row}
        for run in study.runs_of(name)
        for seed in run.seeds
        for row in read_numbers(SeedFiles.under(study.layout.trained(name, run.name), seed).metrics)
    ]


def _run_means(study: Study, name: str, agents: dict[str, Any]) -> dict[str, dict[str, float]]:
    """The few figures that `dvc metrics` shows: each run's means over its seeds."""
    means: dict[str, dict[str, float]] = {}
    for run in study.runs_of(name):
        seeds = [agents[agent_name(run.name, seed)] for seed in run.seeds]
        figures = {
            "nash_conv": [seed["nash_conv"] for seed in seeds if "nash_conv" in seed],
            "win_rate_vs_uniform": [
                s["vs"]["uniform"]["win"] for s in seeds if "uniform" in s["vs"]
            ],
        }
        means[run.name] = {
            key: tidy(statistics.fmean(all_)) for key, all_ in figures.items() if all_
        }
    return means
