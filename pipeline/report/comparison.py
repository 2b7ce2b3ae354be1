"""`rnad compare`: one report on several studies, or on a study at several git revisions.

It reads only their reports, so it needs no checkpoints and runs none of their modules.
"""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipeline.report import sections
from pipeline.report.curves import draw_curves
from pipeline.report.latex import write_latex
from pipeline.report.pages import figure, render
from pipeline.report.style import styled
from pipeline.results.frames import read_frame
from pipeline.results.summary import read_stored
from pipeline.study.params_file import read_yaml
from rnad_core.errors import Blame, RnadError
from rnad_core.settings import lower_keys
from rnad_core.storage import replacing_folder, write_file

_MARK = ".comparison"


class _Run(NamedTuple):
    source: str
    game: str
    name: str
    entry: dict[str, Any]
    """As in a summary."""
    settings: dict[str, Any]
    curves: pd.DataFrame


def compare(sources: Sequence[str], folder: Path) -> dict[str, sections.Table]:
    """Writes the report, and returns the table of runs for each game that sources share."""
    if len(sources := list(dict.fromkeys(sources))) < 2:
        raise RnadError("name at least two studies or git revisions, as in `rnad compare . HEAD`")
    if (
        folder.exists()
        and not (folder / _MARK).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise RnadError(f"--out: {folder} holds something else; name a new folder")
    by_game: dict[str, list[_Run]] = {}
    for run in (run for source in sources for run in _runs_in(source)):
        by_game.setdefault(run.game, []).append(run)
    shared = {game: runs for game, runs in by_game.items() if len({x.source for x in runs}) > 1}
    if not shared:
        played = "; ".join(f"{runs[0].source} has {game}" for game, runs in by_game.items())
        raise RnadError(f"the studies share no game ({played}); compare studies of one game")
    with replacing_folder(folder.resolve()) as staged, styled():
        games = [
            _section(game, runs, staged / f"game-{number}")
            for number, (game, runs) in enumerate(shared.items(), 1)
        ]
        render(staged, games, sections.Table("Gates", "", [], []))
        write_file(staged / _MARK, b"")
    return {game: section["tables"][0] for game, section in zip(shared, games, strict=True)}


def _section(game: str, runs: list[_Run], folder: Path) -> dict[str, Any]:
    labels = {run.name: run.settings["label"] for run in runs}
    draw_curves(pd.concat([run.curves for run in runs], ignore_index=True), labels, game, folder)
    tables = {
        "runs": sections.runs({run.name: run.entry for run in runs}, labels),
        "settings": sections.differences([run.settings for run in runs]),
    }
    write_latex(sections.for_a_column(tables["runs"]), folder / "runs.tex")
    write_latex(tables["settings"], folder / "settings.tex")
    return {
        "key": folder.name,
        "title": game,
        "text": "Ratings are left out, since each holds only within its own round robin.",
        "tables": [table for table in tables.values() if table.rows],
        "figures": [figure(folder / "curves.png", "Learning curves")],
        "replays": [],
        "deployments": {},
    }


def _runs_in(source: str) -> list[_Run]:
    with tempfile.TemporaryDirectory() as scratch, Blame(source):
        root = Path(source) if Path(source).is_dir() else _checked_out(source, Path(scratch))
        games = lower_keys(read_yaml(root / "params.yaml")).get("games")
        names = games if isinstance(games, dict) else ()
        return [run for name in names for run in _runs_of(source, root, str(name))]


def _runs_of(source: str, root: Path, game: str) -> Iterator[_Run]:
    summary, folder = read_stored(root / "reports" / game), root / "reports" / game
    curves, described = read_frame(folder / "curves.csv"), {}
    if (folder / "settings.csv").is_file():
        rows = pd.read_csv(folder / "settings.csv", dtype=str, keep_default_na=False)
        rows["label"] = read_frame(folder / "settings.csv")["label"]
        described = {row["run"]: row for row in rows.to_dict("records")}
    for run, entry in summary["runs"].items():
        name, settings = f"{source}: {run}", described.get(run, {"label": run, "given": ""})
        metrics = {key: x for key, x in entry["metrics"].items() if key != "elo"}
        settings |= {"label": f"{source}: {settings['label']}"}
        own = curves[curves["run"] == run].assign(run=name)
        yield _Run(source, summary["game"], name, entry | {"metrics": metrics}, settings, own)


def _checked_out(revision: str, folder: Path) -> Path:
    """The working folder's study, as it was committed."""
    command = [
        "git",
        "archive",
        "--format=tar",
        "--end-of-options",
        revision,
        "params.yaml",
        "reports",
    ]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise RnadError(
            "it is no study's folder, and no git revision that holds params.yaml and reports/; "
            "correct the name, or commit those"
        )
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, [x for x in archive if x.isfile()], filter="data")
    return folder
