"""The train stage: one named run, once for each seed.

Training happens in the study's work folder, under the run's training key. The run's artifacts are
copied from there once every seed is finished.
"""

import contextlib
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
from pipeline.artifacts.sources import source_runs
from pipeline.artifacts.trained import RunRecord, read_record
from pipeline.artifacts.work import Work, keep_outputs, locked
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
from rnad_core.training.progress import Row
from rnad_core.training.solving import solve_period

Watch: TypeAlias = Callable[[int, Sequence[Row]], None] | None
"""Is shown a seed's rows as they come, and may stop the run by raising."""


def train(
    study: Study, name: str, *, tracking: bool = True, fresh: bool = False, watch: Watch = None
) -> None:
    job = _Job(study, study.runs[name], tracking)
    keep_outputs(study.layout, [job.work.output])
    with locked(study.layout.attempts(name), name):
        if fresh:
            # A machine that cannot train the run says so before anything is set aside.
            describe_device(study.runs[name].settings)
        job.prepare(fresh=fresh)
        job.train_every_seed(watch)
        job.work.publish()


def train_together(study: Study, name: str, *, tracking: bool, fresh: bool) -> None:
    """In each of several processes that have joined. They all read the study, and one writes."""
    job = _Job(study, study.runs[name], tracking)
    sources = job.trained_sources()
    if jax.process_index():
        # Only the leader can save the run, so it alone decides when to stop.
        with deferred_stop():
            job.follow(sources)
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
        self._collected.require_whole()
        self.work = Work(study.layout, RunRecord.of(study, run, self._collected))

    def prepare(self, *, fresh: bool = False) -> None:
        self.work.prepare(fresh=fresh)
        if not self.work.is_fresh:
            take_over(self._study, self._run, self.work)

    def train_every_seed(self, watch: Watch = None) -> None:
        run, work = self._run, self.work
        device = work.record.device
        if not all(map(work.is_finished, run.seeds)):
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
        with LiveRun(self._study.layout, work.record, enabled=self._tracking) as live:
            waiting = [seed for seed in run.seeds if not work.is_finished(seed)]
            for seed in (seed for seed in run.seeds if seed not in waiting):
                with live.seed(seed, work.seed(seed)):
                    rows = read_numbers(work.seed(seed).metrics)
                    self._on_row(seed, live, watch, rows, None)
                self._announce(seed, "trained before")
            if waiting:
                # A sweep's trials share the device already, and are pruned by their first seed.
                at_once = 1 if watch else self._trainer[0].seeds_at_once
                for group in np.array_split(waiting, math.ceil(len(waiting) / at_once)):
                    self._train_group(group.tolist(), live, watch)
            live.log_means([work.seed(seed) for seed in run.seeds])

    def follow(self, sources: dict[str, Path]) -> None:
        trainer, start = make_trainer(self._run, self._collected, sources)
        trainer.follow(start)

    def trained_sources(self) -> dict[str, Path]:
        folders = {}
        for source in source_runs(self._study, self._run):
            read_record(self._study, source)
            folders[source.name] = self._study.layout.trained(source.game, source.name)
        return folders

    def result(self) -> Path:
        """The folder of the run's seeds, for a run that needs them.

        DVC may start that run first. This one is then trained in the work folder, where its own
        stage will find it finished.
        """
        if self.work.is_published():
            return self.work.output
        with locked(self._study.layout.attempts(self._run.name), self._run.name):
            self.prepare()
            self.train_every_seed()
        return self.work.folder

    @functools.cached_property
    def _trainer(self) -> tuple[Trainer, Start]:
        """Built only if a seed is left to train, since it needs the run's devices."""
        sources = source_runs(self._study, self._run)
        results = {x.name: _Job(self._study, x, self._tracking).result() for x in sources}
        return make_trainer(self._run, self._collected, results)

    def _train_group(self, seeds: list[int], live: LiveRun, watch: Watch) -> None:
        (trainer, start), started = self._trainer, time.monotonic()
        name, work = self._run.name, self.work
        label = agent_name(name, seeds[0]) + "".join(f",{seed}" for seed in seeds[1:])

        def begin(seed: int) -> SeedRun:
            on_row = functools.partial(self._on_row, seed, live, watch)
            places = work.seed(seed), work.states(seed)
            return SeedRun(trainer, start(seed), *places, agent_name(name, seed), on_row)

        try:
            with contextlib.ExitStack() as stack:
                for seed in seeds:
                    stack.enter_context(live.seed(seed, work.seed(seed)))
                with deferred_stop() as stop:
                    finish(trainer, list(map(begin, seeds)), label, stop)
                took = f"{time.monotonic() - started:.0f} s"
        except DivergedError as error:
            error.cause = f"{agent_name(name, error.seed)}: {error.cause}"
            error.remedy += f" (the last good checkpoint is {self._keep_last_good(error.seed)})"
            raise
        for seed in seeds:
            self._announce(seed, took + f" for {len(seeds)} seeds" * (len(seeds) > 1))

    def _on_row(
        self, seed: int, live: LiveRun, watch: Watch, rows: Sequence[Row], speed: float | None
    ) -> None:
        live.log(seed, self.work.seed(seed), rows, speed)
        if watch:
            watch(seed, rows)

    def _announce(self, seed: int, took: str) -> None:
        row, label = final_row(self.work.seed(seed)), agent_name(self._run.name, seed)
        say(f"{label}: {headline(row)} after {row['update']:,} updates ({took})")

    def _keep_last_good(self, seed: int) -> Path:
        """Shows a failed seed among the artifacts too, unless an earlier result stands there."""
        files = self.work.seed(seed)
        if not self.work.output.exists():
            files = SeedFiles.under(self.work.output, seed)
            copy_folder(self.work.seed(seed).folder, files.folder)
        return numbered_folders(files.checkpoints)[-1]
