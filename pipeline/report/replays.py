"""Replays as one file that needs no server, and where a run deploys its pieces."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from pipeline.results.replays import FORMAT
from pipeline.results.summary import REPLAYS
from rnad_core.storage import read_versioned, write_file

_WEB = Path(__file__).parents[1] / "board" / "web"


def write_viewer(
    path: Path,
    title: str,
    replays: Sequence[Mapping[str, str]],
    labels: Mapping[str, str] | None = None,
) -> None:
    """One that has the runs' labels belongs to a report, and links to it."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_WEB), autoescape=True)
    page = templates.get_template("replays.html.jinja")
    write_file(path, page.render(title=title, replays=replays, labels=labels).encode())


def stored_runs(folder: Path) -> dict[str, Any]:
    """A game's replays and deployments, by run. An evaluation by an earlier release has none."""
    return read_versioned(folder / REPLAYS, FORMAT)["runs"] if (folder / REPLAYS).is_file() else {}


def listed(folder: Path, labels: Mapping[str, str]) -> list[dict[str, str]]:
    return [
        replay | {"title": f"{labels[name]}: {replay['title']}"}
        for name, run in stored_runs(folder).items()
        for replay in run["replays"]
    ]


def deployments(folder: Path, labels: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By run and kind of piece, the rows of its half of the board, from the front."""

    def rows(shares: Mapping[str, float]) -> list[list[float | None]]:
        files = sorted({square[0] for square in shares})
        ranks = sorted({int(square[1:]) for square in shares}, reverse=True)
        return [[shares.get(f"{file}{rank}") for file in files] for rank in ranks]

    return {
        labels[name]: {kind: rows(shares) for kind, shares in run["deployment"].items()}
        for name, run in stored_runs(folder).items()
        if run["deployment"]
    }
