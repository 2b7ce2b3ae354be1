"""The train stage: one named run, once for each seed.

Training happens in the study's work folder, under a key made of the settings, the collected data
and the code. The run's artifacts are copied from there once every seed is finished.
"""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import filelock

from pipeline.collected import Collected
from pipeline.config import Run, Study
from pipeline.interrupts import deferred_stop
from pipeline.layout import SeedFiles, agent_name, numbered_folders
from pipeline.seed_run import SeedRun, headline
from pipeline.tables import read_numbers
from pipeline.terminal import say
from pipeline.tracking.live import LiveRun
from pipeline.trained import RunRecord, write_record
from rnad_core.errors import DivergedError
from rnad_core.evaluation.monitor import Monitor
from rnad_core.storage import replacing_folder
from rnad_core.training.loop import Row, Trainer

Watch: TypeAlias = Callable[[int, Sequence[Row]], None] | None
"""Is shown a seed's rows as they come, and may stop the run by raising."""


def train(
    study: Study, name: str, *, tracking: bool = True, fresh: bool = False, watch: Watch = None
) -> None:
    run, collected = study.runs[name], Collected.open(study, study.runs[name].game)
    record = RunRecord.of(study, run, collected.checksum)
    work = study.layout.work / "runs" / name / record.training_key
    output = study.layout.trained(run.game, name)
    trainer = _trainer(run, collected)
    with alone(work.parent, name):
        if fresh:
            shutil.rmtree(work, ignore_errors=True)
        algorithm = f"{run.settings.learner} ({record.variant})"
        say(f"{name}: {algorithm} on {record.game['name']}, {record.device}")
        with LiveRun(study.layout, record, enabled=tracking) as live:
            for seed in run.seeds:
                try:
                    _train_seed(trainer, run, seed, work, live, watch)
                except DivergedError as error:
                    kept = _keep_last_good(work, output, seed)
                    where = f"(the last good checkpoint is {kept})"
                    error.args = (f"{agent_name(name, seed)}: {error} {where}",)
                    raise
            live.log_means([SeedFiles.under(work, seed) for seed in run.seeds])
        with replacing_folder(output) as folder:
            for seed in run.seeds:
                _copy_seed(work, folder, seed)
            write_record(folder, record)
        for outdated in work.parent.iterdir():
            if outdated != work:
                shutil.rmtree(outdated)


def _trainer(run: Run, collected: Collected) -> Trainer:
    game, settings = collected.game(), run.settings
    monitor = Monitor(game, settings.monitor_games, collected.probes())
    return Trainer(
        game, settings, monitor, collected.decisions() if settings.offline_updates else None
    )


def _train_seed(
    trainer: Trainer, run: Run, seed: int, work: Path, live: LiveRun, watch: Watch
) -> None:
    files, label = SeedFiles.under(work, seed), agent_name(run.name, seed)

    def on_row(rows: Sequence[Row], speed: float | None) -> None:
        live.log(seed, files, rows, speed)
        if watch:
            watch(seed, rows)

    with live.seed(seed, files):
        if files.final.exists():
            took = "trained before"
            on_row(read_numbers(files.metrics), None)
        else:
            started, states = time.monotonic(), work / "resume" / str(seed)
            with deferred_stop() as stop:
                SeedRun(trainer, seed, files, states, label, on_row).finish(stop)
            took = f"{time.monotonic() - started:.0f} s"
    result = headline(read_numbers(files.metrics)[-1])
    say(f"{label}: {result} after {run.settings.updates:,} updates ({took})")


def _keep_last_good(work: Path, output: Path, seed: int) -> Path:
    """Shows a failed seed among the artifacts too, unless an earlier result stands there."""
    files = SeedFiles.under(work, seed)
    if not output.exists():
        with replacing_folder(output) as folder:
            _copy_seed(work, folder, seed)
        files = SeedFiles.under(output, seed)
    return numbered_folders(files.checkpoints)[-1]


def _copy_seed(source: Path, destination: Path, seed: int) -> None:
    shutil.copytree(SeedFiles.under(source, seed).folder, SeedFiles.under(destination, seed).folder)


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
