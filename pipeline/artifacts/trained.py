"""`run.json`, which says what a run's folder was trained from."""

import dataclasses
from pathlib import Path
from typing import Any

import jax

from pipeline.artifacts.keys import digest, training_code
from pipeline.artifacts.sources import sources_digest
from pipeline.study import Run, Study
from rnad_core import storage
from rnad_core.errors import Blame, RnadError
from rnad_core.settings import parse, plain

FORMAT = storage.Format("run record", 1)
_FILE = "run.json"


@dataclasses.dataclass(frozen=True)
class RunRecord:
    name: str
    game_key: str
    seeds: tuple[int, ...]
    variant: str
    game: dict[str, Any]
    settings: dict[str, Any]
    sources: str
    collected: str
    code: str
    versions: dict[str, str]
    device: str

    @classmethod
    def of(cls, study: Study, run: Run, collected: str) -> "RunRecord":
        return cls(
            **_wanted(study, run),
            collected=collected,
            device=_device(run.settings.device),
            **training_code(),
        )

    @property
    def training_key(self) -> str:
        """Equal keys give equal weights, seed for seed, so work under one key is never repeated."""
        return digest([self.settings, self.sources, self.collected, self.code, self.versions])

    @property
    def identity(self) -> str:
        """One MLflow run stands for each identity."""
        return digest([self.training_key, self.name, self.game_key, self.seeds, self.device])

    def changes_since(self) -> list[str]:
        """How this machine differs from the one that trained the run."""
        then = {"the code": self.code, "the device": self.device, **self.versions}
        here = training_code()
        now = {
            "the code": here["code"],
            "the device": _device(self.settings.get("device", "auto")),
            **here["versions"],
        }
        return [f"{k} was {then.get(k)} and is {v}" for k, v in now.items() if then.get(k) != v]


def _device(wanted: str) -> str:
    return str(jax.devices("cpu" if wanted == "cpu" else None)[0].device_kind)


def write_record(folder: Path, record: RunRecord) -> None:
    storage.write_json(folder / _FILE, FORMAT.header | plain(record))


def is_current(folder: Path, record: RunRecord) -> bool:
    """Whether the folder holds this very run."""
    return (folder / _FILE).is_file() and storage.read_versioned(folder / _FILE, FORMAT) == plain(
        record
    )


def read_record(study: Study, run: Run) -> RunRecord:
    """The record of a finished run, which must have been trained as `params.yaml` now says."""
    path = study.layout.trained(run.game, run.name) / _FILE
    if not path.is_file():
        raise RnadError(f"{run.name} is not trained; run `rnad train {run.name}` first")
    fields = storage.read_versioned(path, FORMAT)
    with Blame(str(path)):
        record = parse(RunRecord, fields)
    if any(getattr(record, name) != value for name, value in _wanted(study, run).items()):
        raise RnadError(f"{run.name} was trained with other settings; run `rnad train {run.name}`")
    return record


def _wanted(study: Study, run: Run) -> dict[str, Any]:
    return {
        "name": run.name,
        "game_key": run.game,
        "seeds": run.seeds,
        "variant": run.settings.variant_label(),
        "game": plain(study.games[run.game].settings),
        "settings": plain(run.settings),
        "sources": sources_digest(study, run),
    }
