"""The order of agents and of runs, best first, for every table and figure.

Exact NashConv decides where there is one, and otherwise payoff. Elo never does: it counts wins
whatever their size, so in poker it favours the agent that never folds.
"""

import math
from collections.abc import Mapping
from typing import Any

MEASURES = ("nash_conv", "nash_average", "mean_return", "return_vs_uniform")
"""The first that a result has ranks it."""


def ranked_agents(agents: Mapping[str, Any]) -> list[str]:
    """`agents` is as in a summary. The total return against the others breaks a tie."""

    def order(name: str) -> tuple[float, ...]:
        total = sum(result["mean_return"] for result in agents[name]["vs"].values())
        return (*order_of(agents[name]), -total)

    return sorted(agents, key=order)


def ranked_runs(runs: Mapping[str, Any]) -> list[str]:
    """By their means over seeds. `runs` is as in a summary."""
    means = {name: {k: x["mean"] for k, x in run["metrics"].items()} for name, run in runs.items()}
    return sorted(runs, key=lambda name: order_of(means[name]))


def order_of(figures: Mapping[str, float]) -> tuple[float, ...]:
    """Lower for a better agent."""
    payoffs = (-figures.get(name, -math.inf) for name in MEASURES[1:])
    return (figures.get("nash_conv", math.inf), *payoffs)
