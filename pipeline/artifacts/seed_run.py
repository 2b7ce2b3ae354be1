"""Trains seeds against the clock and the disk: progress, checkpoints, and a state to resume."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.paths import SeedFiles, numbered_folders
from pipeline.artifacts.seals import seal
from pipeline.cli.interrupts import Stop
from pipeline.cli.terminal import progress_bar, say
from pipeline.results.tables import read_numbers, write_table
from pipeline.study import Run
from pipeline.study.loading import locate
from rnad_core.agents.pool import PAST
from rnad_core.catalog.agents import make_opponent
from rnad_core.catalog.checkpoint import load_agent, read_manifest, save_checkpoint
from rnad_core.errors import RnadError
from rnad_core.evaluation.monitor import Monitor
from rnad_core.training.loop import Trainer
from rnad_core.training.progress import Progress, Row
from rnad_core.training.resume import load_progress, save_progress

_SECONDS_PER_CHUNK = 0.5
"""How long Ctrl-C and the progress bar may have to wait."""
_SECONDS_BETWEEN_SAVES = 10

Start: TypeAlias = Callable[[int], Progress]
"""Takes a seed, and gives its state before the first update."""
OnRow: TypeAlias = Callable[[Sequence[Row]], None]
"""Takes all of a seed's rows so far. The last has the speed since the one before, if timed."""


def make_trainer(run: Run, collected: Collected, sources: dict[str, Path]) -> tuple[Trainer, Start]:
    """`sources` has the folders of the runs that this one takes agents from."""
    settings, study, game = run.settings, collected.study, collected.game()
    monitor = Monitor(game, settings.monitor_games, collected.probes())
    decisions = collected.decisions() if settings.offline_updates else None
    trainer = Trainer(game, settings, monitor, decisions)

    def source(name: str, seed: int) -> str:
        if name not in sources:
            return locate(name, game.info.name, study.layout.root)
        files = SeedFiles.under(sources[name], study.runs[name].matching_seed(seed))
        return str(files.final.absolute())

    def start(seed: int) -> Progress:
        weights = settings.start_from and load_agent(source(settings.start_from, seed)).weights
        named = [name for name in settings.pool if name.lower() != PAST or name in sources]
        opponent = make_opponent(settings.pool, game, {x: source(x, seed) for x in named})
        return trainer.start(seed, weights or None, opponent, compiling=True)

    return trainer, start


class SeedRun:
    """One seed's files. It begins from the last saved state, if there is one."""

    def __init__(
        self, trainer: Trainer, fresh: Progress, files: SeedFiles, label: str, on_row: OnRow
    ) -> None:
        self.trainer, self.files, self.label = trainer, files, label
        self.progress, self._on_row = self._first_progress(fresh), on_row
        self._save(self.progress)
        self._save_at = time.monotonic() + _SECONDS_BETWEEN_SAVES
        self._seconds, self._decisions = 0.0, 0
        on_row(self.progress.rows)

    def move_to(self, progress: Progress, seconds: float | None, *, must_save: bool) -> None:
        """`seconds` is how long that took, unless it included compiling."""
        before, self.progress, now = self.progress, progress, time.monotonic()
        if seconds:
            self._seconds += seconds
            self._decisions += progress.decisions - before.decisions
        if must_save or now > self._save_at or self.trainer.is_checkpoint(progress):
            self._save(progress)
            # A large state is saved less often, so that saving stays a small share.
            self._save_at = now + max(_SECONDS_BETWEEN_SAVES, 50 * (time.monotonic() - now))
        if len(progress.rows) > len(before.rows):
            *earlier, last = progress.rows
            if self._seconds:
                last = last | {"decisions_per_second": self._decisions / self._seconds}
            self._on_row([*earlier, last])
            self._seconds, self._decisions = 0.0, 0

    def close(self) -> None:
        save_checkpoint(self.files.final, *self.trainer.checkpoint(self.progress, final=True))
        seal(self.files)
        for stale in (self.files.ended, *numbered_folders(self.files.states)[:-1]):
            shutil.rmtree(stale, ignore_errors=True)
        self.files.states.rename(self.files.ended)

    def _first_progress(self, fresh: Progress) -> Progress:
        for folder in reversed(numbered_folders(self.files.states)):
            try:
                progress = load_progress(folder, fresh)
            except RnadError as damage:
                say(f"warning: {self.label} passes over a saved state, as {damage.cause}")
                shutil.rmtree(folder)
            else:
                say(f"{self.label}: going on from update {progress.update}")
                return self.trainer.with_row(progress)
        return fresh

    def _save(self, progress: Progress) -> None:
        # The state goes last, so whatever comes before a saved state is already on disk.
        if self.trainer.is_checkpoint(progress):
            folder = self.files.checkpoints / str(progress.update)
            save_checkpoint(folder, *self.trainer.checkpoint(progress))
        write_table(self.files.metrics, progress.rows, columns=progress.rows[-1])
        save_progress(self.files.states / str(progress.update), progress.unlogged or progress)
        for stale in numbered_folders(self.files.states)[:-2]:
            shutil.rmtree(stale)


def finish(trainer: Trainer, seeds: Sequence[SeedRun], label: str, stop: Stop) -> None:
    """Trains the seeds to their ends, side by side, in chunks of updates sized by the clock.

    The weights do not depend on the sizes.
    """

    def spent() -> int:
        return min(trainer.spent(seed.progress) for seed in seeds)

    chunk, has_compiled = 1, False
    with progress_bar(label, trainer.settings.budget[1], spent()) as show:
        while going := [seed for seed in seeds if not trainer.is_finished(seed.progress)]:
            started, first = time.perf_counter(), going[0]
            advanced = trainer.advance_all([seed.progress for seed in going], chunk)
            seconds = time.perf_counter() - started
            made = advanced[0].update - first.progress.update
            chunk, is_stopping = max(1, int(_SECONDS_PER_CHUNK * made / seconds)), stop.requested
            for seed, progress in zip(going, advanced, strict=True):
                seed.move_to(progress, seconds if has_compiled else None, must_save=is_stopping)
            has_compiled = True
            show(spent(), headline(first.progress.rows[-1]))
            if is_stopping:
                saved = (
                    f"{seed.label} is saved at update {seed.progress.update}" for seed in going
                )
                stop.raise_if_requested(", ".join(saved))
    for seed in seeds:
        seed.close()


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
