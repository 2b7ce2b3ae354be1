"""Logs a run while it trains. A store that fails costs a warning, and training goes on.

A thread does the logging, in order, so importing MLflow and writing to it overlap with compiling
and training.
"""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType

from pipeline.artifacts.work import Work
from pipeline.cli.interrupts import StoppedError
from pipeline.cli.terminal import say
from pipeline.tracking.location import Location, reaching_the_store
from rnad_core.errors import DivergedError, RnadError
from rnad_core.training.progress import Row

_SECONDS_BETWEEN_WRITES = 0.5
"""Rows gather meanwhile. A transaction costs the same for one row as for many."""


class LiveRun(contextlib.AbstractContextManager["LiveRun"]):
    """The way in which the block ends gives the status of the run, and of its unfinished seeds."""

    def __init__(self, work: Work, *, enabled: bool) -> None:
        self._work, self._enabled = work, enabled
        self._writer, self._is_urgent = ThreadPoolExecutor(1), threading.Event()
        self._rows: dict[int, list[Row]] = {}
        self._unwritten: set[int] = set()
        self._writer.submit(self._attempt, self._open)

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._is_urgent.set()
        self._writer.submit(self._attempt, lambda: self._close(error))
        self._writer.shutdown()

    def log(self, seed: int, rows: Sequence[Row]) -> None:
        """A row keeps the form in which it was first given, with its speed."""
        known = self._rows.get(seed, [])
        self._rows[seed] = [*known, *rows[len(known) :]]
        if seed not in self._unwritten:
            self._unwritten.add(seed)
            self._writer.submit(self._attempt, lambda: self._write(seed))

    def finish(self, seed: int) -> None:
        self._is_urgent.set()
        self._writer.submit(self._attempt, lambda: self._run.finish_seed(seed))
        self._writer.submit(self._is_urgent.clear)

    def _write(self, seed: int) -> None:
        self._is_urgent.wait(_SECONDS_BETWEEN_WRITES)
        self._unwritten.remove(seed)
        self._run.log(seed, self._rows[seed])

    def _open(self) -> None:
        from pipeline.tracking.store import TrackedRun

        self._run = TrackedRun(self._work.layout, self._work.record, self._work.folder)

    def _close(self, error: BaseException | None) -> None:
        if error is None:
            self._run.finish()
            return
        status = "KILLED" if isinstance(error, StoppedError | KeyboardInterrupt) else "FAILED"
        for seed, child in self._run.children.items():
            other_seed_diverged = isinstance(error, DivergedError) and error.seed != seed
            child.set_status("KILLED" if other_seed_diverged else status)
        self._run.parent.set_status(status)

    def _attempt(self, action: Callable[[], None]) -> None:
        if not self._enabled:
            return
        try:
            with reaching_the_store(Location.of(self._work.layout)):
                action()
        except RnadError as error:
            say(f"warning: {error}")
            self._enabled = False
