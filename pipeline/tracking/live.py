"""Logs a run while it trains. A store that fails costs a warning, and training goes on."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType

from pipeline.artifacts.paths import Layout, SeedFiles
from pipeline.artifacts.trained import RunRecord
from pipeline.cli.interrupts import StoppedError
from pipeline.cli.terminal import say
from pipeline.tracking.mirror import Mirror
from pipeline.tracking.store import Store, TrackingError, reaching_the_store
from rnad_core.training.loop import Row


class LiveRun(contextlib.AbstractContextManager["LiveRun"]):
    """The parent run, whose status follows the way in which the block ends."""

    _store: Store
    _parent: Mirror

    def __init__(self, layout: Layout, record: RunRecord, *, enabled: bool) -> None:
        self._record, self._enabled = record, enabled
        self._children: dict[int, Mirror] = {}
        self._attempt(lambda: self._open(layout))

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._attempt(lambda: self._parent.set_status(_status_after(error)))

    @contextlib.contextmanager
    def seed(self, seed: int, files: SeedFiles) -> Iterator[None]:
        """A child run, which is complete if the block succeeds."""
        self._attempt(lambda: self._open_child(seed))
        try:
            yield
        except BaseException as error:
            status = _status_after(error)
            self._attempt(lambda: self._children[seed].set_status(status))
            raise
        self._attempt(lambda: self._children[seed].log_finished_seed(files))

    def log(self, seed: int, files: SeedFiles, rows: Sequence[Row], speed: float | None) -> None:
        last = rows[-1] if speed is None else rows[-1] | {"decisions_per_second": speed}
        self._attempt(lambda: self._children[seed].log_rows([*rows[:-1], last]))
        self._attempt(lambda: self._children[seed].log_checkpoints(files))

    def log_means(self, seeds: Sequence[SeedFiles]) -> None:
        self._attempt(lambda: self._parent.log_mean_curves(seeds))

    def _open(self, layout: Layout) -> None:
        self._store = Store(layout)
        self._parent = self._store.parent(self._record)
        self._parent.set_status("RUNNING")

    def _open_child(self, seed: int) -> None:
        self._children[seed] = self._store.child(self._record, self._parent, seed)
        self._children[seed].set_status("RUNNING")

    def _attempt(self, action: Callable[[], None]) -> None:
        if not self._enabled:
            return
        try:
            with reaching_the_store():
                action()
        except TrackingError as error:
            say(f"warning: {error}")
            self._enabled = False


def _status_after(error: BaseException | None) -> str:
    if error is None:
        return "FINISHED"
    return "KILLED" if isinstance(error, StoppedError | KeyboardInterrupt) else "FAILED"
