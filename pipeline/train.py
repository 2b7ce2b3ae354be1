"""The train stage: one named run, once for each seed.

Training happens in the study's work folder, under a key made of the settings, the collected data
and the code. The run's artifacts are copied from there once every seed is finished.
"""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import filelock
import jax

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles, agent_name, numbered_folders
from pipeline.artifacts.seed_run import SeedRun, final_row, headline
from pipeline.artifacts.sources import matching_seed, source_runs
from pipeline.artifacts.trained import RunRecord, is_current, read_record, write_record
from pipeline.cli.interrupts import deferred_stop
from pipeline.cli.terminal import say
from pipeline.results.tables import read_numbers
from pipeline.study import Run, Study
from pipeline.study.loading import locate
from pipeline.tracking.live import LiveRun
from rnad_core.agents.catalog import make_agent
from rnad_core.agents.checkpoint import load_agent
from rnad_core.errors import DivergedError
from rnad_core.evaluation.monitor import Monitor
from rnad_core.storage import replacing_folder
from rnad_core.training import cluster
from rnad_core.training.loop import Progress, Row, Trainer
from rnad_core.training.placement import describe_device

Watch: TypeAlias = Callable[[int, Sequence[Row]], None] | None
"""Is shown a seed's rows as they come, and may stop the run by raising."""


def train(
    study: Study, name: str, *, tracking: bool = True, fresh: bool = False, watch: Watch = None
) -> None:
    job = _Job(study, study.runs[name], tracking)
    with alone(job.work.parent, name):
        if fresh:
            shutil.rmtree(job.work, ignore_errors=True)
        job.train_every_seed(watch)
        job.publish()


def train_together(study: Study, name: str, *, tracking: bool, fresh: bool) -> None:
    """In each of several processes that have joined. They all read the study, and one writes."""
    job = _Job(study, study.runs[name], tracking)
    job.trained_sources()
    if jax.process_index():
        # Only the leader can save the run, so it alone decides when to stop.
        with deferred_stop():
            job.follow()
        return
    try:
        train(study, name, tracking=tracking, fresh=fresh)
    finally:
        if not isinstance(sys.exception(), cluster.PeerLostError):
            cluster.announce(0, 0, None)


class _Job:
    def __init__(self, study: Study, run: Run, tracking: bool) -> None:
        self._study, self._run, self._tracking = study, run, tracking
        self._collected = Collected.open(study, run.game)
        self._record = RunRecord.of(study, run, self._collected.checksum)
        self._output = study.layout.trained(run.game, run.name)
        self.work = study.layout.work / "runs" / run.name / self._record.training_key

    def train_every_seed(self, watch: Watch = None) -> None:
        run, sources = self._run, source_runs(self._study, self._run)
        device = describe_device(run.settings)
        results = {s.name: _Job(self._study, s, self._tracking).result() for s in sources}
        trainer, start = self._trainer(results)
        algorithm = f"{run.settings.learner} ({self._record.variant})"
        say(f"{run.name}: {algorithm} on {self._study.games[run.game].name}, {device}")
        with LiveRun(self._study.layout, self._record, enabled=self._tracking) as live:
            for seed in run.seeds:
                try:
                    self._train_seed(trainer, start, seed, live, watch)
                except DivergedError as error:
                    where = f"(the last good checkpoint is {self._keep_last_good(seed)})"
                    error.args = (f"{agent_name(run.name, seed)}: {error} {where}",)
                    raise
            live.log_means([SeedFiles.under(self.work, seed) for seed in run.seeds])

    def follow(self) -> None:
        trainer, start = self._trainer(self.trained_sources())
        trainer.follow(start)

    def trained_sources(self) -> dict[str, Path]:
        folders = {}
        for source in source_runs(self._study, self._run):
            read_record(self._study, source)
            folders[source.name] = self._study.layout.trained(source.game, source.name)
        return folders

    def _trainer(self, results: dict[str, Path]) -> tuple[Trainer, Callable[[int], Progress]]:
        """And how each seed starts. `results` has the folders of the runs that this one needs."""
        settings, collected = self._run.settings, self._collected
        game = collected.game()
        monitor = Monitor(game, settings.monitor_games, collected.probes())
        decisions = collected.decisions() if settings.offline_updates else None
        trainer = Trainer(game, settings, monitor, decisions)

        def source(name: str, seed: int) -> str:
            if name not in results:
                return locate(name, self._study.layout.root)
            folder = SeedFiles.under(results[name], matching_seed(self._study.runs[name], seed))
            return str(folder.final.absolute())

        def start(seed: int) -> Progress:
            weights = settings.start_from and load_agent(source(settings.start_from, seed)).weights
            opponent = (
                make_agent(source(settings.opponent, seed), game) if settings.opponent else None
            )
            return trainer.start(seed, weights or None, opponent)

        return trainer, start

    def publish(self) -> None:
        with replacing_folder(self._output) as folder:
            for seed in self._run.seeds:
                self._copy_seed(folder, seed)
            write_record(folder, self._record)
        for outdated in self.work.parent.iterdir():
            if outdated != self.work:
                shutil.rmtree(outdated)

    def result(self) -> Path:
        """The folder of the run's seeds, for a run that needs them.

        DVC may start that run first. This one is then trained in the work folder, where its own
        stage will find it finished.
        """
        if is_current(self._output, self._record):
            return self._output
        with alone(self.work.parent, self._run.name):
            self.train_every_seed()
        return self.work

    def _train_seed(
        self,
        trainer: Trainer,
        start: Callable[[int], Progress],
        seed: int,
        live: LiveRun,
        watch: Watch,
    ) -> None:
        files, label = SeedFiles.under(self.work, seed), agent_name(self._run.name, seed)

        def on_row(rows: Sequence[Row], speed: float | None) -> None:
            live.log(seed, files, rows, speed)
            if watch:
                watch(seed, rows)

        with live.seed(seed, files):
            if files.final.exists():
                took = "trained before"
                on_row(read_numbers(files.metrics), None)
            else:
                started, states = time.monotonic(), self.work / "resume" / str(seed)
                with deferred_stop() as stop:
                    SeedRun(trainer, start(seed), files, states, label, on_row).finish(stop)
                took = f"{time.monotonic() - started:.0f} s"
        row = final_row(files)
        say(f"{label}: {headline(row)} after {row['update']:,} updates ({took})")

    def _keep_last_good(self, seed: int) -> Path:
        """Shows a failed seed among the artifacts too, unless an earlier result stands there."""
        files = SeedFiles.under(self.work, seed)
        if not self._output.exists():
            with replacing_folder(self._output) as folder:
                self._copy_seed(folder, seed)
            files = SeedFiles.under(self._output, seed)
        return numbered_folders(files.checkpoints)[-1]

    def _copy_seed(self, destination: Path, seed: int) -> None:
        shutil.copytree(
            SeedFiles.under(self.work, seed).folder, SeedFiles.under(destination, seed).folder
        )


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
