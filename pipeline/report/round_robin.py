"""The two figures of a round robin. Each has the best agent at the top."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure

from pipeline.report.sections import RETURNS
from pipeline.report.style import COLOURS, lighten, width, wrapped
from pipeline.results.across_seeds import flat, order_of, ranked_agents

_PANELS = {
    "nash_conv": "NashConv (lower is better)",
    "nash_average": "Nash average (higher is better)",
    "elo": "Elo (counts wins, whatever their size)",
    "mean_return": "Mean return",
    "greedy_return": "Mean return, greedy",
}
"""The ratings show the first two that the agents have."""
_MOST_LABELLED = 16
_NAME_WIDTH, _NAME_SIZE, _LINE_HEIGHT, _TALLEST = 3.5, 10, 0.19, 60.0
"""In inches, but the size, which is in points."""


def head_to_head(summary: dict[str, Any]) -> Figure:
    agents, names = summary["agents"], ranked_agents(summary["agents"])
    if summary["players"] == 1:
        keys = [key for key in RETURNS if any(key in agent for agent in agents.values())]
        title, columns = "Mean return", [RETURNS[key] for key in keys]
        returns = np.array([[agents[name].get(key, np.nan) for key in keys] for name in names])
        cells = 1.4 * len(keys)
    else:
        title, columns = "Mean return of row against column", [*map(str, range(1, len(names) + 1))]
        returns = np.array(
            [[agents[a]["vs"].get(b, {}).get("mean_return", np.nan) for b in names] for a in names]
        )
        cells = min(12.0, 1.5 + 0.45 * len(names))
    rows = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    figure, (axes,) = _with_rows(rows, 1, cells + 1.2, min(0.45, 12 / len(names)))
    figure.suptitle(f"{title} ({summary['method']})", fontsize=11)
    if np.isnan(returns).all():
        axes.set_axis_off()
        return figure
    # Each pair's two returns add up to the game's constant, so their mean is a draw.
    even = round(float(np.nanmean(returns)), 6) if summary["players"] == 2 else 0.0
    reach = np.nanmax(np.abs(returns - even)) or 1.0
    # On a linear scale, the wins over uniform would bleach all the others.
    scale = FuncNorm(
        (lambda x: np.sign(x) * np.abs(x) ** 0.5, lambda x: x * np.abs(x)), -reach, reach
    )
    image = axes.imshow(returns - even, cmap="RdBu", norm=scale, aspect="auto")
    ticks = reach * np.array([-1, -0.25, 0, 0.25, 1])
    figure.colorbar(image, shrink=0.7).set_ticks(ticks, labels=[f"{x + even:.3g}" for x in ticks])
    step = math.ceil(len(columns) / 30)
    axes.set_xticks(range(0, len(columns), step), columns[::step])
    if len(names) <= _MOST_LABELLED:
        for row, column in np.argwhere(~np.isnan(returns)):
            value = returns[row, column]
            ink = "white" if abs(value - even) > 0.36 * reach else "black"
            text = f"{round(value, 3) + 0.0:.3f}" if reach < 10 else f"{value:.3g}"
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=7)
    return figure


class _Row(NamedTuple):
    text: str
    figures: dict[str, Any]
    """They are named as an agent's figures are, with `_low` and `_high` for the intervals."""
    is_run: bool = False


def ratings(summary: dict[str, Any], labels: dict[str, str]) -> Figure:
    """A run's row has its seeds' mean, and its bar shows how much the seeds differ."""
    agents = summary["agents"]
    rows = [_Row(name, agents[name]) for name in ranked_agents(agents)]
    rows += [
        _Row(f"{labels[name]}, all seeds", flat(run["metrics"]), is_run=True)
        for name, run in summary["runs"].items()
        if run["seeds"] > 1
    ]
    rows.sort(key=lambda row: order_of(row.figures))
    keys = [key for key in _PANELS if any(key in row.figures for row in rows)][:2]
    figure, panels = _with_rows([row.text for row in rows], len(keys), 7.0, 0.25)
    figure.suptitle(f"Ratings ({summary['method']}), best first, with 95% intervals", fontsize=11)
    for axes, key in zip(panels, keys, strict=True):
        shown = {place: row for place, row in enumerate(rows) if key in row.figures}
        values = [row.figures[key] for row in shown.values()]
        if key == "nash_conv" and 0 < 30 * min(values) < max(values):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        else:
            axes.locator_params("x", nbins=5)
        for (place, row), value in zip(shown.items(), values, strict=True):
            low, high = (row.figures.get(key + end, value) for end in ("_low", "_high"))
            reach, kind = np.abs([[value - low], [high - value]]), row.is_run
            axes.errorbar(value, place, xerr=reach, fmt="oD"[kind], ms=4, c=COLOURS[kind])
        axes.set_xlabel(_PANELS[key])
        lighten(axes)
    return figure


def _with_rows(
    names: list[str], panels: int, inches: float, row_height: float
) -> tuple[Figure, list[Axes]]:
    """Panels of `inches` in all, in a figure that also has room for their rows' names."""
    names = [wrapped(name, _NAME_WIDTH, _NAME_SIZE) for name in names]
    row_height = max(row_height, *(_LINE_HEIGHT * (name.count("\n") + 1.2) for name in names))
    margin = max(width(name, _NAME_SIZE) for name in names)
    height = min(_TALLEST, 1.3 + row_height * len(names))
    figure = Figure(figsize=(margin + inches, height), layout="constrained")
    (row,) = figure.subplots(1, panels, sharey=True, squeeze=False)
    row[0].set_yticks(range(len(names)), names, fontsize=_NAME_SIZE)
    row[0].set_ylim(len(names) - 0.5, -0.5)
    return figure, list(row)
