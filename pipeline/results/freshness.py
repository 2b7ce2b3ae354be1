"""Whether another study's results are those of its params, without running its modules.

A result's key cannot always tell: it needs the modules, the checkpoints that the params name, and
the defaults of its own release. So the report records its inputs as they were written.
"""

import ast
import contextlib
import warnings
from pathlib import Path
from typing import Any

from pipeline.artifacts.code import without_docstrings
from pipeline.artifacts.keys import digest
from pipeline.results.summary import read_stored, read_summary
from pipeline.study import Study
from pipeline.study.loading import load_study
from rnad_core import storage
from rnad_core.errors import RnadError, RnadWarning, warn
from rnad_core.settings import lower_keys

FORMAT = storage.Format("record of a report's inputs", 1)
_FILE = "inputs.json"


def record_inputs(study: Study) -> None:
    """Writes down what the report came from. The summaries must have been checked already."""
    layout = study.layout
    games = {
        game: _inputs(layout.root, study.written, read_stored(layout.report(game)))
        for game in study.games
    }
    storage.write_versioned(layout.reports / _FILE, FORMAT, {"games": games})


def require_fresh(root: Path, params: Any, game: str, summary: dict[str, Any]) -> Study | None:
    """Refuses stale results. Returns the study if it had to be loaded to tell."""
    path, now = root / "reports" / _FILE, _inputs(root, params, summary)
    then = storage.read_versioned(path, FORMAT)["games"].get(game, {}) if path.is_file() else {}
    if not (changed := [name for name in now if now[name] != then.get(name)]):
        return None
    if not lower_keys(params).get("modules"):
        quiet = warnings.catch_warnings(action="ignore", category=RnadWarning)
        with contextlib.suppress(RnadError), contextlib.chdir(root), quiet:
            read_summary(study := load_study(Path("params.yaml")), game)
            return study
    if "game_modules" not in summary:
        warn(f"the results of {game} are an earlier release's, and may not be of these params")
        return None
    cause = f"{changed[0]} has changed since" if then else "no report vouches for them"
    raise RnadError(f"the results of {game} are stale: {cause}; run `dvc repro` in that study")


def _inputs(root: Path, params: Any, summary: dict[str, Any]) -> dict[str, str]:
    """A file that is not here, as outside a git revision, is left out."""
    files = {name: _content(root / name) for name in summary["files"] if (root / name).is_file()}
    return {"params.yaml": digest(repr(params)), **files, "summary.json": digest(summary)}


def _content(file: Path) -> str:
    """Line ends do not count, and nor do a module's comments."""
    content = file.read_bytes()
    if file.suffix == ".py":
        with contextlib.suppress(SyntaxError, ValueError):
            content = ast.unparse(without_docstrings(content)).encode()
    return storage.text_checksum(content)[:16]
