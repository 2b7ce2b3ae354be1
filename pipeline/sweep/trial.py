"""One trial, in a worker process: the train stage on a variation of the run."""

import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.artifacts.paths import SeedFiles
from pipeline.artifacts.seed_run import final_row
from pipeline.cli.interrupts import StoppedError
from pipeline.results.tables import tidy
from pipeline.study import Study
from pipeline.sweep.sampler import STAGES, Trial, should_prune
from pipeline.sweep.space import Sweep, trial_run
from pipeline.train import train
from rnad_core import storage
from rnad_core.catalog.games import describe
from rnad_core.errors import DivergedError, RnadError
from rnad_core.training.progress import Row

FORMAT = storage.Format("trial", 1, sealed=True)


class _PrunedError(StoppedError):
    """The trial trails the others, and is given up."""


@dataclasses.dataclass(frozen=True)
class Attempt:
    study: Study
    sweep: Sweep
    name: str
    folder: Path
    number: int
    point: dict[str, Any]
    earlier: tuple[Trial, ...]
    tracking: bool

    def stored(self) -> Trial | None:
        """The result, if this very trial has been run before."""
        try:
            trial = Trial(**storage.read_versioned(self._file, FORMAT))
        except (FileNotFoundError, RnadError, TypeError):
            return None
        return trial if trial.point == self.point else None

    def run(self) -> Trial:
        trial = self._train()
        storage.write_versioned(self._file, FORMAT, trial._asdict())
        return trial

    @property
    def _file(self) -> Path:
        return self.folder / f"trial-{self.number}.json"

    def _train(self) -> Trial:
        sweep, name, metric = self.sweep, f"{self.name}-trial-{self.number}", str(self.sweep.metric)
        curve: list[float] = []

        def ended(state: str, value: float | None = None, note: str = "") -> Trial:
            return Trial(self.number, self.point, state, value, curve, note)

        try:
            run = dataclasses.replace(trial_run(self.study, sweep, self.point), name=name)
        except RnadError as error:
            return ended("invalid", note=str(error))

        is_sparse = describe(self.study.games[run.game].settings).costly_states > 0
        if sweep.prune and sweep.minimises and is_sparse and run.settings.solve_every is None:
            # Trials are compared at the same stages, and their defaults would differ.
            every = -(-run.settings.updates // STAGES)
            settings = dataclasses.replace(run.settings, solve_every=every)
            run = dataclasses.replace(run, settings=settings)

        def watch(seed: int, rows: Sequence[Row]) -> None:
            while seed == run.seeds[0] and len(curve) < STAGES - 1:
                counter, budget = run.settings.budget
                due = (len(curve) + 1) * budget / STAGES
                reached = (row for row in rows if row[counter] >= due and metric in row)
                if (row := next(reached, None)) is None:
                    return
                curve.append(tidy(row[metric]))
                if sweep.prune and should_prune(sweep, curve, self.earlier):
                    raise _PrunedError(f"at update {row['update']}")

        layout = dataclasses.replace(self.study.layout, sweep=self.folder)
        study = dataclasses.replace(self.study, layout=layout, runs=self.study.runs | {name: run})
        try:
            train(study, name, tracking=self.tracking, watch=watch)
        except _PrunedError as pruned:
            return ended("pruned", curve[-1], str(pruned))
        except DivergedError as error:
            return ended("diverged", note=f"at update {error.update}")
        seeds = (SeedFiles.under(layout.trained(run.game, name), seed) for seed in run.seeds)
        finals = [final_row(files)[metric] for files in seeds]
        return ended("complete", tidy(statistics.fmean(finals)))
