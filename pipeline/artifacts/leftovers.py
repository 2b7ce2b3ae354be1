"""The training that a study no longer uses, which `rnad clean` lists and deletes."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts.earlier import earlier_training
from pipeline.artifacts.keys import run_key
from pipeline.artifacts.trained import find_record
from pipeline.artifacts.work import alone
from pipeline.study import Run, Study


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
    """Never what the params describe now, nor the copy of what a run's artifacts hold."""
    found, layout = list[Leftover](), study.layout
    # What a renamed or a longer run has yet to take over is still of use.
    wanted = {
        earlier.folder
        for run in study.runs.values()
        if not _is_published(study, run)
        for earlier in earlier_training(study, run)
        if earlier.record.name != run.name or not earlier.is_same_length
    }
    for folder in _folders(layout.attempts("*").parent, "*/*"):
        if run := study.runs.get(folder.parent.name):
            found += _in_attempt(study, run, folder)
        else:
            found.append(Leftover(folder, folder.parent.name, "the run is not in the params"))
    outputs = {layout.trained(run.game, run.name) for run in study.runs.values()}
    grids = {layout.trained(run.game, run.entry) for run in study.runs.values()} - outputs
    folders = _folders(layout.trained("*", "*").parents[1], "*/[!.]*")
    for folder in (*folders, *(x for grid in sorted(grids) for x in _folders(grid, "[!.]*"))):
        if folder not in outputs | grids:
            found.append(Leftover(folder, folder.name, "the run is not in the params"))
    return [x for x in found if not any(folder.is_relative_to(x.folder) for folder in wanted)]


def _is_published(study: Study, run: Run) -> bool:
    record = find_record(study.layout.trained(run.game, run.name))
    return bool(record and record.key == run_key(study, run))


def delete(study: Study, leftover: Leftover) -> None:
    with alone(study.layout.attempts(leftover.run), leftover.run):
        # A training that held the lock may have published this very folder.
        if leftover in leftovers(study):
            shutil.rmtree(leftover.folder)


def _in_attempt(study: Study, run: Run, folder: Path) -> Iterator[Leftover]:
    record, published = find_record(folder), find_record(study.layout.trained(run.game, run.name))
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
