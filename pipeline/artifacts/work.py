"""Where a run is trained: a folder for each training key, outside the outputs that DVC deletes.

Nothing here deletes a finished seed. What is replaced stays, until `rnad clean` removes it.
"""

import contextlib
import dataclasses
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from pipeline.artifacts.paths import Layout, SeedFiles, ended, states_of
from pipeline.artifacts.seals import copy_seed, damaged_file
from pipeline.artifacts.trained import RunRecord, find_record, write_record
from pipeline.cli.terminal import say
from rnad_core.storage import replacing_folder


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

    def states(self, seed: int) -> Path:
        return states_of(self.folder, seed)

    def is_finished(self, seed: int) -> bool:
        return self.seed(seed).seal.exists()

    def is_published(self) -> bool:
        """Whether the artifacts hold this very run, whole."""
        seeds = (SeedFiles.under(self.output, seed) for seed in self.record.seeds)
        return find_record(self.output) == self.record and not any(map(damaged_file, seeds))

    def prepare(self, *, fresh: bool = False) -> None:
        """Afterwards each seed is either finished and whole, or still to be trained."""
        self._set_damage_aside()
        if published := find_record(self.output):
            Work(self.layout, published)._keep_output()
        for seed in self.record.seeds if fresh else ():
            if self.is_finished(seed):
                self._set_aside(seed)
            for unfinished in (self.states(seed), self.seed(seed).folder):
                shutil.rmtree(unfinished, ignore_errors=True)
        write_record(self.folder, self.record)

    def publish(self) -> None:
        with replacing_folder(self.output) as folder:
            for seed in self.record.seeds:
                copy_seed(self.seed(seed), SeedFiles.under(folder, seed))
            write_record(folder, self.record)

    def _keep_output(self) -> None:
        """Takes in the whole seeds that only the artifacts have, as after `dvc pull`."""
        self._set_damage_aside()
        for seed in self.record.seeds:
            published = SeedFiles.under(self.output, seed)
            if self.seed(seed).final.exists() or self.is_begun(seed):
                continue
            if published.final.exists() and not (self.record.inputs and damaged_file(published)):
                copy_seed(published, self.seed(seed))
                write_record(self.folder, self.record)

    def _set_damage_aside(self) -> None:
        for seed in self.record.seeds if self.record.inputs else ():
            files = self.seed(seed)
            has_ended = files.seal.exists() or (files.final.exists() and not self.is_begun(seed))
            if has_ended and (file := damaged_file(files)):
                self._set_aside(seed)
                say(f"warning: {file} is damaged, so that copy of the seed is set aside")

    def is_begun(self, seed: int) -> bool:
        return any(self.states(seed).glob("[!.]*"))

    def _set_aside(self, seed: int) -> None:
        for states in (self.states(seed), ended(self.states(seed))):
            shutil.rmtree(states, ignore_errors=True)
        folder = self.seed(seed).folder
        names = (folder.with_name(f"{folder.name}.replaced-{n}") for n in itertools.count(1))
        folder.rename(next(name for name in names if not name.exists()))


@contextlib.contextmanager
def alone(folder: Path, name: str) -> Iterator[None]:
    """Killing DVC leaves its stage running, so a second `dvc repro` may find the run in use."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"{name}: another process is at work on it; waiting for that")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
