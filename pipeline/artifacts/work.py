"""Where a run is trained: a folder for each training digest, outside the outputs that DVC deletes.

Nothing here deletes a finished seed. What is replaced stays, until `rnad clean` removes it.
"""

import dataclasses
import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path

import filelock

from pipeline.artifacts.paths import Layout, SeedFiles
from pipeline.artifacts.seals import copy_seed, damaged_file, seals_digest
from pipeline.artifacts.trained import RunRecord, find_record, write_record
from pipeline.cli.terminal import say
from rnad_core.storage import replacing_folder

_FRESH = "fresh"


@dataclasses.dataclass(frozen=True)
class Work:
    layout: Layout
    record: RunRecord

    @property
    def folder(self) -> Path:
        return self.layout.attempts(self.record.name) / self.record.training_key

    @property
    def output(self) -> Path:
        return self.layout.trained(self.record.game_key, self.record.name)

    def seed(self, seed: int) -> SeedFiles:
        return SeedFiles.under(self.folder, seed)

    @property
    def seeds(self) -> list[SeedFiles]:
        return [self.seed(seed) for seed in self.record.seeds]

    def lock(self) -> filelock.AcquireReturnProxy:
        return locked(self.folder.parent, self.record.name)

    def is_published(self) -> bool:
        """Whether the artifacts hold this very run, whole."""
        seeds = (SeedFiles.under(self.output, seed) for seed in self.record.seeds)
        return find_record(self.output) == self.record and not any(map(damaged_file, seeds))

    @property
    def is_fresh(self) -> bool:
        """From `--fresh` until its result is published, no earlier training may be taken in."""
        return (self.folder / _FRESH).exists()

    def prepare(self, *, fresh: bool = False) -> None:
        """Afterwards each seed is either finished and whole, or still to be trained."""
        self._set_damage_aside()
        write_record(self.folder, self._stored_record())
        if fresh:
            (self.folder / _FRESH).touch()
            for files in self.seeds:
                _set_aside(files)

    def publish(self) -> None:
        record, weights = self._stored_record(), seals_digest(self.folder, self.record.seeds)
        if self.is_fresh and weights and weights != seals_digest(self.output, record.seeds):
            record = dataclasses.replace(record, retrained=weights)
            write_record(self.folder, record)
        with replacing_folder(self.output) as folder:
            for seed in record.seeds:
                copy_seed(self.seed(seed), SeedFiles.under(folder, seed))
            write_record(folder, record)
        (self.folder / _FRESH).unlink(missing_ok=True)

    def lacking(self, output: Path) -> list[int]:
        """The whole seeds in `output` that are missing here, damaged, or have other weights."""

        def lacks(seed: int) -> bool:
            published = SeedFiles.under(output, seed)
            if not self.record.inputs:
                return published.final.exists() and not self.seed(seed).final.exists()
            is_same = seals_digest(output, [seed]) == seals_digest(self.folder, [seed])
            is_kept = is_same and not damaged_file(self.seed(seed))
            return not (is_kept or damaged_file(published))

        return [] if self.is_fresh else list(filter(lacks, self.record.seeds))

    def take_in(self, output: Path) -> None:
        """The artifacts come first: they are what `dvc pull` brought, and what was evaluated."""
        self._set_damage_aside()
        for seed in self.lacking(output):
            write_record(self.folder, self.record)
            _set_aside(self.seed(seed))
            copy_seed(SeedFiles.under(output, seed), self.seed(seed))

    def _stored_record(self) -> RunRecord:
        stored = find_record(self.folder) or self.record
        return dataclasses.replace(self.record, retrained=stored.retrained)

    def _set_damage_aside(self) -> None:
        for files in self.seeds if self.record.inputs else ():
            has_ended = files.is_finished() or (files.final.exists() and not files.is_begun())
            if has_ended and (file := damaged_file(files)):
                _set_aside(files)
                say(f"warning: {file} is damaged, so that copy of the seed is set aside")


def _set_aside(files: SeedFiles) -> None:
    """Leaves the seed to be trained from the start. Only an unfinished one is deleted."""
    if files.final.exists() or files.is_finished():
        names = (files.folder.with_suffix(f".replaced-{n}") for n in itertools.count(1))
        files.folder.rename(next(name for name in names if not name.exists()))
    for folder in (files.states, files.ended, files.folder):
        shutil.rmtree(folder, ignore_errors=True)


def keep_outputs(layout: Layout, outputs: Iterable[Path]) -> None:
    """Takes in the seeds that only these folders of the artifacts hold, before they are replaced.

    The runs of a grid lie one level below their folder.
    """
    for folder in (x for output in outputs for x in (output, *sorted(output.glob("[!.]*")))):
        if (record := find_record(folder)) and (work := Work(layout, record)).lacking(folder):
            with work.lock():
                if find_record(folder) == record:
                    work.take_in(folder)


def locked(folder: Path, name: str) -> filelock.AcquireReturnProxy:
    """Killing DVC leaves its stage running, so a second `dvc repro` may find the run in use."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        return lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"{name}: another process is at work on it; waiting for that")
        return lock.acquire()
