"""From seeds to runs: each run's means with their intervals, and the chance that it is better."""

from typing import Any

import numpy as np

from pipeline.artifacts.paths import agent_name
from pipeline.results.means import seed_means
from pipeline.results.standings import Standings, lead
from pipeline.results.tables import tidy
from pipeline.study import Run
from rnad_core.catalog.baselines import BASELINES
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.evaluation.intervals import superiority

_OWN_FIGURES = (*EXACT_FIGURES, "_bound", "elo", "nash_average", "_return")


def compare_runs(runs: list[Run], agents: Standings) -> dict[str, Any]:
    """Only final, unrounded checkpoints count."""
    names = {run.name: [agent_name(run.name, seed) for seed in run.seeds] for run in runs}
    return {
        run: {
            "seeds": len(own),
            "metrics": seed_means([_figures(agents[name]) for name in own]),
            "beats": {o: _chances(own, names[o], agents) for o in names if o != run},
        }
        for run, own in names.items()
    }


def _figures(agent: dict[str, Any]) -> dict[str, float]:
    figures: dict[str, float] = {name: agent[name] for name in agent if name.endswith(_OWN_FIGURES)}
    for opponent, result in agent["vs"].items():
        if opponent in BASELINES:
            figures[f"win_rate_vs_{opponent}"] = result["win"]
            figures[f"return_vs_{opponent}"] = result["mean_return"]
    return figures


def _chances(own: list[str], others: list[str], agents: Standings) -> dict[str, dict[str, float]]:
    margins = {"head_to_head": lambda a, b: lead(agents, a, b)}
    if "mean_return" in agents[own[0]]:
        margins = {"mean_return": lambda a, b: agents[a]["mean_return"] - agents[b]["mean_return"]}
    if "nash_conv" in agents[own[0]]:
        margins["nash_conv"] = lambda a, b: agents[b]["nash_conv"] - agents[a]["nash_conv"]
    chances = {}
    for name, margin in margins.items():
        share, (low, high) = superiority(
            np.array([[margin(a, b) for b in others] for a in own]).round(7)
        )
        chances[name] = {"probability": tidy(share), "low": tidy(low), "high": tidy(high)}
    return chances
