"""`run.json`, which says what a folder of seeds was trained from."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.keys import Key, Spelling, digest, run_key, versions
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.seals import damaged_file, seals_digest
from pipeline.study import Run, Study
from rnad_core import storage
from rnad_core.errors import RnadError
from rnad_core.settings import lower_keys, parse, plain
from rnad_core.training.placement import Placement

FORMAT = storage.Format("run record", 1, sealed=True)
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
    """A digest of the kinds of device that trained the runs which this one takes agents from."""
    collected: str
    """A digest of the collected files that the run reads."""
    code: str
    versions: dict[str, str]
    device: str
    inputs: str = ""
    """The settings' part of the run's digest. Release 0.1.0 stored none, and sealed no seed."""
    files: dict[str, str] = dataclasses.field(default_factory=dict)
    retrained: str = dataclasses.field(default="", compare=False)
    """A digest of the seeds, if `--fresh` put them in the place of other weights."""
    release: str = dataclasses.field(default="", compare=False)
    """Of this package. Release 0.1.0 stored none."""

    @classmethod
    def of(cls, study: Study, run: Run, collected: Collected) -> "RunRecord":
        key = run_key(study, run)
        return cls(
            name=run.name,
            game_key=run.game,
            seeds=run.seeds,
            variant=run.settings.variant_label(),
            game=plain(study.games[run.game].settings),
            settings=run.settings.as_params(),
            sources=digest(source_devices(study, run)),
            collected=collected.digest(games=learns_offline(study, run)),
            code=key.code,
            versions=key.versions,
            device=device_kind(study, run) or _placed(run),
            inputs=key.settings,
            files=key.files,
            release=_release(),
        )

    @property
    def key(self) -> Key:
        return Key(self.inputs, self.files, self.code, self.versions)

    @property
    def training_key(self) -> str:
        """Equal digests give equal weights, seed for seed, so no work under one is repeated."""
        if not self.inputs:
            return digest([self.settings, self.sources, self.collected, self.code, self.versions])
        return digest([plain(self.key), self.collected, self.device, self.sources])

    @property
    def identity(self) -> str:
        """One MLflow run stands for each identity."""
        return digest([self.training_key, self.name, self.game_key, self.seeds, self.device])

    def changes_since(self, study: Study) -> list[str]:
        """How this machine differs from the one that trained the run."""
        run = study.runs[self.name]
        here = run_key(study, run)
        then = {"the code": self.code, "the device": self.device, **self.versions}
        now = {"the code": here.code, "the device": _placed(run), **here.versions}
        return [f"{k} was {then.get(k)} and is {v}" for k, v in now.items() if then.get(k) != v]


def device_kind(study: Study, run: Run) -> str | None:
    """The kind that the run would train on here. If it cannot train here, that which trained it.

    So a cluster's login node can go on with what the cluster's GPUs have finished.
    """
    with contextlib.suppress(RnadError):
        return _placed(run)
    for folder, record in records_with(study, run, run_key(study, run)):
        if all(SeedFiles.under(folder, seed).is_finished() for seed in run.seeds):
            return record.device
    return None


def records_with(study: Study, run: Run, key: Key) -> Iterator[tuple[Path, RunRecord]]:
    """The run's folders with this digest: its artifacts, and then its attempts, latest first."""
    attempts = study.layout.attempts(run.name).glob(f"*/{_FILE}")
    latest = sorted(attempts, key=lambda file: -file.stat().st_mtime_ns)
    for folder in (study.output_of(run), *(file.parent for file in latest)):
        if (record := find_record(folder)) and record.key == key:
            yield folder, record


def source_devices(study: Study, run: Run) -> list[str | None]:
    return [device_kind(study, x) for x in study.with_ancestors([run])[:-1]]


def learns_offline(study: Study, run: Run) -> bool:
    """Whether the collected games reach the run's weights, directly or through a source."""
    return any(x.settings.offline_updates for x in study.with_ancestors([run]))


def _placed(run: Run) -> str:
    return str(Placement.of(run.settings).home.device_kind)


def write_record(folder: Path, record: RunRecord) -> None:
    storage.write_versioned(folder / _FILE, FORMAT, plain(record))


def find_record(folder: Path) -> RunRecord | None:
    """A folder's record, whatever it was trained from. None, if it is missing or damaged."""
    try:
        return _read(folder / _FILE, "")
    except (FileNotFoundError, NotADirectoryError, RnadError):
        return None


def read_record(study: Study, run: Run, *, whole: bool = True) -> RunRecord:
    """The record of a finished run, which must have been trained as the study now says.

    With `whole`, every file of its seeds must also match its checksum.
    """
    folder, remedy = study.output_of(run), f"run `rnad train {run.name}`"
    if not (folder / _FILE).is_file():
        raise RnadError(f"{run.name} is not trained; {remedy} first")
    spell, game = as_stored(study), plain(study.games[run.game].settings)
    record, key = _read(folder / _FILE, remedy), run_key(study, run, spell)
    stored = record.key
    # Release 0.1.0 stored no digest, so the settings themselves are compared.
    if not record.inputs and (record.settings, record.game) == (spell(run), game):
        stored = dataclasses.replace(key, code=record.code, versions=record.versions)
    if set(record.seeds) != set(run.seeds):
        raise RnadError(f"{run.name} was trained with other seeds; {remedy}")
    key.require(stored, f"{run.name} was trained", remedy)
    for seed in run.seeds if whole and record.inputs else ():
        if file := damaged_file(SeedFiles.under(folder, seed)):
            raise RnadError(f"{file} is missing, cut short or damaged; {remedy}")
    return record


def as_stored(study: Study) -> Spelling:
    """Spells each run's settings with the keys that its record has, to compare them with it.

    So a result stays readable when a later release adds a key, removes one or changes a default.
    """

    def spell(run: Run) -> Any:
        if not (record := find_record(study.output_of(run))):
            return plain(run.settings)
        return _respelled(run.settings, record.settings, run.given, record.release == _release())

    return spell


def _respelled(settings: Any, stored: Any, given: Any, with_defaults: bool) -> Any:
    """A key counts if the user has set it, or `with_defaults` if it is stored. Any other keeps its
    stored value."""
    now = plain(settings)
    if not (dataclasses.is_dataclass(settings) and isinstance(stored, dict)):
        return now
    given = lower_keys(given) if isinstance(given, dict) else {}
    return stored | {
        key: _respelled(getattr(settings, key), stored.get(key), given.get(key), with_defaults)
        for key in now
        if key in given or (with_defaults and key in stored)
    }


def _release() -> str:
    return versions("rnad-pipeline")["rnad-pipeline"]


def require_data(record: RunRecord, collected: Collected) -> None:
    """Refuses a run that did not read the files that are collected now."""
    study = collected.study
    reads_games = learns_offline(study, study.runs[record.name])
    if record.collected not in (collected.digest(games=reads_games), collected.manifest_digest):
        raise RnadError(
            f"{record.name} was trained on other collected data; run `rnad train {record.name}`"
        )


def weights_digest(study: Study, run: Run) -> str | None:
    """Changes with any file of the run's seeds. None, if they are not on this machine."""
    return seals_digest(study.output_of(run), run.seeds)


def _read(path: Path, remedy: str) -> RunRecord:
    fields = storage.read_versioned(path, FORMAT, remedy)
    try:
        return parse(RunRecord, fields)
    except RnadError:
        raise RnadError(f"{path} is damaged; {remedy}") from None
