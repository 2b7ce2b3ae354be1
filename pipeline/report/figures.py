"""One game's figures and LaTeX tables, made from its results."""

from typing import Any

import numpy as np
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure

from pipeline.artifacts.keys import digest, folder_digest
from pipeline.report import sections
from pipeline.report.curves import draw_curves
from pipeline.report.latex import write_latex
from pipeline.report.replays import listed, write_viewer
from pipeline.report.sections import RETURNS
from pipeline.report.style import COLOURS, lighten, save, styled
from pipeline.results.frames import read_frame, settings_row
from pipeline.results.summary import read_summary
from pipeline.results.tables import write_table
from pipeline.study import Study
from rnad_core.errors import RnadError
from rnad_core.storage import read_json, write_json

FIGURES = {
    "curves.png": "Learning curves",
    "head_to_head.png": "Head to head",
    "ratings.png": "Ratings",
}
_MOST_LABELLED = 16


def draw(study: Study, game: str) -> None:
    folder, summary, runs = (
        study.layout.report(game),
        read_summary(study, game),
        study.runs_of(game),
    )
    labels = {run.name: run.label for run in runs}
    # Unless the user has named a run, its curve says which form of the algorithm it is.
    legend = {x.name: f"{x.name} ({x.settings.variant_label()})" for x in runs if x.label == x.name}
    with styled():
        draw_curves(read_frame(folder / "curves.csv"), labels | legend, summary["game"], folder)
        save(_head_to_head(summary), folder / "head_to_head")
        save(_ratings(summary, labels), folder / "ratings")
    tables = sections.tables(summary, runs)
    tables["runs"] = sections.for_a_column(tables["runs"])
    for name in ("runs", "comparisons", "ratings", "settings"):
        write_latex(tables[name], folder / f"{name}.tex")
    write_viewer(folder / "replays.html", summary["game"], listed(folder, labels))
    write_table(folder / "settings.csv", list(map(settings_row, runs)), ["game", "run", "label"])
    write_json(study.layout.drawn(game), _stamp(study, game))


def is_drawn(study: Study, game: str) -> bool:
    """Whether the figures are whole, and were drawn from the tables and labels that hold now."""
    try:
        return read_json(study.layout.drawn(game)) == _stamp(study, game)
    except (FileNotFoundError, RnadError):
        return False


def _stamp(study: Study, game: str) -> dict[str, str]:
    shown = [[row["label"], row["given"]] for row in map(settings_row, study.runs_of(game))]
    return {"digest": folder_digest(study.layout.report(game)), "labels": digest(shown)}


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


def _ratings(summary: dict[str, Any], labels: dict[str, str]) -> Figure:
    """A run's row has its seeds' mean, and its bar shows how much the seeds differ."""
    panels = {"elo": "Elo", "nash_average": "Nash average"}
    if summary["players"] == 1:
        panels = {"mean_return": "Mean return", "greedy_return": "Mean return, greedy"}
    bars = {key: _bars(summary, key, labels) for key in panels}
    first = next(iter(bars.values()))
    names = sorted(first, key=lambda name: first[name][0])
    figure = Figure(figsize=(9, min(40.0, 1.3 + 0.25 * len(names))), layout="constrained")
    figure.suptitle(f"Ratings ({summary['method']}), with 95% intervals", fontsize=11)
    for axes, key in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for place, name in enumerate(names):
            value, low, high, _, is_run = bars[key][name]
            low, high = (value if end is None else end for end in (low, high))
            axes.errorbar(
                value,
                place,
                xerr=[[value - low], [high - value]],
                fmt="oD"[is_run],
                ms=4,
                c=COLOURS[is_run],
            )
        axes.set_yticks(range(len(names)), [first[name][3] for name in names])
        axes.set_xlabel(panels[key])
        axes.locator_params("x", nbins=5)
        lighten(axes)
    return figure


def _bars(summary: dict[str, Any], key: str, labels: dict[str, str]) -> dict[str, tuple[Any, ...]]:
    """Each row's value, the ends of its interval, its text, and whether it is a run's."""
    bars: dict[str, tuple[Any, ...]] = {
        name: (
            agent.get(key, np.nan),
            agent.get(f"{key}_low"),
            agent.get(f"{key}_high"),
            name,
            False,
        )
        for name, agent in summary["agents"].items()
    }
    for name, run in summary["runs"].items():
        if run["seeds"] > 1:
            text = f"{labels[name]}, all seeds"
            bars[f"{name}/"] = (*run["metrics"][key].values(), text, True)
    return bars
