"""Trains one seed against the clock and the disk: progress, checkpoints, and a state to resume."""

import dataclasses
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles, numbered_folders
from pipeline.artifacts.seals import seal
from pipeline.artifacts.sources import matching_seed
from pipeline.cli.interrupts import Stop
from pipeline.cli.terminal import progress_bar, say
from pipeline.results.tables import read_numbers, write_table
from pipeline.study import Run
from pipeline.study.loading import locate
from rnad_core.agents.catalog import make_agent
from rnad_core.agents.checkpoint import load_agent, read_manifest, save_checkpoint
from rnad_core.errors import RnadError
from rnad_core.evaluation.monitor import Monitor
from rnad_core.training.loop import Progress, Row, Trainer
from rnad_core.training.resume import load_progress, save_progress

_SECONDS_PER_CHUNK = 0.5
"""How long Ctrl-C and the progress bar may have to wait."""
_SECONDS_BETWEEN_SAVES = 10

Start: TypeAlias = Callable[[int], Progress]
"""Takes a seed, and gives its state before the first update."""


def make_trainer(run: Run, collected: Collected, sources: dict[str, Path]) -> tuple[Trainer, Start]:
    """`sources` has the folders of the runs that this one takes agents from."""
    settings, study, game = run.settings, collected.study, collected.game()
    monitor = Monitor(game, settings.monitor_games, collected.probes())
    decisions = collected.decisions() if settings.offline_updates else None
    trainer = Trainer(game, settings, monitor, decisions)

    def source(name: str, seed: int) -> str:
        if name not in sources:
            return locate(name, study.layout.root)
        files = SeedFiles.under(sources[name], matching_seed(study.runs[name], seed))
        return str(files.final.absolute())

    def start(seed: int) -> Progress:
        weights = settings.start_from and load_agent(source(settings.start_from, seed)).weights
        opponent = make_agent(source(settings.opponent, seed), game) if settings.opponent else None
        return trainer.start(seed, weights or None, opponent)

    return trainer, start


@dataclasses.dataclass(frozen=True)
class SeedRun:
    trainer: Trainer
    fresh: Progress
    files: SeedFiles
    states: Path
    label: str
    on_row: Callable[[Sequence[Row], float | None], None]
    """Takes all the rows so far, and the decisions a second since the one before the last."""

    def finish(self, stop: Stop) -> None:
        """Trains to the end, from the last saved state if there is one."""
        trainer, progress = self.trainer, self._first_progress()
        self.on_row(progress.rows, None)
        pace, save_at = _Pace(), time.monotonic() + _SECONDS_BETWEEN_SAVES
        with progress_bar(self.label, trainer.settings.budget[1], trainer.spent(progress)) as show:
            while not trainer.is_finished(progress):
                before, progress = progress, pace.advance(trainer, progress)
                now = time.monotonic()
                if stop.requested or now > save_at or trainer.is_checkpoint(progress):
                    self._save(progress)
                    # A large state is saved less often, so that saving stays a small share.
                    save_at = now + max(_SECONDS_BETWEEN_SAVES, 50 * (time.monotonic() - now))
                if len(progress.rows) > len(before.rows):
                    self.on_row(progress.rows, pace.take_speed())
                show(trainer.spent(progress), headline(progress.rows[-1]))
                stop.raise_if_requested(f"{self.label} is saved at update {progress.update}")
        save_checkpoint(self.files.final, *trainer.checkpoint(progress, final=True))
        seal(self.files)
        shutil.rmtree(self.states)

    def _first_progress(self) -> Progress:
        fresh = self.fresh
        for folder in reversed(numbered_folders(self.states)):
            try:
                progress = load_progress(folder, fresh)
            except RnadError as damage:
                cause = str(damage).partition(";")[0]
                say(f"warning: {self.label} passes over a saved state, as {cause}")
                shutil.rmtree(folder)
            else:
                say(f"{self.label}: going on from update {progress.update}")
                return progress
        self._save(fresh)
        return fresh

    def _save(self, progress: Progress) -> None:
        # The state goes last, so whatever comes before a saved state is already on disk.
        if self.trainer.is_checkpoint(progress):
            folder = self.files.checkpoints / str(progress.update)
            save_checkpoint(folder, *self.trainer.checkpoint(progress))
        write_table(self.files.metrics, progress.rows, columns=progress.rows[-1])
        save_progress(self.states / str(progress.update), progress)
        for stale in numbered_folders(self.states)[:-2]:
            shutil.rmtree(stale)


def final_row(files: SeedFiles) -> Row:
    """The row of a finished seed's final checkpoint."""
    update = read_manifest(files.final).update
    return next(row for row in read_numbers(files.metrics) if row["update"] == update)


def headline(row: Row) -> str:
    if "nash_conv" in row:
        return f"NashConv {row['nash_conv']:.4f} (exploitability {row['nash_conv'] / 2:.4f})"
    if "win_rate_vs_uniform" not in row:
        return f"mean return {row['mean_return']:.4g}"
    return f"wins {row['win_rate_vs_uniform']:.1%} against uniform"


class _Pace:
    """Sizes each chunk of updates by the clock. The weights do not depend on the sizes."""

    def __init__(self) -> None:
        self._chunk, self._compiled = 1, False
        self._seconds, self._decisions = 0.0, 0

    def advance(self, trainer: Trainer, progress: Progress) -> Progress:
        started = time.perf_counter()
        after = trainer.advance(progress, self._chunk)
        seconds = time.perf_counter() - started
        self._chunk = max(1, int(_SECONDS_PER_CHUNK * (after.update - progress.update) / seconds))
        if self._compiled:
            self._seconds += seconds
            self._decisions += after.decisions - progress.decisions
        self._compiled = True
        return after

    def take_speed(self) -> float | None:
        """Decisions a second since the last call, leaving out the update that compiled."""
        speed = self._decisions / self._seconds if self._seconds else None
        self._seconds, self._decisions = 0.0, 0
        return speed
