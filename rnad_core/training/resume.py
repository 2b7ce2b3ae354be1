"""A run's `Progress` on disk."""

import dataclasses
from pathlib import Path
from typing import Any

from rnad_core import storage
from rnad_core.errors import Blame
from rnad_core.settings import Seed, Whole, parse, plain
from rnad_core.training.progress import Progress

FORMAT = storage.Format("resume state", 1, sealed=True)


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
    with Blame(str(folder)):
        counters = parse(_Counters, bundle.fields)
        return dataclasses.replace(
            fresh, **vars(counters), **storage.unflatten(_arrays(fresh), stored)
        )


def _arrays(progress: Progress) -> dict[str, Any]:
    names = "state", "playing", "sums", "logged_weights", "best_weights", "actors", "past"
    return {name: getattr(progress, name) for name in names}
