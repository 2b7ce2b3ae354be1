"""A run's figures from those of its seeds. The report and MLflow both take them from here."""

import math
import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.results.tables import tidy
from rnad_core.evaluation.best_response import EXACT_FIGURES
from rnad_core.evaluation.intervals import mean_interval

_SHARES = ("win", "draw", "loss", "nash_weight")


def seed_means(seeds: Sequence[Mapping[str, float]]) -> dict[str, dict[str, float | None]]:
    """For each figure that every seed has, its `mean`, and Student's `low` and `high` or None.

    A seed's own interval says nothing of how seeds differ, so its ends are not averaged.
    """
    ends = {name + end for name in seeds[0] for end in ("_low", "_high")}
    means = {}
    for name in (x for x in seeds[0] if x not in ends and all(x in seed for seed in seeds)):
        values = [seed[name] for seed in seeds]
        interval = mean_interval(values)
        low, high = map(tidy, np.clip(interval, *_range(name))) if interval else (None, None)
        means[name] = {"mean": tidy(statistics.fmean(values)), "low": low, "high": high}
    return means


def mean_row(seeds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """`seed_means` under the seeds' own names, with `_low` and `_high` where they have them."""
    return {name: x for name, x in flat(seed_means(seeds)).items() if name in seeds[0]}


def flat(means: Mapping[str, Mapping[str, float | None]]) -> dict[str, float]:
    """From `seed_means` to the form of one agent's figures: `win`, `win_low` and `win_high`."""
    return {
        name + end: value
        for name, figure in means.items()
        for end, value in zip(("", "_low", "_high"), figure.values(), strict=True)
        if value is not None
    }


def _range(name: str) -> tuple[float, float]:
    """The values that a figure can take. MLflow's names have a group before a slash."""
    name = name.rpartition("/")[2]
    if name in _SHARES or name.startswith("win_rate"):
        return 0.0, 1.0
    if name == "nash_average":
        return -math.inf, 0.0
    return 0.0 if name in EXACT_FIGURES else -math.inf, math.inf
