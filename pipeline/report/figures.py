"""One game's figures, drawn from its tables."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from pipeline.artifacts.keys import folder_digest
from pipeline.report.sections import RETURNS
from pipeline.results.summary import read_summary
from pipeline.results.tables import abreast
from pipeline.study import Study
from rnad_core.errors import RnadError
from rnad_core.storage import read_json, write_file, write_json

FIGURES = {
    "curves.png": "Learning curves",
    "head_to_head.png": "Head to head",
    "ratings.png": "Ratings",
}

_PANELS = {
    "nash_conv": "NashConv (exact, lower is better)",
    "win_rate_vs_uniform": "Share of wins against uniform",
    "mean_return": "Mean return",
    "greedy_return": "Mean return, greedy",
    "far_greedy_return": "Mean return, greedy, from the far starts",
    "entropy": "Entropy in training (nats)",
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MOST_LABELLED = 16


@matplotlib.rc_context({"text.parse_math": False})
def draw(study: Study, game: str) -> None:
    folder, summary = study.layout.report(game), read_summary(study, game)
    labels = {
        run.name: f"{run.name} ({run.settings.variant_label()})" for run in study.runs_of(game)
    }
    curves = pd.read_csv(folder / "curves.csv", converters={"run": str})
    _save(_curves(curves, labels, summary["game"]), folder / "curves.png")
    _save(_head_to_head(summary), folder / "head_to_head.png")
    _save(_ratings(summary), folder / "ratings.png")
    write_json(study.layout.drawn(game), {"digest": folder_digest(folder)})


def is_drawn(study: Study, game: str) -> bool:
    """Whether the figures are whole, and were drawn from the tables that are there now."""
    try:
        stamp = read_json(study.layout.drawn(game))
    except (FileNotFoundError, RnadError):
        return False
    return stamp == {"digest": folder_digest(study.layout.report(game))}


def _curves(curves: pd.DataFrame, labels: dict[str, str], title: str) -> Figure:
    metrics = [metric for metric in _PANELS if metric in curves]
    if "nash_conv" in metrics:
        metrics.remove("win_rate_vs_uniform")
    metrics = metrics[:3]
    figure = Figure(figsize=(12, 4), layout="constrained")
    if not metrics:
        figure.suptitle(f"{title}: no runs")
        return figure
    figure.suptitle(f"{title}: mean over seeds, with their range")
    for axes, metric in zip(
        figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True
    ):
        _panel(axes, curves, metric, labels)
    # A run may have no points in some panel.
    handles = max((x.get_legend_handles_labels() for x in figure.axes), key=lambda x: len(x[0]))
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _panel(axes: Axes, curves: pd.DataFrame, metric: str, labels: dict[str, str]) -> None:
    along = "decisions" if curves["decisions"].any() else "update"
    for number, (run, label) in enumerate(labels.items()):
        own = curves[curves["run"] == run]
        steps = abreast([list(rows) for rows in own.groupby("seed").groups.values()])
        step_of = {row: step for step, rows in enumerate(steps) for row in rows}
        by_update = own[own[metric].notna()].groupby(step_of)
        decisions, values = by_update[along].mean(), by_update[metric]
        lap, place = divmod(number, len(_COLOURS))
        colour, dashes = _COLOURS[place], _DASHES[lap % len(_DASHES)]
        if decisions.empty:
            continue
        if not decisions.any():
            # A run that reads the tree plays no games, so only its end can be shown.
            axes.axhline(values.mean().iloc[-1], color=colour, ls=":", label=f"{label}, at its end")
            continue
        marker = "o" if len(decisions) < 10 else ""
        axes.plot(decisions, values.mean(), marker=marker, color=colour, ls=dashes, label=label)
        axes.fill_between(decisions, values.min(), values.max(), color=colour, alpha=0.2, lw=0)
    if metric == "nash_conv" and (curves[metric] > 0).any():
        axes.set_yscale("log")
        is_wide = curves[metric].max() > 1_000 * curves[metric].min()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    is_rivalry = metric == "mean_return" and "win_rate_vs_uniform" in curves
    axes.set_title(_PANELS[metric] + " against uniform" * is_rivalry, fontsize=11)
    axes.set_xlabel(along)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _lighten(axes)


def _head_to_head(summary: dict[str, Any]) -> Figure:
    agents, names = summary["agents"], list(summary["agents"])
    side = min(14.0, 2.8 + 0.4 * len(names))
    figure = Figure(figsize=(side + 1.0, side), layout="constrained")
    axes = figure.subplots()
    if summary["players"] == 1:
        keys = [key for key in RETURNS if any(key in agent for agent in agents.values())]
        title, columns = "Mean return", [RETURNS[key] for key in keys]
        returns = np.array([[agents[name].get(key, np.nan) for key in keys] for name in names])
    else:
        title, columns = "Mean return of row against column", names
        returns = np.array(
            [[agents[a]["vs"].get(b, {}).get("mean_return", np.nan) for b in names] for a in names]
        )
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
    axes.set_xticks(range(len(columns)), columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    if len(names) <= _MOST_LABELLED:
        for row, column in np.argwhere(~np.isnan(returns)):
            value = returns[row, column]
            ink = "white" if abs(value - even) > 0.36 * reach else "black"
            text = f"{round(value, 3) + 0.0:.3f}" if reach < 10 else f"{value:.3g}"
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=7)
    return figure


def _ratings(summary: dict[str, Any]) -> Figure:
    """A run's row has its seeds' mean, and its bar shows how much the seeds differ."""
    panels = {"elo": "Elo", "nash_average": "Nash average"}
    if summary["players"] == 1:
        panels = {"mean_return": "Mean return", "greedy_return": "Mean return, greedy"}
    bars = {key: _bars(summary, key) for key in panels}
    first = next(iter(bars.values()))
    names = sorted(first, key=lambda name: first[name][0])
    figure = Figure(figsize=(9, min(40.0, 1.3 + 0.25 * len(names))), layout="constrained")
    figure.suptitle(f"Ratings ({summary['method']}), with 95% intervals", fontsize=11)
    for axes, key in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for place, name in enumerate(names):
            value, low, high, colour = bars[key][name]
            low, high = (value if end is None else end for end in (low, high))
            axes.errorbar(
                value, place, xerr=[[value - low], [high - value]], fmt="o", ms=4, c=colour
            )
        axes.set_yticks(range(len(names)), names)
        axes.set_xlabel(panels[key])
        _lighten(axes)
    return figure


def _bars(summary: dict[str, Any], key: str) -> dict[str, tuple[Any, ...]]:
    """Each row's value, the ends of its interval, and its colour."""
    bars: dict[str, tuple[Any, ...]] = {
        name: (
            agent.get(key, np.nan),
            agent.get(f"{key}_low"),
            agent.get(f"{key}_high"),
            _COLOURS[0],
        )
        for name, agent in summary["agents"].items()
    }
    for name, run in summary["runs"].items():
        if run["seeds"] > 1:
            bars[f"{name}, all seeds"] = (*run["metrics"][key].values(), _COLOURS[1])
    return bars


def _lighten(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _save(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100, metadata={"Software": None})
    write_file(path, image.getvalue())
