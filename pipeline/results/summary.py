"""`summary.json`: a game's evaluation, as the later stages and other programs read it.

It holds its own key and checksum, and the checksums of the tables beside it.
"""

from pathlib import Path
from typing import Any

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.keys import Key, collect_key, digest, evaluation_key, run_key
from pipeline.artifacts.trained import as_stored, read_record, weights_digest
from pipeline.study import Study
from rnad_core import storage
from rnad_core.errors import RnadError
from rnad_core.games.text.spec import short_name
from rnad_core.storage import text_checksum

FORMAT = storage.Format("summary", 1, sealed=True)
TABLES = ("matches.csv", "ratings.csv", "runs.csv", "comparisons.csv", "curves.csv", "metrics.json")
REPLAYS = "replays.json"


def write_summary(collected: Collected, results: dict[str, Any]) -> None:
    """The game's tables must be written first."""
    study, game = collected.study, collected.name
    folder, runs = study.layout.report(game), study.runs_of(game)
    key = evaluation_key(study, game, as_stored(study))
    keys = [key, collected.key, *(read_record(study, run, whole=False).key for run in runs)]
    provenance = {
        "files": key.files,
        "software": digest([x.software for x in keys]),
        "trained": {run.name: weights_digest(study, run) for run in runs},
        "game_modules": {
            name: key.files[name]
            for module in study.own_modules
            if short_name(study.games[game].name) in (module.offers or ())
            for name in module.texts
        },
        "sha256": {x: text_checksum((folder / x).read_bytes()) for x in (*TABLES, REPLAYS)},
    }
    content = {"settings_digest": key.settings} | results | provenance
    storage.write_versioned(folder / "summary.json", FORMAT, content)


def read_stored(folder: Path) -> dict[str, Any]:
    """A game's summary, whatever it came from. Refuses it if it or a table is damaged."""
    remedy = f"run `rnad evaluate {folder.name}`"
    if not (path := folder / "summary.json").is_file():
        raise RnadError(f"{folder.name} is not evaluated; {remedy} first")
    summary = storage.read_versioned(path, FORMAT, remedy)
    if "sha256" not in summary:
        raise RnadError(f"{path} has no checksums, so it cannot be trusted; run `dvc repro`")
    for name, wanted in summary["sha256"].items():
        if not (table := folder / name).is_file() or text_checksum(table.read_bytes()) != wanted:
            raise RnadError(f"{table} is missing, cut short or damaged", remedy)
    return summary


def read_summary(study: Study, game: str) -> dict[str, Any]:
    """Refuses results that are damaged, or that came from other settings, files or weights."""
    path, remedy = study.layout.report(game) / "summary.json", f"run `rnad evaluate {game}`"
    summary = read_stored(path.parent)
    key = evaluation_key(study, game, as_stored(study))
    stored = Key(summary["settings_digest"], summary["files"], key.code, key.versions)
    key.require(stored, f"{path} was made", "run `dvc repro` to renew it")
    for run in study.runs_of(game):
        if weights_digest(study, run) not in (None, summary["trained"][run.name]):
            raise RnadError(f"{path} was made with other weights of {run.name}", remedy)
    return summary


def require_present_software(study: Study, game: str) -> None:
    """Refuses results if any stage behind them ran with other code or numeric libraries."""
    keys = [evaluation_key(study, game), collect_key(study, game)]
    keys += [run_key(study, run) for run in study.runs_of(game)]
    if read_summary(study, game)["software"] != digest([key.software for key in keys]):
        raise RnadError(
            f"the results of {game} come from other code or library versions; run `dvc repro` to "
            "renew them"
        )
