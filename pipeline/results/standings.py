"""The round robin itself: each agent's results, ratings and NashConv, and any cycle."""

import math
from typing import Any

import jax
import numpy as np

from pipeline.artifacts.collected import Collected
from pipeline.cli.terminal import progress_bar
from pipeline.results.tables import tidy
from rnad_core.agents.base import Agent
from rnad_core.evaluation.best_response import nash_conv
from rnad_core.evaluation.matches import round_robin
from rnad_core.evaluation.metagame import strongest_cycle
from rnad_core.evaluation.ratings import nash_averages, rate
from rnad_core.evaluation.scores import score_on
from rnad_core.exploiter import Exploiter
from rnad_core.games.base import AnyGame
from rnad_core.types import GameInfo

_NEGLIGIBLE = 1e-4
"""Of the round robin's widest margin. Near-equal agents would else nearly always form a cycle."""

Standings = dict[str, dict[str, Any]]


def play(collected: Collected, game: AnyGame, agents: dict[str, Agent]) -> Standings:
    settings = collected.study.games[collected.name].evaluate
    key = _play_key(collected)
    versus: Standings = {name: {} for name in agents}
    meetings = []
    with progress_bar(f"evaluate {collected.name}", math.comb(len(agents), 2)) as advance:
        for a, b, meeting in round_robin(
            game, agents, collected.deals(), settings.games_per_pair, key
        ):
            for own, other, side in ((a, b, meeting), (b, a, meeting.reversed())):
                versus[own][other] = {name: tidy(x) for name, x in side.result().flat().items()}
            meetings.append(meeting)
            advance(len(meetings), "")

    columns: dict[str, Any] = {}
    if game.info.solvable:
        columns["nash_conv"] = [nash_conv(game, agent) for agent in agents.values()]
    weights, averages = nash_averages(meetings, len(agents)).round(6)
    rated = {
        "elo": rate(meetings, len(agents)).round(3),
        "nash_average": averages,
        "nash_weight": weights,
    }
    for name, rows in rated.items():
        columns |= {name + end: rows[:, i] for i, end in enumerate(("", "_low", "_high"))}
    return {
        name: {**{key: tidy(column[row]) for key, column in columns.items()}, "vs": versus[name]}
        for row, name in enumerate(agents)
    }


def score_alone(collected: Collected, game: AnyGame, agents: dict[str, Agent]) -> Standings:
    """In a one-player game, every agent plays the same deals."""
    standings: Standings = {}
    with progress_bar(f"evaluate {collected.name}", len(agents)) as advance:
        for name, agent in agents.items():
            figures = score_on(game, agent, collected.deals(), _play_key(collected))
            # In one game, a policy may be evaluated exactly and an agent with memory by episodes.
            method = "sampled" if "mean_return_low" in figures else "exact"
            standings[name] = {key: tidy(x) for key, x in figures.items()} | {
                "method": method,
                "vs": {},
            }
            advance(len(standings), "")
    return standings


def is_exact(standings: Standings, game: GameInfo) -> bool:
    """Whether no figure was sampled. Only an exact share of wins has an interval of no width."""
    if game.players == 1:
        return all(agent["method"] == "exact" for agent in standings.values())
    results = [result for agent in standings.values() for result in agent["vs"].values()]
    return all(x["win_low"] == x["win_high"] for x in results) if results else game.tabulated


def learned_bounds(exploiter: Exploiter, name: str, agent: Agent) -> dict[str, float]:
    with progress_bar(f"exploit {name}", exploiter.updates) as advance:
        bound = exploiter(agent, lambda done: advance(done, ""))
    return {key: tidy(x) for key, x in bound._asdict().items() if key.startswith("nash_conv")}


def lead(standings: Standings, agent: str, other: str, end: str = "") -> float:
    """An agent's mean return against another, or an end of its interval, less that of a draw."""
    own, others = standings[agent]["vs"][other], standings[other]["vs"][agent]
    return tidy(own[f"mean_return{end}"] - (own["mean_return"] + others["mean_return"]) / 2)


def cycle(standings: Standings) -> dict[str, Any] | None:
    """One agent beats another only if the whole interval of its lead is above zero."""
    safe = _safe_margins(standings)
    found = strongest_cycle(safe - _NEGLIGIBLE * max(safe.max(), 1e-3))
    names = [list(standings)[i] for i in found]
    links = zip(names, [*names[1:], *names[:1]], strict=True)
    margins = [lead(standings, winner, loser) for winner, loser in links]
    return {"agents": names, "margins": margins} if names else None


def _play_key(collected: Collected) -> jax.Array:
    seed = collected.study.games[collected.name].evaluate.seed
    return jax.random.fold_in(jax.random.key(np.uint32(seed)), 2**31)


def _safe_margins(standings: Standings) -> np.ndarray:
    return np.array(
        [
            [lead(standings, a, b, "_low") if b in own["vs"] else 0.0 for b in standings]
            for a, own in standings.items()
        ]
    )
