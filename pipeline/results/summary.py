"""`summary.json`: a game's evaluation, as the later stages and other programs read it."""

from typing import Any

from pipeline.artifacts.keys import digest
from pipeline.artifacts.sources import sources_digest
from pipeline.study import Study
from rnad_core import storage
from rnad_core.errors import RnadError
from rnad_core.settings import plain

FORMAT = storage.Format("summary", 1)


def write_summary(study: Study, game: str, results: dict[str, Any]) -> None:
    content = FORMAT.header | {"settings_digest": _settings_digest(study, game)} | results
    storage.write_json(study.layout.report(game) / "summary.json", content)


def read_summary(study: Study, game: str) -> dict[str, Any]:
    """Refuses a summary made with other settings, so that no gate passes on old results."""
    path = study.layout.report(game) / "summary.json"
    if not path.is_file():
        raise RnadError(f"{game} is not evaluated; run `rnad evaluate {game}` first")
    summary = storage.read_versioned(path, FORMAT)
    if summary.get("settings_digest") != _settings_digest(study, game):
        raise RnadError(f"{path} was made with other settings; run `dvc repro` to renew it")
    return summary


def rating(agent: dict[str, Any]) -> float:
    """Elo, or in a one-player game the mean return."""
    return float(agent["elo" if "elo" in agent else "mean_return"])


def _settings_digest(study: Study, game: str) -> str:
    runs = {
        run.name: [run.seeds, plain(run.settings), sources_digest(study, run)]
        for run in study.runs_of(game)
    }
    return digest([plain(study.games[game]), runs])
