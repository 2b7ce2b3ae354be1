"""The train stage: one named run, once for each seed.

Training happens in the study's work folder, under the run's training digest. The run's artifacts
are copied from there once every seed is finished.
"""

import functools
import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import jax
import numpy as np

from pipeline.artifacts.collected import Collected
from pipeline.artifacts.earlier import take_over
from pipeline.artifacts.paths import SeedFiles, agent_name, numbered_folders
from pipeline.artifacts.seals import copy_folder
from pipeline.artifacts.seed_run import SeedRun, Start, final_row, finish, headline, make_trainer
from pipeline.artifacts.trained import RunRecord, read_record
from pipeline.artifacts.work import Work, keep_outputs
from pipeline.cli.interrupts import deferred_stop
from pipeline.cli.terminal import say
from pipeline.results.tables import read_numbers
from pipeline.study import Run, Study
from pipeline.tracking.live import LiveRun
from rnad_core.catalog.games import describe
from rnad_core.errors import DivergedError
from rnad_core.training import cluster
from rnad_core.training.loop import Trainer
from rnad_core.training.placement import describe_device
from rnad_core.training.progress import Row, solve_period

Watch: TypeAlias = Callable[[int, Sequence[Row]], None] | None
"""Is shown a seed's rows as they come, and may stop the run by raising."""


def train(
    study: Study, name: str, *, tracking: bool = True, fresh: bool = False, watch: Watch = None
) -> None:
    job = _Job(study, study.runs[name], tracking, watch)
    keep_outputs(study.layout, [job.work.output])
    with job.work.lock():
        if fresh:
            # A machine that cannot train the run says so before anything is set aside.
            describe_device(study.runs[name].settings)
        job.train_every_seed(fresh=fresh)
        job.work.publish()


def train_together(study: Study, name: str, *, tracking: bool, fresh: bool) -> None:
    """In each of several processes that have joined. They all read the study, and one writes."""
    run = study.runs[name]
    collected = Collected.open(study, run.game, whole=True)
    for source in study.sources_of(run):
        read_record(study, source)
    if jax.process_index():
        sources = {source.name: study.output_of(source) for source in study.sources_of(run)}
        # Only the leader can save the run, so it alone decides when to stop.
        with deferred_stop():
            trainer, start = make_trainer(run, collected, sources)
            trainer.follow(start)
        return
    try:
        train(study, name, tracking=tracking, fresh=fresh)
    finally:
        if not isinstance(sys.exception(), cluster.PeerLostError):
            cluster.announce(0, 0, None)


class _Job:
    def __init__(self, study: Study, run: Run, tracking: bool, watch: Watch = None) -> None:
        self._study, self._run, self._tracking, self._watch = study, run, tracking, watch
        self._collected = Collected.open(study, run.game, whole=True)
        self.work = Work(study.layout, RunRecord.of(study, run, self._collected))

    def train_every_seed(self, *, fresh: bool = False) -> None:
        run, work = self._run, self.work
        work.prepare(fresh=fresh)
        if not work.is_fresh:
            take_over(self._study, run, work)
        device = work.record.device
        if waiting := [seed for seed in run.seeds if not work.seed(seed).is_finished()]:
            device = describe_device(run.settings)
            # The runs that this one needs are trained first, outside its own MLflow run.
            _ = self._trainer
        algorithm = f"{run.settings.learner} ({work.record.variant})"
        say(f"{run.name}: {algorithm} on {self._study.games[run.game].name}, {device}")
        info = describe(self._study.games[run.game].settings)
        if info.costly_states and (period := solve_period(run.settings, info)):
            say(
                f"{run.name}: solves {info.costly_states:,} information states every {period:,} "
                "updates and at each seed's end; solve_every changes that"
            )
        with LiveRun(work, enabled=self._tracking) as live:
            for seed in (seed for seed in run.seeds if seed not in waiting):
                self._on_row(live, seed, read_numbers(work.seed(seed).metrics))
                self._on_end(live, seed, "trained before")
            if waiting:
                # A sweep's trials share the device already, and are pruned by their first seed.
                at_once = 1 if self._watch else self._trainer[0].seeds_at_once
                for group in np.array_split(waiting, math.ceil(len(waiting) / at_once)):
                    self._train_group(group.tolist(), live)

    def result(self) -> Path:
        """The folder of the run's seeds, for a run that needs them.

        DVC may start that run first. This one is then trained in the work folder, where its own
        stage will find it finished.
        """
        if self.work.is_published():
            return self.work.output
        with self.work.lock():
            self.train_every_seed()
        return self.work.folder

    @functools.cached_property
    def _trainer(self) -> tuple[Trainer, Start]:
        """Built only if a seed is left to train, since it needs the run's devices."""
        sources = self._study.sources_of(self._run)
        results = {x.name: _Job(self._study, x, self._tracking).result() for x in sources}
        return make_trainer(self._run, self._collected, results)

    def _train_group(self, seeds: list[int], live: LiveRun) -> None:
        (trainer, start), started = self._trainer, time.monotonic()
        name, work = self._run.name, self.work
        label = agent_name(name, seeds[0]) + "".join(f",{seed}" for seed in seeds[1:])

        def begin(seed: int) -> SeedRun:
            on_row = functools.partial(self._on_row, live, seed)
            return SeedRun(trainer, start(seed), work.seed(seed), agent_name(name, seed), on_row)

        try:
            with deferred_stop() as stop:
                finish(trainer, list(map(begin, seeds)), label, stop)
        except DivergedError as error:
            error.cause = f"{agent_name(name, error.seed)}: {error.cause}"
            error.remedy += f" (the last good checkpoint is {self._keep_last_good(error.seed)})"
            raise
        took = f"{time.monotonic() - started:.0f} s" + f" for {len(seeds)} seeds" * (len(seeds) > 1)
        for seed in seeds:
            self._on_end(live, seed, took)

    def _on_row(self, live: LiveRun, seed: int, rows: Sequence[Row]) -> None:
        live.log(seed, rows)
        if self._watch:
            self._watch(seed, rows)

    def _on_end(self, live: LiveRun, seed: int, took: str) -> None:
        live.finish(seed)
        row, label = final_row(self.work.seed(seed)), agent_name(self._run.name, seed)
        say(f"{label}: {headline(row)} after {row['update']:,} updates ({took})")

    def _keep_last_good(self, seed: int) -> Path:
        """Shows a failed seed among the artifacts too, unless an earlier result stands there."""
        files = self.work.seed(seed)
        if not self.work.output.exists():
            files = SeedFiles.under(self.work.output, seed)
            copy_folder(self.work.seed(seed).folder, files.folder)
        return numbered_folders(files.checkpoints)[-1]
