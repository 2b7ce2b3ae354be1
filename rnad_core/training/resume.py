"""A run's `Progress` on disk."""

import dataclasses
from pathlib import Path
from typing import Any

from rnad_core import storage
from rnad_core.errors import ErrorContext
from rnad_core.settings import Seed, Whole, parse, plain
from rnad_core.training.migration import migrated
from rnad_core.training.progress import Progress

FORMAT = storage.Format("resume state", 3, sealed=True)
"""Version 1 has no `best_critics`. Until a better row, the latest critics stand in for them."""


@dataclasses.dataclass(frozen=True)
class _Counters:
    seed: Seed
    update: Whole
    episodes: int
    decisions: int
    best_row: Whole
    rows: tuple[dict[str, Any], ...]


def save_progress(folder: Path, progress: Progress) -> None:
    counters = _Counters(*(getattr(progress, f.name) for f in dataclasses.fields(_Counters)))
    arrays = storage.flatten(_arrays(progress))
    storage.write_bundle(folder, FORMAT, plain(counters), {"state": arrays})


def counters_of(folder: Path) -> dict[str, int]:
    """A saved state's update and decisions, without its arrays."""
    counters = parse(_Counters, storage.open_bundle(folder, FORMAT).fields)
    return {"update": counters.update, "decisions": counters.decisions}


def load_progress(folder: Path, fresh: Progress) -> Progress:
    """Reads a state of the same run as `fresh`, which supplies the shapes and the opponent."""
    bundle = storage.open_bundle(folder, FORMAT)
    stored = bundle.arrays("state")
    if not any(name.startswith("best_critics") for name in stored):
        fresh = dataclasses.replace(fresh, best_critics=None)
    if bundle.version < 3:
        stored = migrated(stored, storage.flatten(_arrays(fresh)))
    with ErrorContext(str(folder)):
        counters = parse(_Counters, bundle.fields)
        return dataclasses.replace(
            fresh, **vars(counters), **storage.unflatten(_arrays(fresh), stored)
        )


def _arrays(progress: Progress) -> dict[str, Any]:
    names = ["state", "playing", "sums", "logged_weights", "actors", "past"]
    names += ["best_weights", "best_critics"]
    return {name: getattr(progress, name) for name in names}
