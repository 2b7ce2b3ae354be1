"""The training that a study no longer uses, which `rnad clean` lists and deletes."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts.earlier import earlier_training
from pipeline.artifacts.keys import run_key
from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.trained import find_record
from pipeline.artifacts.work import locked
from pipeline.study import Run, Study
from pipeline.study.named_files import paths_in


class Leftover(NamedTuple):
    folder: Path
    run: str
    reason: str

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())

    @property
    def finished_seeds(self) -> int:
        return sum(folder.is_dir() for folder in self.folder.rglob("final"))


def leftovers(study: Study) -> list[Leftover]:
    """Never what the params describe or name now, nor the copy of what a run's artifacts hold."""
    found, layout = list[Leftover](), study.layout
    for folder in _folders(layout.attempts("*").parent, "*/*"):
        if run := study.runs.get(folder.parent.name):
            found += _in_attempt(study, run, folder)
        else:
            found.append(Leftover(folder, folder.parent.name, "the run is not in the params"))
    outputs = {study.output_of(run) for run in study.runs.values()}
    grids = {layout.trained(run.game, run.entry) for run in study.runs.values()} - outputs
    folders = _folders(layout.trained("*", "*").parents[1], "*/[!.]*")
    for folder in (*folders, *(x for grid in sorted(grids) for x in _folders(grid, "[!.]*"))):
        if folder not in outputs | grids:
            found.append(Leftover(folder, folder.name, "the run is not in the params"))
    named = (path for _, path in paths_in(study.as_params(), layout.root))
    needed = {path.resolve() for path in (*_yet_to_take_over(study), *named)}
    return [x for x in found if not any(_overlap(x.folder.resolve(), path) for path in needed)]


def delete(study: Study, leftover: Leftover) -> None:
    with locked(study.layout.attempts(leftover.run), leftover.run):
        # A training that held the lock may have published this very folder.
        if leftover in leftovers(study):
            if leftover.folder.name.startswith("seed-"):
                shutil.rmtree(SeedFiles(leftover.folder).ended, ignore_errors=True)
            shutil.rmtree(leftover.folder)


def _yet_to_take_over(study: Study) -> Iterator[Path]:
    """The earlier training of each run that was renamed, made longer, or given more seeds."""
    for run in study.runs.values():
        output = study.output_of(run)
        record = find_record(output)
        if record and record.key == run_key(study, run) and set(run.seeds) <= set(record.seeds):
            continue
        for earlier in earlier_training(study, run):
            is_own = earlier.folder.parent == study.layout.attempts(run.name)
            if not (is_own and earlier.is_same_length):
                yield earlier.folder


def _overlap(folder: Path, other: Path) -> bool:
    return folder.is_relative_to(other) or other.is_relative_to(folder)


def _in_attempt(study: Study, run: Run, folder: Path) -> Iterator[Leftover]:
    record, published = find_record(folder), find_record(study.output_of(run))
    is_published = published and published.training_key == folder.name
    if not (is_published or (record and record.key == run_key(study, run))):
        yield Leftover(folder, run.name, "trained with other settings, files or code")
        return
    seeds = {*run.seeds, *(published.seeds if published and is_published else ())}
    for seed in _folders(folder, "seed-*"):
        if seed.suffix:
            yield Leftover(seed, run.name, "damaged, or replaced by --fresh")
        elif seed.name not in {f"seed-{number}" for number in seeds}:
            yield Leftover(seed, run.name, "the seed is not in the params")


def _folders(parent: Path, pattern: str) -> list[Path]:
    return sorted(path for path in parent.glob(pattern) if path.is_dir() and not path.is_symlink())
