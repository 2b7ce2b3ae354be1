"""Logs a run while it trains. A store that fails costs a warning, and training goes on.

A thread does the logging, in order, so importing MLflow and writing to it overlap with compiling
and training.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType

from pipeline.artifacts.paths import Layout, SeedFiles
from pipeline.artifacts.trained import RunRecord
from pipeline.cli.interrupts import StoppedError
from pipeline.cli.terminal import say
from pipeline.tracking.failures import reaching_the_store
from pipeline.tracking.location import Location
from pipeline.tracking.mirror import Mirror
from pipeline.tracking.store import Store
from rnad_core.errors import DivergedError, RnadError
from rnad_core.training.progress import Row


class LiveRun(contextlib.AbstractContextManager["LiveRun"]):
    """The parent run, whose status follows the way in which the block ends."""

    _store: Store
    _parent: Mirror

    def __init__(self, layout: Layout, record: RunRecord, *, enabled: bool) -> None:
        self._layout, self._record, self._enabled = layout, record, enabled
        self._seeds: dict[int, SeedFiles] = {}
        self._children: dict[int, Mirror] = {}
        self._writer = ThreadPoolExecutor(1)
        self._attempt(self._open)

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._attempt(lambda: self._parent.set_status(_status_after(error)))
        self._writer.shutdown()

    @contextlib.contextmanager
    def seed(self, seed: int, files: SeedFiles) -> Iterator[None]:
        """A child run, which is complete if the block succeeds."""
        self._attempt(lambda: self._seeds.update({seed: files}))
        self._attempt(lambda: self._child(seed).set_status("RUNNING"))
        try:
            yield
        except BaseException as error:
            other_seed_diverged = isinstance(error, DivergedError) and error.seed != seed
            status = "KILLED" if other_seed_diverged else _status_after(error)
            self._attempt(lambda: self._children[seed].set_status(status))
            raise
        self._attempt(lambda: self._child(seed).log_finished_seed(files))

    def log(self, seed: int, files: SeedFiles, rows: Sequence[Row], speed: float | None) -> None:
        last = rows[-1] if speed is None else rows[-1] | {"decisions_per_second": speed}
        self._attempt(lambda: self._child(seed).log_rows([*rows[:-1], last]))
        self._attempt(lambda: self._children[seed].log_checkpoints(files))

    def log_means(self, seeds: Sequence[SeedFiles]) -> None:
        self._attempt(lambda: self._parent.log_mean_curves(seeds))

    def _open(self) -> None:
        self._store = Store(Location.of(self._layout), self._layout)
        self._choose_parent()

    def _choose_parent(self) -> None:
        self._parent = self._store.parent(self._record, self._seeds)
        self._parent.set_status("RUNNING")

    def _child(self, seed: int) -> Mirror:
        """If the seed's weights have parted from those logged before, all moves to another run."""
        if seed not in self._children:
            self._children[seed] = self._store.child(self._record, self._parent, seed)
        if not self._children[seed].agrees_with(self._seeds[seed]):
            for left in (*self._children.values(), self._parent):
                left.set_status("KILLED")
            self._choose_parent()
            for other, files in self._seeds.items():
                child = self._children[other] = self._store.child(self._record, self._parent, other)
                child.set_status("RUNNING")
                if other != seed and files.seal.exists():
                    child.log_finished_seed(files)
        return self._children[seed]

    def _attempt(self, action: Callable[[], None]) -> None:
        self._writer.submit(self._write, action)

    def _write(self, action: Callable[[], None]) -> None:
        if not self._enabled:
            return
        try:
            with reaching_the_store(Location.of(self._layout)):
                action()
        except RnadError as error:
            say(f"warning: {error}")
            self._enabled = False


def _status_after(error: BaseException | None) -> str:
    if error is None:
        return "FINISHED"
    return "KILLED" if isinstance(error, StoppedError | KeyboardInterrupt) else "FAILED"
